package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
	"github.com/stompd/stompd/protocol"
)

// A round of batches carries what has come due since the last, so that a slow machine gets larger
// batches and not fewer messages.
const (
	maxPause = 100 * time.Millisecond
	maxDue   = 500 * time.Millisecond
)

// route is a destination, and the queues that keep what is sent there.
type route struct {
	destination string
	queues      []*history.Queue
}

func to(q *history.Queue) []route { return []route{{q.Name, []*history.Queue{q}}} }

// producer sends batches, to each of its routes in turn. With ids it resends, in order, what had
// no receipt. Without, it gives that up.
type producer struct {
	routes     []route
	rate       int
	ids        bool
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
	if !p.ids || p.next.Stream == 0 {
		// The broker may yet read what the last connection sent, so there is no order between the two.
		p.next, p.unconfirmed = w.newStream(), nil
	}
	for ctx.Err() == nil {
		began := w.now()
		p.prepare(w)
		if p.transacted && w.rand.IntN(10) == 0 {
			p.abort(w, c)
		}
		for _, b := range p.unconfirmed {
			p.send(c, b)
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
	if !p.ids || w.rand.IntN(30) != 0 {
		p.unconfirmed = slices.DeleteFunc(p.unconfirmed, (*batch).confirmed)
	}
	due := int(min(w.now()-p.prepared, maxDue).Seconds() * float64(p.rate))
	p.prepared = w.now()
	for want := 1 + w.rand.IntN(2); len(p.unconfirmed) < want; {
		size := uint32(1 + w.rand.IntN(1+2*due/want))
		p.unconfirmed = append(p.unconfirmed, &batch{first: p.next, size: size})
		p.next.Seq += size
	}
}

func (p *producer) send(c *conn, b *batch) {
	b.op = &history.Op{Atomic: p.transacted}
	receipt := c.start(b.op)
	if !p.transacted {
		p.write(c, b, "", receipt)
		return
	}
	c.frame(protocol.Begin, "transaction", "t")
	p.write(c, b, "t", "")
	c.frame(protocol.Commit, "transaction", "t", "receipt", receipt)
}

func (p *producer) abort(w *worker, c *conn) {
	b := &batch{first: w.newStream(), size: 3, op: &history.Op{Conn: c.Conn, Began: w.now(), Outcome: history.Aborted, Atomic: true}}
	w.record(b.op)
	c.frame(protocol.Begin, "transaction", "t")
	p.write(c, b, "t", "")
	c.frame(protocol.Abort, "transaction", "t")
}

// write asks for a receipt on the last SEND only, since that answers for all.
func (p *producer) write(c *conn, b *batch, transaction, receipt string) {
	for i := range b.size {
		key := history.Key{Stream: b.first.Stream, Seq: b.first.Seq + i}
		r := p.routes[int(key.Seq)%len(p.routes)]
		var id, last string
		if p.ids {
			id = strconv.FormatUint(uint64(key.Stream)<<32|uint64(key.Seq), 36)
		}
		if i == b.size-1 {
			last = receipt
		}
		c.send(key, "destination", r.destination, "dedup-id", id, "transaction", transaction, "receipt", last)
		for _, q := range r.queues {
			b.op.Sends = append(b.op.Sends, history.Copy{Queue: q, Key: key})
		}
	}
}
