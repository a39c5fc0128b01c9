package shell_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// run wants a command to succeed against a node, and returns what it printed.
func run(t *testing.T, n *process.Node, stdin string, args ...string) string {
	t.Helper()
	result := process.Run(t, stdin, append(args, "--address", n.Addr, "--timeout", "1m")...)
	if result.Code != 0 {
		t.Fatalf("stompd %q: %+v", args, result)
	}
	return result.Stdout
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

type message struct {
	Body        string
	BodyBase64  []byte `json:"body_base64"`
	Redelivered bool
	Headers     map[string]string
}

func receiveOne(t *testing.T, n *process.Node, queue string) (m message) {
	t.Helper()
	if err := json.Unmarshal([]byte(run(t, n, "", "receive", queue, "-n", "1", "--json")), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSendAndReceive(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	t.Run("arguments, lines and copies", func(t *testing.T) {
		equal(t, run(t, n, "", "send", "a", "x,y", "z"), "sent 2 messages to a\n")
		run(t, n, "1\r\n\n2", "send", "a", "--lines", "--count", "2")
		equal(t, run(t, n, "", "receive", "a", "-n", "6"), "x,y\nz\n1\n1\n2\n2\n")
		equal(t, run(t, n, "", "receive", "a", "--wait", "50ms"), "")
	})
	t.Run("lines as editors save them", func(t *testing.T) {
		for name, text := range map[string]string{
			"mark":     "\uFEFFé\r\n2\r\n\r\n",
			"UTF-16LE": "\xff\xfe\xe9\x00\r\x00\n\x002\x00\n\x00\n\x00",
			"UTF-16BE": "\xfe\xff\x00\xe9\x00\n\x00 \x00\n\x002",
		} {
			result := process.Run(t, text, "send", name, "--lines", "-a", n.Addr, "--timeout", "1m")
			equal(t, result.Stdout+result.Stderr, "sent 2 messages to "+name+"\nskipped 1 blank line\n")
			equal(t, run(t, n, "", "receive", name, "-n", "2"), "é\n2\n")
		}
		for cause, text := range map[string]string{"UTF-16 with no": "1\x00\n\x00", "CR alone": "1\r2\r"} {
			result := process.Run(t, text, "send", "refused", "--lines", "-a", n.Addr, "--timeout", "1m")
			if result.Code == 0 || !strings.Contains(result.Stderr, cause) {
				t.Errorf("%q: %+v", text, result)
			}
		}
	})
	t.Run("a blank line keeps its number", func(t *testing.T) {
		if out := run(t, n, "\nx\n", "send", "numbered", "--lines", "--duplicate-id", "job", "--json"); !strings.Contains(out, `"job-2"`) {
			t.Errorf("got %s", out)
		}
	})
	t.Run("any bytes and headers survive", func(t *testing.T) {
		run(t, n, "\x00\xff\n", "send", "b", "-H", "url:http://x/a,b\\c\nd")
		m := receiveOne(t, n, "b")
		equal(t, string(m.BodyBase64), "\x00\xff\n")
		equal(t, m.Headers["url"], "http://x/a,b\\c\nd")
	})
	t.Run("a duplicate id makes a rerun safe", func(t *testing.T) {
		run(t, n, "", "send", "c", "1", "2", "--duplicate-id", "job")
		equal(t, run(t, n, "", "send", "c", "1", "2", "3", "--duplicate-id", "job"),
			"sent 1 message to c; the broker already had 2 messages by duplicate id\n")
		equal(t, run(t, n, "", "send", "c", "3", "--duplicate-id", "job-3", "--json"),
			`{"number":1,"destination":"c","duplicate_id":"job-3","duplicate":true}`+"\n")
		equal(t, run(t, n, "", "receive", "c", "-n", "3"), "1\n2\n3\n")
	})
	t.Run("receive takes no more than it was asked for", func(t *testing.T) {
		run(t, n, "", "send", "d", "1", "2", "3", "4", "5")
		equal(t, run(t, n, "", "receive", "d", "-n", "2"), "1\n2\n")
		for _, want := range []string{"3", "4", "5"} {
			if m := receiveOne(t, n, "d"); m.Body != want || m.Redelivered {
				t.Errorf("got %+v, want %s for the first time", m, want)
			}
		}
	})
	t.Run("browsing takes nothing", func(t *testing.T) {
		run(t, n, "", "send", "e", "1", "2")
		equal(t, run(t, n, "", "receive", "e", "-H", "browser:true"), "1\n2\n")
		equal(t, run(t, n, "", "receive", "e", "-n", "2"), "1\n2\n")
	})
	t.Run("bench passes", func(t *testing.T) {
		for _, args := range [][]string{{"stream", "-d", "100ms"}, {"tx", "-n", "1005", "--queues", "7"}} {
			result := process.Run(t, "", append([]string{"bench", "--json", "-a", n.Addr}, args...)...)
			if result.Code != 0 || !strings.Contains(result.Stdout, `"lost":0,"doubled":0`) {
				t.Errorf("%q: %+v", args, result)
			}
		}
	})
	t.Run("health passes", func(t *testing.T) {
		if result := process.Run(t, "", "health", "--ready", "--http", n.HTTP); result.Code != 0 {
			t.Errorf("%+v", result)
		}
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	n, nobody := process.Start(t, "--max-body-size", "1KiB"), process.Address(t)
	standby := n.StartStandby()
	for want, args := range map[string][]string{
		"Start one with `stompd serve`":      {"send", "q", "x", "-a", nobody, "--timeout", "100ms"},
		"start a broker with `stompd serve`": {"bench", "-a", nobody},
		"is a node running":                  {"health", "--http", nobody},
		"/readyz answered 503":               {"health", "--ready", "--http", standby.HTTP},
		"is not HOST:PORT":                   {"receive", "q", "-a", "tcp://" + n.Addr},
		"is not NAME:VALUE":                  {"send", "q", "x", "-a", n.Addr, "-H", "priority"},
		"max-body-size":                      {"send", "q", strings.Repeat("x", 2000), "-a", n.Addr},
		"message 2 failed":                   {"send", "other", "x", strings.Repeat("x", 2000), "-a", n.Addr},
		"selector":                           {"receive", "q", "-a", n.Addr, "-H", "selector:a ="},
		"received 0 of 1 message":            {"receive", "q", "-a", n.Addr, "-n", "1", "-w", "50ms"},
		"needs the --count":                  {"bench", "-a", n.Addr, "--drain-only"},
	} {
		if result := process.Run(t, "", args...); result.Code == 0 || !strings.Contains(result.Stderr, want) ||
			strings.Count(result.Stderr, "over the limit") > 1 {
			t.Errorf("%.40q: got %+v, want %q", args, result, want)
		}
	}
}

func TestReceivePrintsEachMessageOnceAcrossATakeover(t *testing.T) {
	t.Parallel()
	const count = 3000
	live := process.Start(t)
	standby := live.StartStandby()
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "%0200d\n", i) // more than a pipe holds, so the kill comes mid-way
	}
	run(t, live, lines.String(), "send", "q", "--lines")

	receive := process.Command(t, process.Binary(t), "receive", "q", "-a", live.Addr+","+standby.Addr, "--timeout", "1m", "--wait", "1m")
	out, _ := receive.StdoutPipe() // fails only once it has started
	if err := receive.Start(); err != nil {
		t.Fatal(err)
	}
	printed := 0
	for scanner := bufio.NewScanner(out); scanner.Scan(); {
		if scanner.Text() != fmt.Sprintf("%0200d", printed) {
			t.Fatalf("line %d is %s", printed, scanner.Text())
		}
		switch printed++; printed {
		case 500:
			live.Kill()
		case count:
			_ = receive.Process.Signal(syscall.SIGINT) // Wait tells if it had ended badly
		}
	}
	if err := receive.Wait(); err != nil || printed != count {
		t.Fatalf("printed %d of %d: %v", printed, count, err)
	}
	run(t, standby, "", "send", "q", "end")
	equal(t, receiveOne(t, standby, "q").Body, "end")
}
