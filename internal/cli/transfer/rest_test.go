package transfer

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/stompdtest"
)

// watchedSocket notes the deadline of its latest read.
type watchedSocket struct {
	net.Conn
	deadline atomic.Pointer[time.Time]
}

func watchSocket(c conn) *watchedSocket {
	s := &watchedSocket{Conn: c.about().socket}
	c.about().socket = s
	return s
}

func (s *watchedSocket) SetReadDeadline(t time.Time) error {
	s.deadline.Store(&t)
	return s.Conn.SetReadDeadline(t)
}

func (s *watchedSocket) rests() bool {
	deadline := s.deadline.Load()
	return deadline != nil && (deadline.IsZero() || time.Until(*deadline) > pollInterval)
}

// There are no heart-beats here, so a reader that nobody roused would wait for ever.
func TestAnIdleTransferRestsUntilItHasWork(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, in func(Transfer) Transfer) {
		source, target := stompdtest.New(t).Addr(), stompdtest.New(t).Addr()
		tr := in(Transfer{From: Broker{Addresses: []string{source}}, To: Broker{Addresses: []string{target}}})
		tr.Window = 50
		tr.Timeout = process.Patience
		r := newRoute(tr, Pair{Source: "/queue/a", Target: "/queue/a"}, nil)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		from, err := r.source.dial(ctx)
		check(t, err)
		defer from.Close()
		to, err := r.target.dial(ctx)
		check(t, err)
		defer to.Close()
		fromSocket, toSocket := watchSocket(from), watchSocket(to)
		ended := make(chan error, 1)
		go func() { ended <- r.move(ctx, from, to, func() {}) }()
		bothRest := func() bool { return fromSocket.rests() && toSocket.rests() }

		process.Eventually(t, "both readers rest", bothRest)
		put(t, source, "one")
		consume(t, target, "one")
		process.Eventually(t, "both readers rest again", bothRest)
		cancel()
		process.Eventually(t, "the transfer ends", func() bool { return len(ended) > 0 })
		check(t, <-ended)
		if moved := r.tally.moved.Load(); moved != 1 {
			t.Errorf("it moved %d messages, want 1", moved)
		}
	})
}
