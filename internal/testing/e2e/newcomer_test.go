package e2e

import (
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// wantRun runs stompd with variables, and checks its exit code and that it printed a text.
func wantRun(t *testing.T, variables []string, code int, text string, args ...string) {
	t.Helper()
	cmd := process.Command(t, process.Binary(t), args...)
	cmd.Env = append(cmd.Env, variables...)
	said, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(said), text) {
		t.Errorf("%q %q: want %d and %q, got %v and %s", variables, args, code, text, cmd.ProcessState, said)
	}
}

func TestHelpIsWhereANewcomerLooks(t *testing.T) {
	t.Parallel()
	const mistake = 80
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"help":                {0, "Usage: stompd <command>"},
		"help serve":          {0, "--id-cache-size"},
		"help cluster status": {0, "Usage: stompd cluster status"},
		"cluster help":        {0, "force-promote"},
		"--version":           {0, "data format"},
		"help stauts":         {mistake, `did you mean "status"?`},
		"cluster":             {mistake, "See: stompd help cluster"},
		"send help --lines=x": {mistake, "See: stompd help send"},
		"status":              {1, "no answer from"},
	} {
		wantRun(t, nil, want.code, want.text, strings.Fields(line)...)
	}
}

func TestStatusSaysHowABrokerIs(t *testing.T) {
	t.Parallel()
	wantRun(t, nil, 0, "well (stompd", "status", "--http", process.Start(t).HTTP)
	wantRun(t, nil, 2, "the disk is full", "status", "--http", process.Start(t, "--min-free-disk", "1000TiB").HTTP)

	pair := process.StartPair(t)
	live, backup := pair.Roles()
	witness := pair.Node(process.Witness)
	wantRun(t, nil, 0, `"verdict":"well"`, "status", "--json", "--http", witness.HTTP)
	backup.Stop()
	live.WaitUntil("misses its backup", func() bool { return !live.Status().FailoverReady })
	wantRun(t, nil, 2, "one copy", "status", "--http", live.HTTP)
	live.Kill()
	witness.WaitUntil("misses the live node", func() bool { return process.Run(t, "", "status", "--http", witness.HTTP).Code == 1 })
	wantRun(t, nil, 1, "not serving (stompd", "status", "--http", witness.HTTP)
}

func TestOneLoginServesBothPorts(t *testing.T) {
	t.Parallel()
	ca := process.NewAuthority(t)
	n := process.New(t, "--users", writeFile(t, "", account(t, "root", `admin = ["#"]`), account(t, "nobody")), "--tls-cert", ca.Issue("broker"), "--tls-client-ca", ca.File)
	web := n.HTTP
	stomp := n.Addr
	n.HTTP = "https://" + web
	n.Addr = "tls://" + stomp
	n.Launch()
	n.WaitLog(`"live"`)
	password := writeFile(t, "", "\uFEFF"+passwordOf("root")+"\r\n")
	trust := "STOMP_TLS_CA=" + ca.File
	for _, way := range []struct{ variables, flags []string }{
		{nil, []string{"--user", "root", "--password-file", password, "--tls-ca", ca.File}},
		{nil, []string{"--login", "root", "--passcode", passwordOf("root"), "--tls", "--tls-ca", ca.File}},
		{[]string{trust, "STOMP_LOGIN=root", "STOMP_PASSCODE_FILE=" + password}, nil},
		{[]string{trust, "STOMP_TLS_CERT=" + ca.Issue("root")}, nil},
		{[]string{trust, "STOMPD_ADMIN_PASSWORD=" + passwordOf("root")}, []string{"--user", "root"}},
	} {
		wantRun(t, way.variables, 0, "", append([]string{"send", "q", "m", "-a", stomp}, way.flags...)...)
		wantRun(t, way.variables, 0, "/queue/q", append([]string{"destinations", "list", "--http", n.HTTP}, way.flags...)...)
	}
	// Those who have a login for each port keep both.
	both := []string{trust, "STOMP_LOGIN=nobody", "STOMP_PASSCODE=" + passwordOf("nobody"), "STOMPD_ADMIN_TLS_CERT=" + ca.Issue("root")}
	wantRun(t, both, 0, "/queue/q", "destinations", "list", "--http", web)
	wantRun(t, both, 1, `"nobody" lacks`, "send", "q", "m", "-a", stomp)
	// A password in a variable goes to no other user, but for the released --login.
	theirs := []string{trust, "STOMP_LOGIN=nobody", "STOMP_PASSCODE=" + passwordOf("root")}
	wantRun(t, theirs, 1, "--user needs a password", "destinations", "list", "--http", n.HTTP, "--user", "root")
	wantRun(t, theirs, 1, "--user needs a password", "send", "q", "m", "-a", stomp, "--user", "root")
	wantRun(t, theirs, 0, "", "send", "q", "m", "-a", stomp, "--user", "root", "--passcode", passwordOf("root"))
	wantRun(t, theirs, 0, "", "send", "q", "m", "-a", stomp, "--login", "root")
	wantRun(t, []string{trust}, 0, "", "health", "--http", web)
	wantRun(t, both, 1, "ends with a space", "send", "q", "m", "-a", stomp, "--password-file", writeFile(t, "", passwordOf("nobody")+" \r\n"))
	wantRun(t, []string{"STOMP_PASSCODE_FILE=" + writeFile(t, "")}, 1, "first line is empty", "send", "q", "m", "-a", stomp)
}

func TestTheTLSVariablesDoNotSpoilAPlainHTTPPort(t *testing.T) {
	t.Parallel()
	n := process.New(t)
	n.Launch()
	n.WaitLog(`"live"`)
	ca := process.NewAuthority(t).File
	trust := []string{"STOMP_TLS_CA=" + ca}
	wantRun(t, trust, 0, "", "destinations", "list", "--http", n.HTTP)
	wantRun(t, trust, 0, "", "health", "--http", n.HTTP)
	wantRun(t, trust, 1, "HTTPS", "health", "--http", n.HTTP, "--tls-ca", ca)
	wantRun(t, trust, 1, "HTTPS", "health", "--http", "https://"+n.HTTP)
}
