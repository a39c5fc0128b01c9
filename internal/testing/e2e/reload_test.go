package e2e

import (
	"crypto/tls"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

func TestReloadReachesOpenConnections(t *testing.T) {
	t.Parallel()
	const all = `admin = ["#"]`
	root, gains, loses := account(t, "root", all), account(t, "gains"), account(t, "loses")
	users := writeFile(t, "", root, gains, loses, all+"\n", account(t, "leaves", all), account(t, "leaked", all))
	n := process.Start(t, "--users", users)
	d, open := door{address: n.Addr}, map[string]*peer.Peer{}
	for _, user := range []string{"root", "gains", "loses", "leaves", "leaked"} {
		open[user] = d.enter(t, user)
	}
	expect(t, open["loses"], allowed, "SUBSCRIBE id:1 destination:q", "BEGIN transaction:t", "SEND destination:q transaction:t late:yes")

	for text, cause := range map[string]string{"": "has no users", root + "[user.b]\npassword = 'in the clear'": "file.toml:5: this is not a whole bcrypt hash"} {
		writeFile(t, users, text)
		n.Reload()
		n.WaitLog("reload failed", cause)
		expect(t, d.enter(t, "leaves"), allowed, "SEND destination:other")
	}

	writeFile(t, users, root, gains, all+"\n", loses, "send = ['other']\n", account(t, "leaked", all))
	n.Reload()
	n.WaitLog("reloaded")
	for _, user := range []string{"loses", "leaves", "leaked"} {
		if got := nextOutcome(open[user]); got != "user-changed" {
			t.Errorf("%s got %s", user, got)
		}
	}
	expect(t, open["gains"], allowed, "SEND destination:q")
	if m := open["root"].Take("q"); m.Header("late") != "" {
		t.Error("a transaction outlived its right")
	}
	expect(t, d.enter(t, "loses"), forbidden, "SEND destination:q")
	if _, got := d.knock(t, "", "login", "leaves", "passcode", passwordOf("leaves")); got != "login-failed" {
		t.Errorf("a removed user got %s", got)
	}
	if strings.Contains(n.Log(), "in the clear") {
		t.Error("the log has a password")
	}
}

func TestEachListenerHasItsOwnTLS(t *testing.T) {
	t.Parallel()
	ca, partners := process.NewAuthority(t), process.NewAuthority(t)
	cert, users := ca.Issue("first"), filepath.Join(t.TempDir(), "users.toml")
	run := func(succeeds bool, text, stdin string, args ...string) {
		t.Helper()
		if got := process.Run(t, stdin, args...); (got.Code == 0) != succeeds || !strings.Contains(got.Stdout+got.Stderr, text) {
			t.Errorf("%q: want success %v and %q, got %+v", args, succeeds, text, got)
		}
	}
	run(true, "added", "", "passwd", "root", "--users", users, "--admin", "#", "--no-password")
	writeFile(t, users, readFile(t, users), account(t, "shop", `admin = ["#"]`))

	n := process.New(t, "--users", users, "--tls-cert", cert, "--tls-client-ca", ca.File)
	usual, strict, web := process.Address(t), process.Address(t), "https://"+n.HTTP
	n.HTTP = web + "?client-cert=optional"
	n.Args = append(n.Args, "--listen", "tls://"+usual,
		"--listen", "tls://"+strict+"?client-cert=required&cert="+partners.Issue("other")+"&client-ca="+partners.File)
	n.Launch()
	n.WaitLog("listening for HTTP")

	rootCert, shop := ca.Issue("root"), []string{"login", "shop", "passcode", passwordOf("shop")}
	for _, row := range []struct {
		door              door
		certificate, want string
	}{
		{door{address: usual, authority: ca}, "", allowed},
		{door{address: usual}, "", "wrong-protocol"},
		{door{address: strict, authority: partners}, partners.Issue("root"), allowed},
		{door{address: strict, authority: partners}, "", "certificate required"},
		{door{address: strict, authority: partners}, rootCert, "unknown certificate authority"},
		{door{address: usual, authority: ca}, ca.IssueUntil("root", time.Now().Add(-time.Hour)), "expired"},
	} {
		if _, got := row.door.knock(t, row.certificate, shop...); !strings.Contains(got, row.want) {
			t.Errorf("%+v: got %s", row, got)
		}
	}
	for certificate, want := range map[string]int{"": 401, rootCert: 200, ca.Issue("stranger"): 401, partners.Issue("root"): 0} {
		if got, text := request(t, keysOf(t, ca, certificate), web+"/api/v1/connections", "", nil); got != want {
			t.Errorf("HTTPS: got %d %s, want %d", got, text, want)
		}
	}

	run(true, "", "", "health", "--http", n.HTTP, "--tls-ca", ca.File)
	run(false, "--tls-ca", "", "health", "--http", n.HTTP)
	run(false, "--tls-ca", "", "send", "q", "x", "-a", usual, "--tls", "--timeout", "1s")
	run(true, "", "", "send", "q", "over TLS", "-a", usual, "--tls-ca", ca.File, "--tls-cert", rootCert)
	run(true, "over TLS", "", "receive", "q", "--count", "1", "-a", usual, "--tls-ca", ca.File, "--login", "shop", "--passcode", passwordOf("shop"))
	run(true, "", "", "bench", "--count", "20", "-a", usual, "--tls-ca", ca.File, "--tls-cert", rootCert)

	shown := func() string {
		conn, err := tls.Dial("tcp", usual, keysOf(t, ca, ""))
		check(t, err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	held := door{address: usual, authority: ca, byCertificate: true}.enter(t, "root")
	for text, cause := range map[string]string{"half a file": "PEM", readFile(t, ca.IssueUntil("old", time.Now().Add(-time.Hour))): "renew it"} {
		writeFile(t, cert, text)
		n.Reload()
		if n.WaitLog("reload failed", cause); shown() != "first" {
			t.Error("a bad certificate replaced the good one")
		}
	}
	writeFile(t, cert, readFile(t, ca.Issue("second")))
	run(true, "set the password", "typed on Windows\r\n", "passwd", "shop", "--users", users)
	n.Reload()
	if n.WaitLog("reloaded"); shown() != "second" {
		t.Error("the new certificate is not in use")
	}
	expect(t, held, allowed, "SEND destination:q")
	if got, text := request(t, keysOf(t, ca, ""), web+"/api/v1/status", "", url.UserPassword("shop", "typed on Windows")); got != 200 {
		t.Errorf("the new password gives %d %s", got, text)
	}
	n.Stop()
}

func TestConfigCheck(t *testing.T) {
	t.Parallel()
	users := writeFile(t, "", account(t, "shop", "send = ['orders.#']"))
	for _, row := range []struct {
		args  []string
		sound bool
		says  string
	}{
		{nil, true, `destination."orders.#".id-cache-size = "1000000"`},
		{[]string{"--listen", "0.0.0.0:1"}, false, "--allow-anonymous"},
		{[]string{"--listen", "0.0.0.0:1", "--users", users}, true, "passwords cross the network"},
		{[]string{"--users", users}, true, `user "shop" (password): send = ["orders.#"]`},
		{[]string{"--users", users + ".gone"}, false, "no such file"},
		{[]string{"--listen", "tls://127.0.0.1:1"}, false, "needs a certificate"},
		{[]string{"--tls-cert", users}, false, "no listener has TLS"},
		{[]string{"--cluster", "a=a:1,b=b:1", "--node", "a"}, false, "witness"},
		{[]string{"--cluster", "a=a:1,b=b:1,c=c:1", "--node", "a", "--cluster-secret", "sesame"}, true, "cluster-secret is set"},
	} {
		got := process.Run(t, "", append([]string{"config", "check", "../../../deploy/stompd.toml"}, row.args...)...)
		text := got.Stdout + got.Stderr
		if (got.Code == 0) != row.sound || !strings.Contains(text, row.says) || strings.Contains(text, "sesame") || strings.Contains(text, "$2a$") {
			t.Errorf("%+v: got %+v", row, got)
		}
	}
}

func TestClusterStatusNamesWhatDiffers(t *testing.T) {
	t.Parallel()
	root, shop := account(t, "root", `admin = ["#"]`), account(t, "shop", `send = ["a"]`)
	c := process.NewCluster(t, pairNames)
	a, b := c.Node("a"), c.Node("b")
	usersOfB := writeFile(t, "", root, account(t, "shop", `send = ["b"]`), account(t, "extra"))
	a.Args = append(a.Args, "--users", writeFile(t, "", root, shop), "--ack-timeout", "60s", "--config", writeFile(t, "", "[destination.q]\nmax-length = 5"))
	b.Args = append(b.Args, "--users", usersOfB, "--ack-timeout", "1m", "--id-cache-size", "7")
	a.Login, b.Login = rootLogin, rootLogin
	c.Start()
	awaitStatus(t, c.Node("w"), `id-cache-size differs: "20000" on a; "7" on b`, `destination."q".max-length differs: "5" on a; not set on b`,
		`user "extra" differs: missing on a; no rights on b`, `user "shop" differs: send = ["a"] on a; send = ["b"] on b`,
		`the password hash of user "shop" differs`)

	writeFile(t, usersOfB, root, shop)
	b.Reload()
	b.WaitLog("reloaded")
	a.WaitUntil("tells only of settings", func() bool {
		_, status := a.Get("/api/v1/cluster")
		return strings.Count(status, "differs") == 2 && !strings.Contains(status, "user") && !strings.Contains(status, "$2a$")
	})
}
