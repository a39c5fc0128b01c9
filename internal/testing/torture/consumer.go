package main

import (
	"context"
	"slices"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

const (
	// A consumer that has heard nothing for idleTime, during faults, tries another node.
	idleTime = 2 * time.Second
	// backOff is the broker's longest redelivery delay.
	backOff = 40 * time.Millisecond
)

// consumer answers most deliveries at once, and keeps a few in flight until more come or it is idle.
type consumer struct {
	queue      *history.Queue
	answer     func(*worker, *conn, []delivery) error
	cumulative bool          // over STOMP
	skips      history.Lanes // by its selector
	produces   bool          // its answers send messages
}

func (k consumer) serve(ctx context.Context, w *worker, c *conn) error {
	if err := c.subscribe(k.queue, k.skips, k.cumulative); err != nil {
		return err
	}
	leave := w.now() + between(w.rand, time.Second, 20*time.Second)
	for ctx.Err() == nil {
		had := len(c.held)
		if err := c.pump(); err != nil {
			return err
		}
		if w.now() > leave || w.troubled.Load() && w.now()-c.heard > idleTime {
			return c.disconnect()
		}
		n := 0
		if len(c.held) > had {
			w.progress.Store(int64(w.now()))
			n = len(c.held) - w.rand.IntN(4)
		} else if w.now()-c.heard >= pollTime {
			n = len(c.held)
		}
		if n > 0 {
			if err := k.answer(w, c, c.held[:n]); err != nil {
				return err
			}
			c.held = slices.Delete(c.held, 0, n)
		}
	}
	return nil
}

func acking(deliveries []delivery) request {
	r := request{answers: make([]answer, len(deliveries))}
	for i, d := range deliveries {
		r.answers[i] = answer{d, ack}
	}
	return r
}

func ackAll(_ *worker, c *conn, deliveries []delivery) error {
	c.ask(acking(deliveries))
	return nil
}

// returnSome gives back one in ten.
func returnSome(w *worker, c *conn, deliveries []delivery) error {
	r := acking(deliveries)
	for i := range r.answers {
		switch draw := w.rand.IntN(20); {
		case draw == 0 && c.AMQP:
			r.answers[i].verdict = release
		case draw <= 1:
			r.answers[i].verdict = nack
		}
	}
	c.ask(r)
	return nil
}

// rejectSome sends the first to the dead-letter queue.
func rejectSome(w *worker, c *conn, deliveries []delivery) error {
	c.ask(request{answers: []answer{{deliveries[0], reject}}})
	if len(deliveries) == 1 {
		return nil
	}
	return returnSome(w, c, deliveries[1:])
}

// move consumes and produces in one transaction, and now and then rolls it back. Each attempt
// has outputs of its own, so they show which attempts took effect.
func move(w *worker, c *conn, deliveries []delivery) error {
	r := acking(deliveries)
	key := w.newStream()
	for range deliveries {
		r.sends = append(r.sends, message{Key: key, route: to(outputs)})
		key.Seq++
	}
	r.ending = commit
	if w.rand.IntN(10) == 0 {
		r.ending = rollBack
	}
	if err := c.speaker.begin(); err != nil {
		return err
	}
	c.ask(r)
	return nil
}

// drain acks all that a queue holds. No other client may be connected. A marker comes after everything
// that is not backing off, so the queue is empty once a marker comes alone after that wait.
func (l *load) drain(ctx context.Context, n *node, q *history.Queue) error {
	c, err := l.subscribeAlone(ctx, n, q)
	if err != nil {
		return err
	}
	defer c.close()
	for round := 0; ; round++ {
		got, err := c.ackUpToMarker(ctx)
		if err != nil {
			return err
		}
		if got == 1 && round > 0 {
			return c.disconnect()
		}
		sleep(ctx, 5*backOff)
	}
}

// declare makes a durable subscription.
func (l *load) declare(ctx context.Context, n *node, q *history.Queue) error {
	c, err := l.subscribeAlone(ctx, n, q)
	if err != nil {
		return err
	}
	defer c.close()
	return c.disconnect()
}

func (l *load) subscribeAlone(ctx context.Context, n *node, q *history.Queue) (*conn, error) {
	c, err := l.dial(ctx, n, false, patience)
	if err != nil {
		return nil, err
	}
	return c, c.subscribe(q, 0, true) // which cannot fail over STOMP
}

func (c *conn) ackUpToMarker(ctx context.Context) (got int, err error) {
	marker := c.load.newStream()
	for c.Skips.Has(marker) {
		marker.Seq++
	}
	c.ask(request{sends: []message{{Key: marker, route: to(c.Queue), marker: true}}})
	for seen := false; !seen; {
		if err := c.pump(); err != nil {
			return got, err
		}
		if ctx.Err() != nil || c.load.now()-c.heard > patience {
			return got, errNoAnswer
		}
		if len(c.held) > 0 {
			seen = slices.ContainsFunc(c.held, func(d delivery) bool { return d.Key == marker })
			got += len(c.held)
			c.ask(acking(c.held))
			c.held = c.held[:0]
		}
	}
	return got, nil
}
