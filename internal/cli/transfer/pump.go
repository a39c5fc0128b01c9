package transfer

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// pump moves messages between one pair of connections. It has two goroutines. forward reads the source
// and writes the target, and settle does the opposite, so neither waits for a round trip.
type pump struct {
	*route
	from, to conn
	underWay chan sent // in order; settle holds one more

	position  atomic.Pointer[string] // the target's, as last told
	unsettled atomic.Int64

	// forward's.
	checker   *checker
	sends     uint64
	positions []string // the target's before each of the last Window sends
	firstMade string   // the first duplicate id that this pump made
	sentOwnID bool     // a message with an id of its own has been sent

	// settle's: whether each answer that came ahead of its turn told of a duplicate.
	early map[uint64]bool
}

type sent struct {
	number  uint64 // 0 if it was not sent, since the target had confirmed it before
	ack     ackToken
	size    int
	id      identity
	earlier earlierSend

	acked     chan struct{} // closed at the ack, if forward waits for that
	duplicate bool          // as its answer told
}

func newPump(r *route, from, to conn) *pump {
	position := to.about().position
	p := &pump{
		route: r, from: from, to: to, underWay: make(chan sent, r.Window-1),
		positions: slices.Repeat([]string{position}, r.Window), early: map[uint64]bool{},
		checker: newChecker(r.Transfer, to.about()),
	}
	p.position.Store(&position)
	return p
}

// run returns once all that was sent is settled, or cannot be.
func (p *pump) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	forwarded := make(chan error, 1)
	go func() {
		defer p.to.about().rouse()
		defer close(p.underWay)
		err := p.forward(ctx)
		forwarded <- cmp.Or(err, p.to.flush())
	}()
	err := p.settle(context.WithoutCancel(ctx), stop)
	stop()
	if err != nil {
		p.to.Close() // frees forward, if it is writing
	}
	for range p.underWay { // and if it is waiting for the window
	}
	return cmp.Or(err, <-forwarded)
}

func (p *pump) forward(ctx context.Context) error {
	source := p.from.about()
	source.mayRest(p.Wait == 0) // else it has the time to watch
	defer source.mayRest(false)
	defer context.AfterFunc(ctx, source.rouse)()
	busy := time.Now()
	for ctx.Err() == nil {
		m, err := p.from.nextMessage(p.to.flush)
		switch {
		case err != nil:
			return err
		case m != nil:
			if err := p.send(ctx, m); err != nil {
				return err
			}
			busy = time.Now()
		case p.unsettled.Load() > 0:
			busy = time.Now() // the source may be waiting for acks
		case p.Wait > 0 && min(time.Since(busy), time.Since(source.heard)) > p.Wait:
			return nil
		}
	}
	return nil
}

func (p *pump) send(ctx context.Context, m arrival) error {
	id, err := p.checker.check(m)
	if err != nil {
		return err
	}
	if p.firstMade != "" && m.header(idHeaders[0]) == p.firstMade {
		return errSameQueue
	} else if p.firstMade == "" && id.own == "" {
		p.firstMade = id.made()
	}
	s := sent{ack: m.token(), size: m.bodyBytes(), id: id, earlier: p.history.find(id.digest)}
	if s.earlier.confirmed {
		return p.enqueue(s)
	}

	if err := p.to.awaitRoom(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	p.sends++
	s.number = p.sends
	since := s.earlier.since
	if !p.Follow {
		since = p.windowStart()
	}
	if err := p.to.prepare(m, id, since); err != nil {
		return err
	}
	// If the target knows any id, it mostly knows the first. Nothing overtakes that message, so
	// that a refusal leaves the queue in order.
	if id.own != "" && !p.sentOwnID {
		p.sentOwnID = true
		s.acked = make(chan struct{})
	}
	p.history.noteSent(id.digest, *p.position.Load())
	if err := p.enqueue(s); err != nil {
		return err
	}
	p.to.send()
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

// enqueue waits for room in the window.
func (p *pump) enqueue(s sent) error {
	p.unsettled.Add(1)
	select {
	case p.underWay <- s:
	default:
		if err := p.to.flush(); err != nil {
			return err
		}
		p.underWay <- s
	}
	p.to.about().rouse()
	return nil
}

// windowStart is where the target's journal stood before the oldest message that the source may
// still have. A stompd refuses a send whose cache no longer reaches back to there.
func (p *pump) windowStart() string {
	n := uint64(len(p.positions))
	p.positions[p.sends%n] = *p.position.Load()
	return p.positions[(p.sends+1)%n]
}
