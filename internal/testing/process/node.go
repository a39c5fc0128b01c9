package process

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Node is one `stompd serve`, through any number of restarts. Its fields may be changed before a
// Launch. It is killed when the test ends, and its log is shown if the test failed.
type Node struct {
	Addr string // STOMP
	HTTP string
	Dir  string
	Args []string
	Env  []string
	// Login is for Get and Status, on a node that has users.
	Login *url.Userinfo
	Wrap  []string // a command that runs the binary, such as prlimit
	// Binary is the stompd to run. Empty is the one built from this checkout.
	Binary string
	// MemoryCap, in bytes, is told to the process, which is killed if it takes more. It needs Linux.
	MemoryCap int

	t      testing.TB
	log    transcript
	cmd    *exec.Cmd
	exited chan struct{}

	watchdogs []*watchdog // one for each launch with a MemoryCap
}

// New gives a node its addresses and an empty data directory, and does not start it.
func New(t testing.TB, args ...string) *Node {
	t.Helper()
	n := &Node{Addr: Address(t), HTTP: Address(t), Dir: filepath.Join(t.TempDir(), "data"), Args: args, t: t}
	t.Cleanup(func() {
		n.Kill()
		log := n.Log()
		for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
			if strings.Contains("\n"+log, sign) {
				t.Errorf("the broker at %s crashed", n.Addr)
			}
		}
		if t.Failed() {
			t.Logf("the end of the log of %s %q:\n%s", n.Addr, n.Args, log[max(0, len(log)-8<<10):])
		}
	})
	return n
}

// Start returns a new node that is ready for clients.
func Start(t testing.TB, args ...string) *Node {
	t.Helper()
	n := New(t, args...)
	n.Launch()
	n.WaitReady()
	return n
}

// StartStandby returns a new node that waits to take over from n.
func (n *Node) StartStandby() *Node {
	n.t.Helper()
	standby := New(n.t, append(slices.Clone(n.Args), "--standby")...)
	standby.Dir = n.Dir
	standby.Launch()
	standby.WaitRole("standby")
	return standby
}

// Launch starts the process, and waits for nothing.
func (n *Node) Launch() {
	n.t.Helper()
	if n.Running() {
		n.t.Fatalf("%s is running already", n.Addr)
	}
	binary := n.Binary
	if binary == "" {
		binary = Binary(n.t)
	}
	args := slices.Concat(n.Wrap, []string{binary, "serve", "--data", n.Dir, "--listen", n.Addr, "--http", n.HTTP}, n.Args)
	cmd := Prepare(context.Background(), args[0], args[1:])
	exited := make(chan struct{})
	if n.MemoryCap > 0 {
		cmd.Env = append(cmd.Env, statedLimit(n.MemoryCap))
	}
	cmd.Env = append(cmd.Env, n.Env...)
	cmd.Stdout = &n.log
	cmd.Stderr = &n.log
	if err := cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Wait reads the outcome from ProcessState
	}()
	n.cmd = cmd
	n.exited = exited
	if n.MemoryCap > 0 {
		n.watchMemory()
	}
}

// Restart kills the process if it runs, and starts another that is ready for clients.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	n.Launch()
	n.WaitReady()
}

// Running reports whether the process has been started and has not ended.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.cmd != nil
	}
}

// PID is the id of the latest process.
func (n *Node) PID() int { return n.cmd.Process.Pid }

func (n *Node) signal(s syscall.Signal) {
	if n.Running() {
		n.PeakMemory()              // it cannot be read once the process has ended
		_ = n.cmd.Process.Signal(s) // fails only if it has just ended
	}
}

// Kill is kill -9. It returns when the process is gone.
func (n *Node) Kill() {
	if n.Running() {
		n.signal(syscall.SIGKILL)
		<-n.exited
	}
}

// Stop sends SIGTERM, and fails the test unless the process then ends with success.
func (n *Node) Stop() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	if code := n.Wait(); code != 0 {
		n.t.Fatalf("%s ended with code %d after SIGTERM", n.Addr, code)
	}
}

// Reload sends SIGHUP.
func (n *Node) Reload() { n.signal(syscall.SIGHUP) }

// Pause sends SIGSTOP.
func (n *Node) Pause() { n.signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (n *Node) Resume() { n.signal(syscall.SIGCONT) }

// Wait returns the exit code of the process.
func (n *Node) Wait() int {
	n.t.Helper()
	Eventually(n.t, n.Addr+" ends", func() bool { return !n.Running() })
	return n.cmd.ProcessState.ExitCode()
}

// Log is what all the node's processes have printed so far.
func (n *Node) Log() string { return n.log.String() }

// WaitLog returns the first line of the log that has all the given texts.
func (n *Node) WaitLog(texts ...string) (found string) {
	n.t.Helper()
	Eventually(n.t, fmt.Sprintf("%s logs %q", n.Addr, texts), func() bool {
		for found = range strings.Lines(n.Log()) {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(found, text) }) {
				return true
			}
		}
		return false
	})
	return found
}

// web gives up soon, since a paused node accepts and never answers.
var web = http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Get asks the HTTP port. The code is 0 if it does not answer.
func (n *Node) Get(path string) (code int, body string) {
	response, err := web.Get((&url.URL{Scheme: "http", User: n.Login, Host: n.HTTP}).String() + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// Status is the part of /api/v1/status that every node has.
type Status struct {
	Role          string `json:"role"`
	Epoch         uint64 `json:"epoch"`
	FailoverReady bool   `json:"failover_ready"`
}

// Status is zero if the node does not answer.
func (n *Node) Status() (s Status) {
	n.t.Helper()
	if code, body := n.Get("/api/v1/status"); code == http.StatusOK {
		if err := json.Unmarshal([]byte(body), &s); err != nil {
			n.t.Errorf("status %q: %v", body, err)
		}
	}
	return s
}

// WaitReady waits until /readyz says so.
func (n *Node) WaitReady() {
	n.t.Helper()
	n.WaitUntil("is ready", func() bool {
		code, _ := n.Get("/readyz")
		return code == http.StatusOK
	})
}

// WaitRole waits until the status has a role.
func (n *Node) WaitRole(role string) {
	n.t.Helper()
	n.WaitUntil("is "+role, func() bool { return n.Status().Role == role })
}

// WaitUntil is Eventually, but fails at once if the process ends.
func (n *Node) WaitUntil(what string, holds func() bool) {
	n.t.Helper()
	Eventually(n.t, n.Addr+" "+what, func() bool {
		if !n.Running() {
			n.t.Fatalf("%s ended while the test waited until it %s", n.Addr, what)
		}
		return holds()
	})
}

// WaitLive returns the one of the running nodes that is live, once there is one.
func WaitLive(t testing.TB, nodes ...*Node) *Node {
	t.Helper()
	live := -1
	Eventually(t, "a node is live", func() bool {
		live = slices.IndexFunc(nodes, func(n *Node) bool { return n.Running() && n.Status().Role == "live" })
		return live >= 0
	})
	return nodes[live]
}
