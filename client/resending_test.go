package client_test

import (
	"context"
	"errors"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/client"
)

const (
	position = "journal-position"
	since    = "resent-since"
	dupID    = "_AMQ_DUPL_ID"
)

var order = client.Message{Destination: "/queue/orders", Body: []byte("a\x00b")}

func TestResendsKeepTheirOrderIDsAndFirstPosition(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{}, position, "10")
	first, second := sendAsync(t, c, order), sendAsync(t, c, order)
	f1, f2 := p.expect(frame.SEND, since, ""), p.expect(frame.SEND, since, "")
	p.receipt(f1, position, "20")
	must(t, first.Wait(t.Context()))
	third := sendAsync(t, c, order)
	f3 := p.expect(frame.SEND)

	for _, now := range []string{"30", "40"} {
		p.Close()
		p = s.accept(position, now)
		f2 = p.expect(frame.SEND, dupID, f2.Header.Get(dupID), since, "10")
		f3 = p.expect(frame.SEND, dupID, f3.Header.Get(dupID), since, "20")
	}
	p.receipt(f2, "duplicate", "true")
	p.receipt(f3)
	must(t, errors.Join(second.Wait(t.Context()), third.Wait(t.Context())))
	if second.Duplicate() || f2.Header.Get(dupID) == f3.Header.Get(dupID) || string(f3.Body) != "a\x00b" {
		t.Errorf("duplicate %v, frames %v and %v", second.Duplicate(), f2, f3)
	}
}

func TestAnIdleClientKeepsItsPositionFresh(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	c, p := s.dial(client.Config{}, position, "10")
	for range 2 { // the second shows that the first was heard
		p.receipt(p.expect(frame.ABORT), position, "99")
	}
	sendAsync(t, c, order)
	p.expect(frame.SEND)
	p.Close()
	s.accept().expect(frame.SEND, since, "99")
}

func TestARefusedSendFailsAlone(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{}, position, "10")
	refused, behind := sendAsync(t, c, order), sendAsync(t, c, order)
	f := p.expect(frame.SEND)
	p.expect(frame.SEND)
	p.refuse(f, "queue-full")
	err := refused.Wait(t.Context())
	hasCode(t, err, "queue-full")
	matches(t, err, new(client.Error))

	p = s.accept(position, "20")
	p.receipt(p.expect(frame.SEND, since, "")) // it was not processed, so it is no resend
	must(t, behind.Wait(t.Context()))
}

func TestARefusedResendHasAnUnknownOutcome(t *testing.T) {
	for _, code := range []string{"outcome-unknown", "disk-full"} {
		s := newScript(t)
		c, p := s.dial(client.Config{}, position, "10")
		confirm := sendAsync(t, c, order)
		p.expect(frame.SEND)
		p.Close()
		p = s.accept()
		p.refuse(p.expect(frame.SEND), code)
		err := confirm.Wait(t.Context())
		hasCode(t, err, code)
		matches(t, err, client.ErrOutcomeUnknown)
	}
}

func TestASendThatIsRefusedWithoutBeingNamedIsNotTriedForEver(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	confirm := sendAsync(t, c, order)
	for range 2 {
		p.expect(frame.SEND)
		p.write(frame.ERROR, "error-code", "limit-exceeded")
		p = s.accept()
	}
	matches(t, confirm.Wait(t.Context()), client.ErrOutcomeUnknown)
}

func TestSendsWaitForRoom(t *testing.T) {
	for name, c := range map[string]struct{ limit, size int }{"count": {2, 1}, "bytes": {0, 30 << 20}} {
		t.Run(name, func(t *testing.T) {
			broker, p := newScript(t).dial(client.Config{MaxUnconfirmed: c.limit})
			m := client.Message{Destination: "q", Body: make([]byte, c.size)}
			sendAsync(t, broker, m)
			sendAsync(t, broker, m)
			_, err := broker.SendAsync(briefly(t), m)
			matches(t, err, context.DeadlineExceeded)
			p.receipt(p.expect(frame.SEND))
			sendAsync(t, broker, m)
		})
	}
}

func TestASendThatTimesOutSaysWhetherItMayArrive(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	written := async(func() error { return c.Send(ctx, order) })
	p.expect(frame.SEND)
	cancel()
	matches(t, <-written, client.ErrOutcomeUnknown)

	p.Close()
	p = s.hello()
	matches(t, c.Send(briefly(t), client.Message{Destination: "withdrawn"}), context.DeadlineExceeded)
	sendAsync(t, c, client.Message{Destination: "later"})
	p.write(frame.CONNECTED)
	p.expect(frame.SEND, frame.Destination, order.Destination)
	p.expect(frame.SEND, frame.Destination, "later")
}

func TestCloseWaitsForConfirmsThroughAFailover(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	confirm := sendAsync(t, c, order)
	closed := async(func() error { return c.Close(t.Context()) })
	p.expect(frame.SEND)
	p.Close()
	p = s.accept()
	p.receipt(p.expect(frame.SEND))
	p.receipt(p.expect(frame.DISCONNECT))
	must(t, errors.Join(<-closed, confirm.Wait(t.Context())))
	matches(t, c.Send(t.Context(), order), client.ErrClosed)
}

func TestCloseThatGivesUpFailsTheConfirms(t *testing.T) {
	c, p := newScript(t).dial(client.Config{})
	confirm := sendAsync(t, c, order)
	p.expect(frame.SEND)
	matches(t, c.Close(briefly(t)), context.DeadlineExceeded)
	matches(t, confirm.Wait(t.Context()), client.ErrClosed, client.ErrOutcomeUnknown)
}

func TestGivesUpOnARequestThatEndsEveryConnection(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	c, p := s.dial(client.Config{Timeout: patience})
	poison := sendAsync(t, c, client.Message{Destination: "poison"})
	behind := sendAsync(t, c, client.Message{Destination: "behind"})
	for range 8 {
		p.expect(frame.SEND, frame.Destination, "poison")
		p.Close()
		p = s.accept()
	}
	p.receipt(p.expect(frame.SEND, frame.Destination, "behind"))
	matches(t, poison.Wait(t.Context()), client.ErrOutcomeUnknown)
	must(t, behind.Wait(t.Context()))
}

func TestARequestAheadOfOneThatEndsConnectionsIsWrittenAlone(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	c, p := s.dial(client.Config{Timeout: patience})
	ahead := sendAsync(t, c, client.Message{Destination: "ahead"})
	sendAsync(t, c, client.Message{Destination: "poison"})
	for range 3 {
		p.expect(frame.SEND, frame.Destination, "ahead")
		p.expect(frame.SEND, frame.Destination, "poison")
		p.Close()
		p = s.accept()
	}
	alone := p.expect(frame.SEND, frame.Destination, "ahead")
	if f, err := p.frames.Read(); f != nil || err != nil { // a heart-beat is nil
		t.Fatalf("before its receipt came %v, %v", f, err)
	}
	p.receipt(alone)
	must(t, ahead.Wait(t.Context()))
	p.expect(frame.SEND, frame.Destination, "poison")
}
