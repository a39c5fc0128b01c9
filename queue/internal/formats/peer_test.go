package formats

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/process"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call[In, Out any](t *testing.T, n *process.Node, route api.Route[In, Out], in In) Out {
	t.Helper()
	client, err := api.Flags{HTTP: []string{n.HTTP}}.Client(t.Context())
	check(t, err)
	out, err := route.Call(t.Context(), client, in)
	check(t, err)
	return out
}

// copyDirectory leaves out the ballast, which holds no data.
func copyDirectory(t *testing.T, from, to string) {
	check(t, fs.WalkDir(os.DirFS(from), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == "ballast" {
			return err
		} else if d.IsDir() {
			return os.MkdirAll(filepath.Join(to, path), 0o755)
		}
		data, err := os.ReadFile(filepath.Join(from, path))
		return errors.Join(err, os.WriteFile(filepath.Join(to, path), data, 0o644))
	}))
}

// peer is a client that waits for a receipt at each step.
type peer struct {
	t        *testing.T
	in       *frame.Reader
	out      *frame.Writer
	messages []*frame.Frame
}

func dial(t *testing.T, address string, header ...string) *peer {
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(process.Patience)))
	p := &peer{t: t, in: frame.NewReader(conn), out: frame.NewWriter(conn)}
	p.write(frame.CONNECT, "", append(header, "accept-version", "1.2")...)
	p.await(frame.CONNECTED)
	return p
}

func (p *peer) write(command, body string, header ...string) {
	f := frame.New(command, append(header, "content-length", fmt.Sprint(len(body)))...)
	f.Body = []byte(body)
	check(p.t, p.out.Write(f))
}

func (p *peer) await(command string) *frame.Frame {
	p.t.Helper()
	for {
		f, err := p.in.Read()
		switch check(p.t, err); {
		case f == nil:
		case f.Command == command:
			return f
		case f.Command == frame.MESSAGE:
			p.messages = append(p.messages, f)
		default:
			p.t.Fatalf("got %s %s", f.Command, f.Body)
		}
	}
}

func (p *peer) do(command, body string, header ...string) (receipt *frame.Frame) {
	p.t.Helper()
	p.write(command, body, append(header, "receipt", "r")...)
	return p.await(frame.RECEIPT)
}

func (p *peer) send(to, body string, header ...string) (receipt *frame.Frame) {
	p.t.Helper()
	return p.do(frame.SEND, body, append(header, "destination", to)...)
}

// take subscribes, and returns the first message.
func (p *peer) take(from string) *frame.Frame {
	p.t.Helper()
	p.do(frame.SUBSCRIBE, "", "id", from, "destination", from, "ack", "client-individual", "prefetch-count", "1")
	return p.await(frame.MESSAGE)
}

// settle acks or nacks the first message.
func (p *peer) settle(from, command string, header ...string) {
	p.write(command, "", append(header, "id", p.take(from).Header.Get("ack"))...)
	p.do(frame.UNSUBSCRIBE, "", "id", from)
}
