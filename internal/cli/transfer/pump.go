package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/protocol"
)

// pump has two goroutines. forward reads the source and writes the target, and settle does the
// opposite, so neither waits for a round trip.
type pump struct {
	Transfer
	from, to *conn
	underWay chan sent // in order; settle holds one more

	position                 atomic.Pointer[string] // the target's, as last told
	moved, bytes, duplicates atomic.Uint64

	// forward's.
	checker   *checker
	count     uint64
	positions []string // the target's before each of the last Window sends
	firstMade string   // the first duplicate id that this run made
	sentOwnID bool     // a message with an id of its own has been sent

	// settle's: whether each receipt that came ahead of its turn told of a duplicate.
	early map[string]bool
}

type sent struct {
	receipt string
	ack     []string
	size    int
	id      identity

	acked     chan struct{} // closed at the ack, if forward waits for that
	duplicate bool          // as its receipt told
}

func newPump(t Transfer, from, to *conn) *pump {
	p := &pump{
		Transfer: t, from: from, to: to, underWay: make(chan sent, t.Window-1),
		positions: slices.Repeat([]string{to.position}, t.Window), early: map[string]bool{},
		checker: newChecker(t, from, to),
	}
	p.position.Store(&to.position)
	return p
}

func (p *pump) summary() string {
	text := fmt.Sprintf("moved %s (%s)", display.Count(p.moved.Load(), "message"), display.Bytes(p.bytes.Load()))
	if n := p.duplicates.Load(); n > 0 {
		text += fmt.Sprintf(", and dropped %d whose duplicate id the target already had", n)
	}
	return text
}

// run returns once all that was sent is settled, or cannot be.
func (p *pump) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	forwarded := make(chan error, 1)
	go func() {
		defer close(p.underWay)
		err := p.forward(ctx)
		forwarded <- cmp.Or(err, p.to.flush())
	}()
	err := p.settle(context.WithoutCancel(ctx), stop)
	stop()
	for range p.underWay { // frees forward, if settle has failed
	}
	return cmp.Or(err, <-forwarded)
}

func (p *pump) forward(ctx context.Context) error {
	busy := time.Now()
	for ctx.Err() == nil {
		m, err := p.from.next(p.to.flush)
		switch {
		case err != nil:
			return err
		case m != nil && m.Command == protocol.Message:
			if err := p.send(ctx, m); err != nil {
				return err
			}
			busy = time.Now()
		case p.count > p.moved.Load()+p.duplicates.Load():
			busy = time.Now() // the source may be waiting for acks
		case p.Wait > 0 && min(time.Since(busy), time.Since(p.from.heard)) > p.Wait:
			return nil
		}
	}
	return nil
}

func (p *pump) send(ctx context.Context, m *protocol.Frame) error {
	id, err := p.checker.check(m)
	if err != nil {
		return err
	}
	if p.firstMade != "" && get(m, idHeaders[0]) == p.firstMade {
		return errSameQueue
	} else if p.firstMade == "" && id.own == "" {
		p.firstMade = id.made()
	}
	p.count++
	s := sent{receipt: strconv.FormatUint(p.count, 10), ack: p.from.ackHeaders(m), size: len(m.Body), id: id}
	// If the target knows any id, it mostly knows the first. Nothing overtakes that message, so
	// that a refusal leaves the queue in order.
	if id.own != "" && !p.sentOwnID {
		p.sentOwnID = true
		s.acked = make(chan struct{})
	}
	select {
	case p.underWay <- s:
	default:
		if err := p.to.flush(); err != nil {
			return err
		}
		p.underWay <- s
	}
	p.to.Begin(protocol.Send, "destination", p.To.Queue, "receipt", s.receipt)
	p.to.Add(p.to.product.queueHeaders(p.To.Queue)...)
	if since := p.windowStart(); since != "" {
		p.to.Add("resent-since", since)
	}
	p.to.copyMessage(m, id)
	if s.acked == nil {
		return nil
	}
	if err := p.to.flush(); err != nil {
		return err
	}
	select {
	case <-s.acked:
	case <-ctx.Done():
	}
	return nil
}

// windowStart is where the target's journal stood before the oldest message that the source may
// still have. A stompd refuses a send whose cache no longer reaches back to there.
func (p *pump) windowStart() string {
	n := uint64(len(p.positions))
	p.positions[p.count%n] = *p.position.Load()
	return p.positions[(p.count+1)%n]
}
