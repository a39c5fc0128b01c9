//go:build overload && linux

package overload

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

const mib = 1 << 20

// largest is a body of max-body-size. Smaller ones are cut from it.
var largest = []byte(strings.Repeat("x", 16*mib))

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// peer is a client that can also misbehave.
type peer struct {
	net.Conn
	in *protocol.Reader
}

// refusal is an ERROR frame.
type refusal struct{ code, message string }

func (r *refusal) Error() string { return r.code + ": " + r.message }

func refusedFor(err error, text string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(r.Error(), text)
}

func dial(address string) (*peer, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &peer{conn, protocol.NewReader(conn, protocol.FromServer, protocol.DefaultLimits())}
	p.in.Version = protocol.V12
	return p, conn.SetDeadline(time.Now().Add(2 * process.Patience))
}

func (p *peer) logIn() error {
	return p.ask(protocol.Connected, "CONNECT\naccept-version:1.2\n\n\x00")
}

func connect(t testing.TB, address string) *peer {
	t.Helper()
	p, err := dial(address)
	check(t, err)
	t.Cleanup(func() { p.Close() })
	check(t, p.logIn())
	return p
}

func (p *peer) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(p, format, args...)
	return err
}

// send writes a SEND. Each of its header lines ends in a line feed.
func (p *peer) send(headers string, body []byte) error {
	frame := net.Buffers{fmt.Appendf(nil, "SEND\n%scontent-length:%d\n\n", headers, len(body)), body, {0}}
	_, err := frame.WriteTo(p.Conn)
	return err
}

// confirm sends, and waits for the receipt.
func (p *peer) confirm(headers string, body []byte) error {
	_ = p.send(headers+"receipt:r\n", body) // if it is cut short, the answer says why
	_, err := p.await(protocol.Receipt)
	return err
}

func (p *peer) subscribe(destination, headers string) error {
	return p.ask(protocol.Receipt, "SUBSCRIBE\nid:%s\ndestination:%[1]s\nreceipt:r\n%s\n\x00", destination, headers)
}

// sync waits until all that was written has taken effect.
func (p *peer) sync() error {
	return p.ask(protocol.Receipt, "BEGIN\ntransaction:sync\n\n\x00ABORT\ntransaction:sync\nreceipt:r\n\n\x00")
}

func (p *peer) ask(answer protocol.Command, format string, args ...any) error {
	_ = p.printf(format, args...) // as in confirm
	_, err := p.await(answer)
	return err
}

// await skips frames until one has a command. An ERROR comes as a *refusal.
func (p *peer) await(command protocol.Command) (*protocol.Frame, error) {
	for {
		f, err := p.in.Read()
		switch {
		case err != nil:
			return nil, err
		case f.Command == protocol.Error:
			return nil, &refusal{header(f, "error-code"), header(f, "message")}
		case f.Command == command:
			return f, nil
		}
	}
}

func header(f *protocol.Frame, name string) string {
	value, _ := f.Get(name)
	return string(value)
}

// crowd is many connections to one address.
type crowd []*peer

func gather(t testing.TB, address string, count int) crowd {
	t.Helper()
	c := make(crowd, count)
	t.Cleanup(c.leave)
	for i := range c {
		var err error
		c[i], err = dial(address)
		check(t, err)
	}
	return c
}

// loggedIn gathers a crowd by the hundred, as a listener's backlog allows.
func loggedIn(t testing.TB, address string, count int) (c crowd) {
	t.Helper()
	for len(c) < count {
		more := gather(t, address, min(100, count-len(c)))
		more.each(t, func(_ int, p *peer) error { return p.logIn() })
		c = append(c, more...)
	}
	return c
}

// each has all act at once, and waits for them.
func (c crowd) each(t testing.TB, act func(i int, p *peer) error) {
	t.Helper()
	failures := make([]error, len(c))
	var acting sync.WaitGroup
	for i, p := range c {
		acting.Go(func() { failures[i] = act(i, p) })
	}
	acting.Wait()
	for _, err := range failures {
		check(t, err)
	}
}

func (c crowd) leave() {
	for _, p := range c {
		if p != nil {
			p.Close()
		}
	}
}

// behave runs a client that sends and receives one message after another, until the function that
// it returns is called. That fails the test if the client was ever refused or kept waiting for long.
func behave(t *testing.T, address string) (stop func()) {
	const tooLong = 8 * time.Second // under block-timeout, so it cannot be waiting for an eviction
	p := connect(t, address)
	check(t, p.subscribe("/queue/good", ""))
	stopped, ended := make(chan struct{}), make(chan error, 1)
	var longest time.Duration
	roundTrip := func(body string) error {
		start := time.Now()
		if err := errors.Join(p.SetDeadline(start.Add(tooLong)), p.confirm("destination:/queue/good\n", []byte(body))); err != nil {
			return err
		}
		f, err := p.await(protocol.Message)
		if longest = max(longest, time.Since(start)); err == nil && string(f.Body) != body {
			return fmt.Errorf("sent %q and got %q", body, f.Body)
		}
		return err
	}
	go func() {
		var err error
		for n, last := 0, false; err == nil && !last; n++ {
			select {
			case <-stopped:
				last = true
			case <-time.After(20 * time.Millisecond):
			}
			err = roundTrip(strconv.Itoa(n))
		}
		p.Close()
		ended <- err
	}()
	return func() {
		t.Helper()
		close(stopped)
		if err := <-ended; err != nil {
			t.Errorf("the well-behaved client: %v", err)
		}
		t.Logf("the well-behaved client's longest round trip: %v", longest.Round(time.Millisecond))
	}
}
