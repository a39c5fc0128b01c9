package interop

import (
	"bufio"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestTelnetSendsReceivesAcksAndTransacts(t *testing.T) {
	t.Parallel()
	for _, style := range []struct{ name, connect, frameEnd, version string }{
		{"Ctrl-@", "connect\n\n\x00\n", "\x00\n", "1.0"},
		{"Ctrl-@ on 1.2", "CONNECT\naccept-version:1.2\n\n\x00\n", "\x00\n", "1.2"},
		{"a line with a dot", "connect\nterminal:true\n\n", "\n.\n", "1.0"},
	} {
		t.Run(style.name, func(t *testing.T) {
			t.Parallel()
			program := process.NeedTool(t, "telnet", "telnet")
			broker := process.Start(t)
			term := openTelnet(t, program, broker, style.frameEnd)
			term.readAfter("Escape character")
			term.press(style.connect)
			if got := term.readAfter("version:"); got != style.version {
				t.Fatalf("agreed on version %q", got)
			}
			term.sendAndAck(style.version)
			expectLeft(t, broker, "/queue/typed", "two")
		})
	}
}

func (term *telnet) sendAndAck(version string) {
	const queue = "destination: /queue/typed"
	term.frame("send", "one", queue)
	term.frame("send", "two", queue)
	term.transact("abort", "send", "never", queue)
	term.transact("commit", "send", "three", queue)

	tokenHeader, ackHeader := "message-id:", "message-id: "
	if version == "1.2" {
		tokenHeader, ackHeader = "ack:", "id: "
	}
	term.frame("subscribe", "", queue, "id: 1", "ack: client-individual")
	acks := map[string]string{}
	for _, body := range []string{"one", "two", "three"} {
		term.readAfter("MESSAGE")
		acks[body] = ackHeader + term.readAfter(tokenHeader)
		term.readAfter(body)
	}

	term.frame("ack", "", acks["one"])
	term.transact("abort", "ack", "", acks["two"])
	term.transact("commit", "ack", "", acks["three"])
	term.frame("disconnect", "", "receipt: bye")
	term.readAfter("receipt-id:")
}

// telnet is a running telnet: a keyboard and a screen.
type telnet struct {
	t        *testing.T
	keyboard io.Writer
	screen   *bufio.Scanner
	shown    []string
	frameEnd string
}

func openTelnet(t *testing.T, program string, broker *process.Node, frameEnd string) *telnet {
	t.Helper()
	host, port, err := net.SplitHostPort(broker.Addr)
	must(t, err)
	// Without a terminal, telnet takes a NUL for Ctrl-C. Python lends it one on any system.
	python := process.NeedTool(t, "python3", "python3", "-c", "import pty")
	cmd := process.Command(t, python, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", program, host, port)
	keyboard, err := cmd.StdinPipe()
	must(t, err)
	screen, output, err := os.Pipe()
	must(t, err)
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // killed, unless the broker hung up first
		screen.Close()
	})
	must(t, screen.SetReadDeadline(time.Now().Add(process.Patience)))
	return &telnet{t: t, keyboard: keyboard, screen: bufio.NewScanner(screen), frameEnd: frameEnd}
}

func (term *telnet) press(keys string) {
	term.t.Helper()
	_, err := io.WriteString(term.keyboard, keys)
	must(term.t, err)
}

func (term *telnet) frame(command, body string, headers ...string) {
	term.t.Helper()
	term.press(command + "\n" + strings.Join(headers, "\n") + "\n\n" + body + term.frameEnd)
}

// transact types one frame in a transaction, and ends that with verdict.
func (term *telnet) transact(verdict, command, body, header string) {
	term.t.Helper()
	const tx = "transaction: t"
	term.frame("begin", "", tx)
	term.frame(command, body, header, tx)
	term.frame(verdict, "", tx)
}

// readAfter reads on to a line that starts with prefix, and returns the rest of it.
func (term *telnet) readAfter(prefix string) string {
	term.t.Helper()
	for term.screen.Scan() {
		term.shown = append(term.shown, term.screen.Text())
		if rest, ok := strings.CutPrefix(term.screen.Text(), prefix); ok {
			return rest
		}
	}
	term.t.Fatalf("telnet never showed %q (%v), only:\n%s", prefix, term.screen.Err(), strings.Join(term.shown, "\n"))
	return ""
}
