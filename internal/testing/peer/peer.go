// Package peer is the STOMP client of the project's tests: one that sends exactly the frames it is
// given, well-formed or not. Package peers, beside it, runs other brokers.
package peer

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

// Lifetime is how long a Peer works, unless its deadline is changed.
const Lifetime = 2 * process.Patience

// Peer is one connection, which is closed when its test ends. It does one thing at a time, and
// keeps the messages that come meanwhile.
//
// Methods that return an error may run on any one goroutine, and give an ERROR frame as a
// *stompconn.Refusal. The others end the test at a failure. For speed, use the methods of the Conn:
// they copy no frame, but keep no message either.
type Peer struct {
	*stompconn.Conn
	// Connected is the broker's answer to LogIn.
	Connected *Frame
	// Messages have come, and NextMessage has not yet returned them.
	Messages []*Frame

	t testing.TB
}

// Connect returns a peer that has logged in, as LogIn does.
func Connect(t testing.TB, address string, headers ...string) *Peer {
	t.Helper()
	p, err := TryConnect(t, address, headers...)
	if err != nil {
		t.Fatalf("connecting to %s: %v", address, err)
	}
	return p
}

// TryConnect is Connect for a broker that may not serve.
func TryConnect(t testing.TB, address string, headers ...string) (*Peer, error) {
	p, err := Dial(t, address)
	if err != nil {
		return nil, err
	}
	return p, p.LogIn(headers...)
}

// Dial returns a peer that has said nothing yet.
func Dial(t testing.TB, address string) (*Peer, error) {
	socket, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return Over(t, socket), nil
}

// Over is Dial on a connection of any kind, such as TLS or WebSocket.
func Over(t testing.TB, socket net.Conn) *Peer {
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(Lifetime)) // fails only if it is closed, as what follows will
	return &Peer{Conn: stompconn.New(socket), t: t}
}

// LogIn sends CONNECT, for STOMP 1.2 unless the headers have an accept-version, and waits for CONNECTED.
func (p *Peer) LogIn(headers ...string) (err error) {
	connect := New(protocol.Connect, headers...)
	if connect.Header("accept-version") == "" {
		connect.with("accept-version", "1.2")
	}
	p.add(connect)
	p.Connected, err = p.Expect(protocol.Connected)
	if err == nil {
		p.Agree(&p.Connected.Frame)
	}
	return err
}

func (p *Peer) add(f *Frame, moreHeaders ...string) {
	p.Begin(f.Command, moreHeaders...)
	for _, h := range f.Headers {
		p.Out = protocol.AppendHeader(p.Out, p.Version(), h.Name, h.Value)
	}
	if len(f.Body) <= 64<<10 {
		p.End(f.Body)
		return
	}
	// A crowd may share one large body, so it is not copied. If a write fails, so will the last one.
	p.Out = append(p.Out, '\n')
	_ = p.Flush()
	_, _ = p.Write(f.Body)
	p.Out = append(p.Out, 0)
}

// Put writes frames, and waits for no answer.
func (p *Peer) Put(frames ...*Frame) error {
	for _, f := range frames {
		p.add(f)
	}
	return p.Flush()
}

// Printf writes any text.
func (p *Peer) Printf(format string, args ...any) error {
	if err := p.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(p.Conn, format, args...)
	return err
}

// Ask writes any text, and skips all frames up to the answer.
func (p *Peer) Ask(answer protocol.Command, format string, args ...any) error {
	_ = p.Printf(format, args...) // if it is cut short, the answer says why
	_, err := p.Await(answer)
	return err
}

// Confirm writes frames, and waits for a receipt for the last, which covers them all.
func (p *Peer) Confirm(frames ...*Frame) error {
	_, err := p.confirm(frames)
	return err
}

// Do is Confirm for frames that must succeed. It returns the RECEIPT.
func (p *Peer) Do(frames ...*Frame) *Frame {
	p.t.Helper()
	receipt, err := p.confirm(frames)
	if err != nil {
		p.t.Fatalf("%v: %v", frames[len(frames)-1], err)
	}
	return receipt
}

func (p *Peer) confirm(frames []*Frame) (*Frame, error) {
	last := len(frames) - 1
	for _, f := range frames[:last] {
		p.add(f)
	}
	p.add(frames[last], "receipt", "r")
	_ = p.Flush() // as in Ask
	return p.Expect(protocol.Receipt)
}

// Sync waits until all that was written has taken effect.
func (p *Peer) Sync() error {
	return p.Confirm(New(protocol.Begin, "transaction", "sync"), New(protocol.Abort, "transaction", "sync"))
}

// Expect returns the next frame with a command. Only messages may come before it.
func (p *Peer) Expect(command protocol.Command) (*Frame, error) {
	for {
		f, err := p.Receive()
		switch {
		case err != nil:
			return nil, err
		case f.Command == command:
			return clone(f), nil
		case f.Command == protocol.Message:
			p.Messages = append(p.Messages, clone(f))
		default:
			return nil, fmt.Errorf("waiting for %v, got %v", command, clone(f))
		}
	}
}

// NextMessage returns the oldest message that was kept, or else waits for one.
func (p *Peer) NextMessage() (*Frame, error) {
	if len(p.Messages) == 0 {
		return p.Expect(protocol.Message)
	}
	message := p.Messages[0]
	p.Messages = p.Messages[1:]
	return message, nil
}

// Take subscribes with a window of one, and returns the next message without acking it.
func (p *Peer) Take(destination string) *Frame {
	p.t.Helper()
	p.Do(Consume(destination, 1))
	message, err := p.NextMessage()
	if err != nil {
		p.t.Fatalf("waiting for a message from %s: %v", destination, err)
	}
	return message
}

// MustReceive is the Conn's Receive, for a frame that must have the command.
func (p *Peer) MustReceive(command protocol.Command) *protocol.Frame {
	f, err := p.Receive()
	if err != nil {
		p.t.Fatalf("waiting for %v: %v", command, err)
	}
	if f.Command != command {
		p.t.Fatalf("waiting for %v, got %v", command, clone(f))
	}
	return f
}

// Pipeline adds any text to what has gathered, which is written once it is much or the peer waits.
func (p *Peer) Pipeline(format string, args ...any) {
	p.Out = fmt.Appendf(p.Out, format, args...)
	if p.Full() {
		p.MustFlush()
	}
}

// MustFlush is the Conn's Flush.
func (p *Peer) MustFlush() {
	if err := p.Flush(); err != nil {
		p.t.Fatal(err)
	}
}

// RefusedFor reports whether err is an ERROR frame whose code or message has the text.
func RefusedFor(err error, text string) bool {
	refusal, ok := errors.AsType[*stompconn.Refusal](err)
	return ok && strings.Contains(refusal.Code+": "+refusal.Message, text)
}
