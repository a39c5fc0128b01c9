package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
	"github.com/stompd/stompd/protocol"
)

const (
	individual = "client-individual"
	// A consumer that has heard nothing for idleTime, during faults, tries another node.
	idleTime = 2 * time.Second
	// backOff is the broker's longest redelivery delay.
	backOff = 40 * time.Millisecond
)

// consumer answers most deliveries at once, and always has a few in flight.
type consumer struct {
	queue  *history.Queue
	mode   string
	answer func(*worker, *conn, []delivery)
}

func (c *conn) subscribe(q *history.Queue, mode string) {
	c.Queue = q
	c.frame(protocol.Subscribe, "destination", q.Name, "id", "s", "ack", mode, "prefetch-count", "5000",
		"activemq.exclusive", strconv.FormatBool(q.Ordered), "receipt", c.start(new(history.Op)))
}

func (k consumer) serve(ctx context.Context, w *worker, c *conn) error {
	c.subscribe(k.queue, k.mode)
	leave := w.now() + between(w.rand, time.Second, 20*time.Second)
	for ctx.Err() == nil {
		had := len(c.held)
		if err := c.pump(); err != nil {
			return err
		}
		if w.now() > leave || w.troubled.Load() && w.now()-c.heard > idleTime {
			return c.disconnect()
		}
		if len(c.held) == had {
			continue
		}
		w.progress.Store(int64(w.now()))
		if n := len(c.held) - w.rand.IntN(4); n > 0 {
			k.answer(w, c, c.held[:n])
			c.held = slices.Delete(c.held, 0, n)
		}
	}
	return nil
}

func ackAll(_ *worker, c *conn, deliveries []delivery) {
	op := new(history.Op)
	for _, d := range deliveries {
		op.Settle(d.Delivery)
	}
	c.frame(protocol.Ack, "id", deliveries[len(deliveries)-1].token, "receipt", c.start(op))
}

func ackEach(_ *worker, c *conn, deliveries []delivery) {
	answerEach(c, deliveries, func() bool { return false })
}

func nackSome(w *worker, c *conn, deliveries []delivery) {
	answerEach(c, deliveries, func() bool { return w.rand.IntN(10) == 0 })
}

func answerEach(c *conn, deliveries []delivery, nack func() bool) {
	op := new(history.Op)
	for i, d := range deliveries {
		var receipt string
		if i == len(deliveries)-1 {
			receipt = c.start(op)
		}
		if nack() {
			op.Return(d.Delivery)
			c.frame(protocol.Nack, "id", d.token, "receipt", receipt)
		} else {
			op.Settle(d.Delivery)
			c.frame(protocol.Ack, "id", d.token, "receipt", receipt)
		}
	}
}

// rejectSome sends the first to the dead-letter queue.
func rejectSome(w *worker, c *conn, deliveries []delivery) {
	d := deliveries[0]
	op := &history.Op{Atomic: true, Sends: []history.Copy{{Queue: dead, Key: d.Key}}}
	op.Settle(d.Delivery)
	c.frame(protocol.Nack, "id", d.token, "requeue", "false", "receipt", c.start(op))
	nackSome(w, c, deliveries[1:])
}

// move consumes and produces in one transaction, and now and then rolls it back. Each attempt
// has outputs of its own, so they show which attempts took effect.
func move(w *worker, c *conn, deliveries []delivery) {
	op, key := &history.Op{Atomic: true}, w.newStream()
	c.frame(protocol.Begin, "transaction", "t")
	for _, d := range deliveries {
		c.frame(protocol.Ack, "id", d.token, "transaction", "t")
		c.send(key, "destination", outputs.Name, "transaction", "t")
		op.Sends = append(op.Sends, history.Copy{Queue: outputs, Key: key})
		key.Seq++
	}
	if w.rand.IntN(10) != 0 {
		for _, d := range deliveries {
			op.Settle(d.Delivery)
		}
		c.frame(protocol.Commit, "transaction", "t", "receipt", c.start(op))
		return
	}
	op.Conn, op.Began, op.Outcome = c.Conn, w.now(), history.Aborted
	w.record(op)
	rollback := new(history.Op)
	for _, d := range deliveries {
		rollback.Return(d.Delivery)
	}
	c.frame(protocol.Abort, "transaction", "t", "redeliver", "true", "receipt", c.start(rollback))
}

// drain acks all that a queue holds, and makes it if it is a durable subscription. No other client
// may be connected. A marker of the lowest priority comes after everything that is not backing
// off, so the queue is empty once a marker comes alone after that wait.
func (l *load) drain(ctx context.Context, n *node, q *history.Queue) error {
	c, err := l.dial(n, patience)
	if err != nil {
		return err
	}
	defer c.close()
	c.subscribe(q, "client")
	for round := 0; ; round++ {
		got, err := c.ackUpToMarker(ctx)
		if err != nil {
			return err
		} else if got == 1 && round > 0 {
			return c.disconnect()
		}
		sleep(ctx, 5*backOff)
	}
}

func (c *conn) ackUpToMarker(ctx context.Context) (got int, err error) {
	marker := c.load.newStream()
	op := &history.Op{Sends: []history.Copy{{Queue: c.Queue, Key: marker}}}
	c.send(marker, "destination", c.Queue.Name, "priority", "0", "receipt", c.start(op))
	for seen := false; !seen; {
		if err := c.pump(); err != nil {
			return got, err
		} else if ctx.Err() != nil || c.load.now()-c.heard > patience {
			return got, errNoAnswer
		}
		if len(c.held) > 0 {
			seen = slices.ContainsFunc(c.held, func(d delivery) bool { return d.Key == marker })
			got += len(c.held)
			ackAll(nil, c, c.held)
			c.held = c.held[:0]
		}
	}
	return got, nil
}
