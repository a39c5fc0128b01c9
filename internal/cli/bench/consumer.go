package bench

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/stompd/stompd/protocol"
)

// consumer acks each message singly, and enters it in the ledger.
type consumer struct {
	*run
	conn    *conn
	copy    uint64 // which copy of each message is this consumer's
	numbers []uint64
	latency histogram
	// What it waits for: receipts, and the markers that a sweep sends.
	receiptsDue, markersDue int
}

func (c *consumer) subscribe(queue string) {
	window := strconv.Itoa(prefetch)
	id := strconv.Itoa(c.receiptsDue)
	c.conn.Begin(protocol.Subscribe, "destination", queue, "id", id, "receipt", id, "ack", "client-individual",
		"prefetch-count", window, "activemq.prefetchSize", window)
	c.conn.Add(c.conn.extra...)
	c.conn.End(nil)
	c.receiptsDue++
}

// awaitAnswers sends what is buffered, and consumes until nothing is due.
func (c *consumer) awaitAnswers() error {
	err := c.conn.flush()
	for err == nil && c.receiptsDue+c.markersDue > 0 {
		err = c.step()
	}
	return err
}

// consume goes on until stop is called, and then confirms its acks.
func (c *consumer) consume() error {
	for {
		err := c.step()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err != nil {
			return err
		}
	}
	if err := c.conn.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	return c.conn.disconnect()
}

func (c *consumer) stop() {
	_ = c.conn.SetReadDeadline(time.Unix(1, 0)) // a closed connection has stopped it already
}

// step handles the frames of one read.
func (c *consumer) step() error {
	if err := c.conn.Fill(); err != nil {
		return err
	}
	now := c.now()
	issued := c.ledger.issued.Load()
	c.numbers = c.numbers[:0]
	for {
		f, err := c.conn.Next()
		switch {
		case err != nil:
			return err
		case f == nil:
			c.ledger.arrived(c.numbers)
			return c.conn.flush()
		case f.Command == protocol.Receipt:
			c.receiptsDue--
		case f.Command == protocol.Message:
			if err := c.take(f, now, issued); err != nil {
				return err
			}
		}
	}
}

func (c *consumer) take(f *protocol.Frame, now time.Duration, issued uint64) error {
	number, sent, ok := c.bodies.parse(f.Body)
	switch {
	case ok && number < issued:
		c.numbers = append(c.numbers, number*c.load.copies()+c.copy)
		c.latency.add(now - sent)
	case string(f.Body) == c.marker:
		c.markersDue--
	default: // not acked, since it may be somebody's
		queue, _ := f.Get("destination")
		return fmt.Errorf("%q holds a message that is damaged or not of this run: use an empty queue, "+
			"or to drain one, the --count and --size that filled it", queue)
	}
	c.conn.Settle(protocol.Ack, f)
	return nil
}

// sweep sends a marker through each queue. Whatever comes out ahead of it was left behind by the
// consumers: a second copy, or a message whose ack the broker forgot.
func (c *consumer) sweep(queues []string) error {
	for _, queue := range queues {
		c.subscribe(queue)
		c.conn.Begin(protocol.Send, "destination", queue, "persistent", "true")
		c.conn.Add(c.conn.extra...)
		c.conn.End([]byte(c.marker))
		c.markersDue++
	}
	if err := c.awaitAnswers(); err != nil {
		return err
	}
	return c.conn.disconnect()
}
