package main

import (
	"context"
	"slices"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

// A round of batches carries what has come due since the last, so that a slow machine gets larger
// batches and not fewer messages.
const (
	maxPause = 100 * time.Millisecond
	maxDue   = 500 * time.Millisecond
)

// producer sends batches, to each of its routes in turn.
type producer struct {
	routes     []route // an odd number of them, if each is to get every lane
	permille   int     // its share of the load
	ids        bool    // its messages have duplicate ids
	resends    bool    // in order, what had no receipt; else it gives that up
	transacted bool

	next        history.Key
	prepared    time.Duration
	unconfirmed []*batch
}

type batch struct {
	first history.Key
	size  uint32
	op    *history.Op // the latest attempt
}

func (b *batch) confirmed() bool { return b.op != nil && b.op.Outcome == history.Confirmed }

func (p *producer) serve(ctx context.Context, w *worker, c *conn) error {
	if !p.resends || p.next.Stream == 0 {
		// The broker may yet read what the last connection sent, so there is no order between the two.
		p.next = w.newStream()
		p.unconfirmed = nil
	}
	for ctx.Err() == nil {
		began := w.now()
		p.prepare(w)
		if p.transacted && w.rand.IntN(10) == 0 {
			if err := p.send(c, &batch{first: w.newStream(), size: 3}, rollBack); err != nil {
				return err
			}
		}
		for _, b := range p.unconfirmed {
			if err := p.send(c, b, commit); err != nil {
				return err
			}
		}
		if err := c.await(); err != nil {
			return err
		}
		w.progress.Store(int64(began))
		sleep(ctx, began+between(w.rand, 0, maxPause)-w.now())
	}
	return nil
}

// prepare chooses the batches to send. Now and then that is one which is known to be stored.
func (p *producer) prepare(w *worker) {
	if !p.resends || w.rand.IntN(30) != 0 {
		p.unconfirmed = slices.DeleteFunc(p.unconfirmed, (*batch).confirmed)
	}
	due := int(min(w.now()-p.prepared, maxDue).Seconds() * float64(w.rate*p.permille) / 1000)
	p.prepared = w.now()
	for want := 1 + w.rand.IntN(2); len(p.unconfirmed) < want; {
		size := uint32(1 + w.rand.IntN(1+2*due/want))
		p.unconfirmed = append(p.unconfirmed, &batch{first: p.next, size: size})
		p.next.Seq += size
	}
}

// send gives a batch the ending if the producer is transacted.
func (p *producer) send(c *conn, b *batch, end ending) error {
	r := request{sends: make([]message, b.size)}
	for i := range b.size {
		key := history.Key{Stream: b.first.Stream, Seq: b.first.Seq + i}
		r.sends[i] = message{Key: key, route: p.routes[int(key.Seq)%len(p.routes)], hasID: p.ids}
	}
	if p.transacted {
		r.ending = end
		if err := c.speaker.begin(); err != nil {
			return err
		}
	}
	b.op = c.ask(r)
	return nil
}

// pioneer sends the first AMQP message, which raises the data format. It tries one message at a time
// from when it is let go, since of a batch the broker might refuse the first and take the rest.
func pioneer(ctx context.Context, w *worker, c *conn) error {
	for !w.pioneerMayGo.Load() {
		if err := ctx.Err(); err != nil {
			return err
		}
		sleep(ctx, 5*time.Millisecond)
	}
	r := request{sends: []message{{Key: w.newStream(), route: to(pioneered)}}}
	if w.rand.IntN(2) == 0 {
		r.ending = commit
		if err := c.speaker.begin(); err != nil {
			return err
		}
	}
	c.ask(r)
	if err := c.await(); err != nil {
		return err
	}
	w.formatRaised.Store(true)
	<-ctx.Done()
	return nil
}
