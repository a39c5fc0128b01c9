package e2e

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/internal/testing/process"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// peer is a client that does one thing at a time, and keeps the messages that come meanwhile.
type peer struct {
	net.Conn
	in       *frame.Reader
	out      *frame.Writer
	messages []*frame.Frame
}

func dial(t testing.TB, address string) *peer {
	t.Helper()
	p, err := tryDial(t, address)
	check(t, err)
	return p
}

func tryDial(t testing.TB, address string) (*peer, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return connect(t, conn)
}

func connect(t testing.TB, conn net.Conn) (*peer, error) {
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(process.Patience)))
	p := &peer{Conn: conn, in: frame.NewReader(conn), out: frame.NewWriter(conn)}
	if err := p.out.Write(frame.New(frame.CONNECT, frame.AcceptVersion, "1.2")); err != nil {
		return nil, err
	}
	return p, p.await(frame.CONNECTED)
}

func (p *peer) await(command string) error {
	for {
		f, err := p.in.Read()
		switch {
		case err != nil:
			return err
		case f == nil: // a line end between frames
			continue
		case f.Command == frame.MESSAGE:
			p.messages = append(p.messages, f)
		case f.Command != command:
			return fmt.Errorf("waiting for %s, got %s %s", command, f.Command, f.Header.Get(frame.Message))
		}
		if f.Command == command {
			return nil
		}
	}
}

// confirm writes frames and waits for a receipt for the last, which covers them all.
func (p *peer) confirm(frames ...*frame.Frame) error {
	frames[len(frames)-1].Header.Set(frame.Receipt, "r")
	for _, f := range frames {
		if err := p.out.Write(f); err != nil {
			return err
		}
	}
	return p.await(frame.RECEIPT)
}

func (p *peer) next() (*frame.Frame, error) {
	if len(p.messages) == 0 {
		if err := p.await(frame.MESSAGE); err != nil {
			return nil, err
		}
	}
	f := p.messages[0]
	p.messages = p.messages[1:]
	return f, nil
}

// receive subscribes, and returns the first message without acking it.
func (p *peer) receive(t testing.TB, queue string) *frame.Frame {
	t.Helper()
	check(t, p.confirm(subscribe(queue, "1")))
	f, err := p.next()
	check(t, err)
	return f
}

func send(queue, body string, headers ...string) *frame.Frame {
	f := frame.New(frame.SEND, append(headers, frame.Destination, queue)...)
	f.Body = []byte(body)
	return f
}

func subscribe(queue, window string) *frame.Frame {
	return frame.New(frame.SUBSCRIBE, frame.Id, queue, frame.Destination, queue,
		frame.Ack, frame.AckClientIndividual, "prefetch-count", window)
}

func ack(message *frame.Frame, headers ...string) *frame.Frame {
	return frame.New(frame.ACK, append(headers, frame.Id, message.Header.Get(frame.Ack))...)
}
