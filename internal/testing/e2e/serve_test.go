package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

// expectRefusal starts a node that must fail, and say all of some texts.
func expectRefusal(t *testing.T, n *process.Node, says ...string) {
	t.Helper()
	n.Launch()
	if code := n.Wait(); code == 0 {
		t.Error("it ended with success")
	}
	for _, text := range says {
		if !strings.Contains(n.Log(), text) {
			t.Errorf("it does not say %q", text)
		}
	}
}

func TestSIGTERMReturnsWhatWasInFlight(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	consumer := peer.Connect(t, n.Addr)
	consumer.Do(peer.Send("/queue/a", "held"))
	consumer.Take("/queue/a")
	n.Stop()
	if _, err := consumer.Expect(protocol.Receipt); !errors.Is(err, stompconn.ErrClosed) {
		t.Errorf("want a close without an ERROR, got %v", err)
	}

	n.Restart()
	got := peer.Connect(t, n.Addr).Take("/queue/a")
	if got.Header("redelivered") != "true" || got.Header("delivery-count") != "2" || got.Header("after-failover") != "" {
		t.Errorf("after an orderly stop the message is %v", got)
	}
}

func TestALockedDirectoryIsAClearError(t *testing.T) {
	t.Parallel()
	live, second := process.Start(t), process.New(t)
	second.Dir, second.Addr, second.HTTP = live.Dir, live.Addr, live.HTTP
	expectRefusal(t, second, live.Dir, "in use by another stompd", "--standby")
	peer.Connect(t, live.Addr).Do(peer.Send("/queue/a", "undisturbed"))
}

func TestNewerAndForeignDirectoriesAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	for says, file := range map[string][2]string{
		"written by a newer stompd": {"stompd.marker", "stompd data directory\nformat 99\nmore to come\n"},
		"not made by stompd":        {"thesis.txt", "the only copy"},
	} {
		for _, flags := range [][]string{nil, {"--standby"}} {
			n := process.New(t, flags...)
			n.Dir = t.TempDir()
			check(t, os.WriteFile(filepath.Join(n.Dir, file[0]), []byte(file[1]), 0o600))
			expectRefusal(t, n, n.Dir, says)
			if got := contents(t, n.Dir); !maps.Equal(got, map[string]string{file[0]: file[1]}) {
				t.Errorf("the directory now holds %q", got)
			}
		}
	}
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		text, _ := fs.ReadFile(os.DirFS(dir), entry.Name()) // a subdirectory shows as empty
		files[entry.Name()] = string(text)
	}
	return files
}

func TestBadSettingsAreClearErrors(t *testing.T) {
	t.Parallel()
	taken := process.Start(t)
	for flags, says := range map[string][]string{
		"--listen=0.0.0.0:0":     {"--listen 0.0.0.0:0", "--allow-anonymous"},
		"--http=:0":              {"--http :0", "--allow-anonymous"},
		"--listen=" + taken.Addr: {taken.Addr + " is in use", "--listen"},
		"--http=" + taken.HTTP:   {taken.HTTP + " is in use", "--http"},
		"--max-body-size=large":  {"--max-body-size", "16MiB"},
		"--id-cash-size=3":       {"--id-cache-size"},
	} {
		expectRefusal(t, process.New(t, flags), says...)
	}
}

func TestPortZeroIsFoundInTheLog(t *testing.T) {
	t.Parallel()
	n := process.New(t)
	n.Addr, n.HTTP = "127.0.0.1:0", "localhost:0"
	n.Launch()
	for protocol, address := range map[string]*string{"STOMP": &n.Addr, "HTTP": &n.HTTP} {
		line := struct{ Address *string }{address}
		check(t, json.Unmarshal([]byte(n.WaitLog("listening for "+protocol)), &line))
	}
	n.WaitReady()
	peer.Connect(t, n.Addr).Do(peer.Send("/queue/a", "found"))
}

func TestSettingsReachTheBrokerFromEverySource(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "stompd.toml")
	check(t, os.WriteFile(file, []byte("when-full = 'refuse'\n[destination.'small.*']\nmax-length = 1\n"), 0o600))
	second := process.Address(t)
	n := process.New(t, "--listen", second, "--log-format", "text")
	n.Env = []string{"STOMPD_CONFIG=" + file, "STOMPD_MAX_BODY_SIZE=8", "STOMPD_TEST_REQUIRE_TOOLS=1"}
	n.Restart()
	n.WaitLog("INF live", "epoch=1")

	peer.Connect(t, second).Do(peer.Send("/queue/big", "1"), peer.Send("/queue/big", "2"), peer.Send("/queue/small.a", "1"))
	for setting, f := range map[string]*peer.Frame{"max-length": peer.Send("/queue/small.a", "2"), "max-body-size": peer.Send("/queue/big", "123456789")} {
		if err := peer.Connect(t, n.Addr).Confirm(f); !peer.RefusedFor(err, setting) {
			t.Errorf("a send past %s got %v", setting, err)
		}
	}
}

func TestSendsAreRefusedUnderMinFreeDiskAndConsumingGoesOn(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	peer.Connect(t, n.Addr).Do(peer.Send("/queue/a", "early"))
	n.Args = []string{"--min-free-disk=100000TiB"}
	n.Restart()
	if err := peer.Connect(t, n.Addr).Confirm(peer.Send("/queue/a", "late")); !peer.RefusedFor(err, "disk") {
		t.Errorf("a send got %v", err)
	}
	consumer := peer.Connect(t, n.Addr)
	consumer.Do(peer.Ack(consumer.Take("/queue/a")))
}
