package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/testing/torture/history"
)

const (
	// pollTime is the longest that a read blocks.
	pollTime = 100 * time.Millisecond
	prefetch = 5000
)

var (
	errNoAnswer  = errors.New("no answer in time")
	errDuplicate = errors.New("the transaction had committed before")
)

// conn is a connection that records all that it asks and is told.
type conn struct {
	*history.Conn
	load     *load
	socket   socket
	speaker  speaker
	patience time.Duration // with a broker that owes an answer, while faults are in force
	heard    time.Duration
	pending  []*history.Op // that await their receipts
	held     []delivery    // that await an answer
}

// socket gathers frames until Flush, and reads once at Fill.
type socket interface {
	net.Conn
	Flush() error
	Fill() error
}

// speaker is the part of a conn that differs between STOMP and AMQP.
type speaker interface {
	// subscribe asks for the messages of the conn's Queue.
	subscribe(op *history.Op, cumulative bool) error
	// begin must come before a request that commits or rolls back.
	begin() error
	write(op *history.Op, r request)
	// read handles the frames that Fill has brought.
	read() error
	// leave ends the connection in order, and returns nil once the broker has confirmed that.
	leave() error
}

type delivery struct {
	*history.Delivery
	token string      // by which STOMP names it
	id    wire.Serial // and AMQP
}

// request is the work of one op.
type request struct {
	sends   []message
	answers []answer
	ending  ending
}

// ending says whether a request is a transaction, and how that ends.
type ending int

const (
	noTransaction ending = iota
	commit
	rollBack
)

type answer struct {
	delivery
	verdict verdict
}

type verdict int

const (
	ack     verdict = iota
	nack            // it returns, and that counts
	release         // it returns with no count, which only AMQP can ask
	reject          // it becomes a dead letter
)

func (l *load) dial(ctx context.Context, n *node, amqp bool, patience time.Duration) (*conn, error) {
	c := &conn{
		Conn: &history.Conn{Node: n.name, AMQP: amqp, Opened: l.now(), Ending: history.Abandoned},
		load: l, patience: patience, heard: l.now(),
	}
	connect := c.connectSTOMP
	if amqp {
		connect = c.connectAMQP
	}
	if err := connect(ctx, n.listen); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *conn) close() {
	c.socket.Close()
	c.Ended = c.load.now()
	c.load.closed(c)
}

// subscribe takes the lanes of a queue that skips does not name.
func (c *conn) subscribe(q *history.Queue, skips history.Lanes, cumulative bool) error {
	c.Queue = q
	c.Skips = skips | q.Skips
	return c.speaker.subscribe(c.start(new(history.Op)), cumulative)
}

// ask records a request and adds its frames. It returns the op that the broker will confirm.
func (c *conn) ask(r request) *history.Op {
	op := &history.Op{Atomic: r.ending != noTransaction}
	for _, m := range r.sends {
		for _, q := range m.queues {
			if !q.Skips.Has(m.Key) {
				op.Sends = append(op.Sends, history.Copy{Queue: q, Key: m.Key})
			}
		}
	}
	if r.ending == rollBack {
		c.record(op, history.Aborted)
		op = new(history.Op)
	}
	for _, a := range r.answers {
		switch {
		case r.ending == rollBack, a.verdict == nack:
			op.Return(a.Delivery)
		case a.verdict == release:
			op.Release(a.Delivery)
		case a.verdict == reject:
			op.Atomic = true
			op.Sends = append(op.Sends, history.Copy{Queue: dead, Key: a.Key})
			op.Settle(a.Delivery)
		default:
			op.Settle(a.Delivery)
		}
	}
	c.speaker.write(c.start(op), r)
	return op
}

func (c *conn) record(op *history.Op, outcome history.Outcome) {
	op.Conn = c.Conn
	op.Began = c.load.now()
	op.Outcome = outcome
	c.load.amend(func(h *history.History) { h.Ops = append(h.Ops, op) })
}

// start records an op that awaits an answer.
func (c *conn) start(op *history.Op) *history.Op {
	c.record(op, history.Unknown)
	if len(c.pending) == 0 {
		c.heard = op.Began
	}
	c.pending = append(c.pending, op)
	return op
}

// finish records the broker's answer to an op.
func (c *conn) finish(op *history.Op, outcome history.Outcome, duplicate bool, position uint64) {
	c.pending = slices.DeleteFunc(c.pending, func(other *history.Op) bool { return other == op })
	c.load.amend(func(*history.History) {
		op.Outcome = outcome
		op.Ended = c.heard
		op.Duplicate = duplicate
		op.Position = position
	})
}

// await returns once every op has had its answer.
func (c *conn) await() error { return c.pumpUntil(func() bool { return len(c.pending) == 0 }) }

func (c *conn) pumpUntil(done func() bool) (err error) {
	for err == nil && !done() {
		err = c.pump()
	}
	return err
}

func (c *conn) disconnect() error {
	err := c.speaker.leave()
	switch {
	case err == nil:
		c.Ending = history.Disconnected
	case c.Leaving: // even if it was dropped, the broker may have read the request
		c.Ending = history.Abandoned
	}
	return err
}

// limit is how long to wait for the broker. Giving up on one that is only busy would make it busier.
func (c *conn) limit() time.Duration {
	if c.load.troubled.Load() {
		return c.patience
	}
	return patience
}

// pump writes what has gathered, and reads once.
func (c *conn) pump() error {
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.limit()))
	if err := c.socket.Flush(); errors.Is(err, os.ErrDeadlineExceeded) {
		return err // after any other failure there may be receipts left to read
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(pollTime))
	err := c.socket.Fill()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		if len(c.pending) > 0 && c.load.now()-c.heard > c.limit() {
			return errNoAnswer
		}
		return nil
	case errors.Is(err, net.ErrClosed):
		return err
	case err != nil:
		c.Ending = history.Dropped
		return err
	}
	c.heard = c.load.now()
	had := len(c.held)
	err = c.speaker.read()
	c.load.amend(func(h *history.History) {
		for _, d := range c.held[had:] {
			h.Deliveries = append(h.Deliveries, d.Delivery)
		}
	})
	return err
}

// hold takes a delivery that has what the broker said of it. The token tells the connection's epoch.
func (c *conn) hold(d delivery, token, body []byte) error {
	epoch, _ := leadingNumbers(token)
	if c.Queue == nil || len(body) < keyBytes || epoch == 0 || c.Epoch != 0 && c.Epoch != epoch {
		return c.complain("a message that it cannot have: token %q, body %.40q", token, body)
	}
	c.Epoch = epoch
	d.Conn = c.Conn
	d.At = c.heard
	d.Key, d.Damaged = readBody(body)
	c.held = append(c.held, d)
	return nil
}

// complain fails the trial.
func (c *conn) complain(format string, args ...any) error {
	err := fmt.Errorf("connection %d to %s got %s", c.Number, c.Node, fmt.Sprintf(format, args...))
	c.load.fail(err)
	return err
}
