package client_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/client"
)

const patience = time.Minute

// script lets a test play the broker, so as to lose a connection at an exact frame.
type script struct {
	t        *testing.T
	listener *net.TCPListener
}

func newScript(t *testing.T) *script {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	must(t, listener.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { listener.Close() })
	return &script{t, listener}
}

func (s *script) address() string { return s.listener.Addr().String() }

// dial returns a client, and the broker's end of its first connection.
func (s *script) dial(config client.Config, connected ...string) (*client.Client, *peer) {
	config.Addresses = append(config.Addresses, s.address())
	var c *client.Client
	dialed := async(func() (err error) {
		c, err = client.Dial(s.t.Context(), config)
		return err
	})
	p := s.accept(connected...)
	must(s.t, <-dialed)
	s.t.Cleanup(func() { _ = c.Close(s.t.Context()) }) // that context has ended, so at once
	return c, p
}

func (s *script) accept(connected ...string) *peer {
	p := s.hello()
	p.write(frame.CONNECTED, connected...)
	return p
}

// hello accepts a connection, and leaves its CONNECT unanswered.
func (s *script) hello() *peer {
	conn, err := s.listener.Accept()
	must(s.t, err)
	must(s.t, conn.SetDeadline(time.Now().Add(patience)))
	s.t.Cleanup(func() { conn.Close() })
	p := &peer{s.t, conn, frame.NewReader(conn)}
	p.expect(frame.CONNECT, "want-position", "true")
	return p
}

type peer struct {
	t *testing.T
	net.Conn
	frames *frame.Reader
}

// expect reads a frame and checks its command and the given headers. It passes over heart-beats
// and the empty transactions of an idle client.
func (p *peer) expect(command string, header ...string) *frame.Frame {
	p.t.Helper()
	f, err := p.frames.Read()
	for err == nil && (f == nil || f.Header.Get(frame.Transaction) == "idle" && (f.Command != frame.ABORT || command != frame.ABORT)) {
		if f != nil {
			p.receipt(f)
		}
		f, err = p.frames.Read()
	}
	must(p.t, err)
	if f.Command != command {
		p.t.Fatalf("got %s %v, want %s", f.Command, f.Header, command)
	}
	for i := 0; i < len(header); i += 2 {
		if got := f.Header.Get(header[i]); got != header[i+1] {
			p.t.Fatalf("%s has %s:%q, want %q", command, header[i], got, header[i+1])
		}
	}
	return f
}

func (p *peer) write(command string, header ...string) {
	must(p.t, frame.NewWriter(p).Write(frame.New(command, header...)))
}

func (p *peer) receipt(f *frame.Frame, header ...string) {
	p.write(frame.RECEIPT, append(header, frame.ReceiptId, f.Header.Get(frame.Receipt))...)
}

func (p *peer) refuse(f *frame.Frame, code string) {
	p.write(frame.ERROR, "error-code", code, frame.ReceiptId, f.Header.Get(frame.Receipt))
}

// subscribe subscribes c and hands it one delivery.
func (p *peer) subscribe(c *client.Client) (s *client.Subscription, d *client.Delivery) {
	subscribed := async(func() (err error) {
		s, err = c.Subscribe(p.t.Context(), "/queue/in", client.SubscribeOptions{})
		return err
	})
	f := p.expect(frame.SUBSCRIBE, frame.Ack, "client-individual")
	p.receipt(f)
	must(p.t, <-subscribed)
	p.write(frame.MESSAGE, frame.Subscription, f.Header.Get(frame.Id), frame.Ack, "token")
	d, err := s.Receive(p.t.Context())
	must(p.t, err)
	return s, d
}

func async(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

func sendAsync(t *testing.T, c *client.Client, m client.Message) *client.Confirm {
	t.Helper()
	confirm, err := c.SendAsync(t.Context(), m)
	must(t, err)
	return confirm
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// matches checks that err is just those of the package's errors that are wanted.
func matches(t *testing.T, err error, want ...error) {
	t.Helper()
	if len(want) == 0 {
		must(t, err)
	}
	for _, typed := range []error{client.ErrOutcomeUnknown, client.ErrRolledBack, client.ErrStaleAck,
		client.ErrDuplicate, client.ErrClosed, context.DeadlineExceeded} {
		if wanted := errors.Is(errors.Join(want...), typed); errors.Is(err, typed) != wanted {
			t.Errorf("got %v; matching %q should be %v", err, typed, wanted)
		}
	}
}

func hasCode(t *testing.T, err error, code string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code != code {
		t.Errorf("got %v, want the code %s", err, code)
	}
}
