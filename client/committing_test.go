package client_test

import (
	"testing"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/client"
)

func (p *peer) expectSends(n int, header ...string) (commit *frame.Frame) {
	p.t.Helper()
	p.expect(frame.BEGIN)
	for range n {
		p.expect(frame.SEND, header...)
	}
	return p.expect(frame.COMMIT)
}

func TestWhatARefusedCommitProves(t *testing.T) {
	keyed := order
	keyed.DuplicateID = "order-1"
	for _, c := range []struct {
		name     string
		first    client.Message
		replayed bool
		code     string
		want     []error
	}{
		{"our ids are there", order, true, "duplicate-id", nil},
		{"some of our ids are still there", order, true, "partial-duplicate", nil},
		{"our ids are forgotten", order, true, "outcome-unknown", []error{client.ErrOutcomeUnknown}},
		{"the replay fails", order, true, "disk-full", []error{client.ErrOutcomeUnknown}},
		{"the only attempt fails", order, false, "disk-full", []error{client.ErrRolledBack}},
		{"the caller's id was there", keyed, false, "duplicate-id", []error{client.ErrRolledBack, client.ErrDuplicate}},
		{"the caller's id is there now", keyed, true, "duplicate-id", []error{client.ErrOutcomeUnknown, client.ErrDuplicate}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript(t)
			broker, p := s.dial(client.Config{}, position, "10")
			result := async(func() error { return broker.Commit(t.Context(), client.Tx{Sends: []client.Message{c.first, order}}) })
			commit := p.expectSends(2, since, "")
			if c.replayed {
				p.Close()
				p = s.accept(position, "20")
				commit = p.expectSends(2, since, "10")
			}
			p.refuse(commit, c.code)
			matches(t, <-result, c.want...)
		})
	}
}

func TestATransactionWithAcksIsNeverReplayed(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	_, d := p.subscribe(c)
	tx := client.Tx{Acks: []*client.Delivery{d}, Sends: []client.Message{order}}
	result := async(func() error { return c.Commit(t.Context(), tx) })
	for _, command := range []string{frame.BEGIN, frame.ACK, frame.SEND} {
		p.receipt(p.expect(command))
	}
	p.expect(frame.COMMIT)
	p.Close()
	matches(t, <-result, client.ErrOutcomeUnknown, client.ErrStaleAck)

	p = s.accept()
	p.expect(frame.SUBSCRIBE)
	matches(t, c.Commit(t.Context(), tx), client.ErrRolledBack, client.ErrStaleAck)
	sendAsync(t, c, client.Message{Destination: "next"})
	p.expect(frame.SEND, frame.Destination, "next")
}

func TestARefusalOfAnyFrameRollsItsTransactionBack(t *testing.T) {
	c, p := newScript(t).dial(client.Config{})
	_, d := p.subscribe(c)
	result := async(func() error { return c.Commit(t.Context(), client.Tx{Acks: []*client.Delivery{d}}) })
	p.receipt(p.expect(frame.BEGIN))
	p.refuse(p.expect(frame.ACK, frame.Id, "token"), "stale-ack")
	matches(t, <-result, client.ErrRolledBack, client.ErrStaleAck)
}
