// Package history records what the clients of a broker were told, and checks that against the
// broker's guarantees.
package history

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"
)

// History is one run. It must end with every queue drained. Times count from its start.
type History struct {
	Conns      []*Conn
	Ops        []*Op
	Deliveries []*Delivery // those of one connection in the order read
	EpochEnds  []EpochEnd
	Skews      []Span // in which some node's wall clock may be wrong
	// Upgraded is when the last member stopped running the first release. It is 0 if none ever did.
	Upgraded time.Duration
	// CountBeforeDelivery is the broker's persist-delivery-count-before-delivery.
	CountBeforeDelivery bool
}

// Queue is a queue or a durable subscription.
type Queue struct {
	Name string
	// Ordered says that its consumers are exclusive and never NACK, so nothing may overtake.
	Ordered bool
	// Grouped says that its messages have the group of their Key, and that its consumers never NACK.
	Grouped bool
	Delay   time.Duration // with which each message but the drain's markers is sent
	Skips   Lanes         // that a durable subscription's selector leaves out
	Unread  Lanes         // that no consumer takes before the drain
}

// Span is a stretch of the run.
type Span struct{ From, To time.Duration }

// skewed reports whether a wall clock may have been wrong at any time in a span.
func (h *History) skewed(s Span) bool {
	return slices.ContainsFunc(h.Skews, func(skew Span) bool { return skew.From <= s.To && s.From <= skew.To })
}

// Copy is a message in one queue.
type Copy struct {
	Queue *Queue
	Key
}

func (c Copy) String() string { return fmt.Sprintf("%d/%d in %s", c.Stream, c.Seq, c.Queue.Name) }

// Ending is how a connection ended.
type Ending string

// The endings.
const (
	Abandoned    Ending = "abandoned"    // the client hung up, or asked to
	Dropped      Ending = "dropped"      // the other end did
	Disconnected Ending = "disconnected" // DISCONNECT had its receipt, or AMQP's close its answer
)

// Conn is one connection.
type Conn struct {
	Number        int
	Node          string
	AMQP          bool
	Queue         *Queue // that it subscribed to, if any
	Skips         Lanes  // that its selector leaves out
	Leaving       bool   // it has asked for an orderly end
	Epoch         uint64 // of its deliveries; 0 if it had none
	Opened, Ended time.Duration
	Ending        Ending
}

func (c *Conn) String() string {
	return fmt.Sprintf("connection %d to %s, amqp=%t, epoch %d, from %v until %s at %v, leaving=%t",
		c.Number, c.Node, c.AMQP, c.Epoch, c.Opened, c.Ending, c.Ended, c.Leaving)
}

// Outcome is what a client knows of an Op.
type Outcome string

// The outcomes.
const (
	Unknown   Outcome = "unknown"
	Confirmed Outcome = "confirmed"
	Aborted   Outcome = "aborted" // or refused
)

// Op is the frames that one receipt answers for. Over AMQP it is confirmed once all of them are.
type Op struct {
	Conn         *Conn
	Began, Ended time.Duration
	Outcome      Outcome
	Atomic       bool   // a transaction, or a move to the dead-letter queue
	Duplicate    bool   // confirmed as having been done before
	Position     uint64 // of the journal, on the receipt; AMQP does not tell it
	Sends        []Copy // the copies of one message are adjacent
	Settles      []*Delivery
	Returns      []*Delivery
}

func (o *Op) String() string {
	text := fmt.Sprintf("op on connection %d from %v to %v, %s, atomic=%t duplicate=%t position=%d: settles %d, returns %d, sends %d",
		o.Conn.Number, o.Began, o.Ended, o.Outcome, o.Atomic, o.Duplicate, o.Position, len(o.Settles), len(o.Returns), len(o.Sends))
	if len(o.Sends) > 0 {
		text += fmt.Sprintf(" (%v to %v)", o.Sends[0], o.Sends[len(o.Sends)-1])
	}
	return text
}

// MessageID is the broker's name for a message: the epoch that stored it, and its journal position.
// It is zero where a consumer is not told it, which is when both ends speak AMQP.
type MessageID struct{ Epoch, Number uint64 }

// Delivery is one MESSAGE, or one transfer.
type Delivery struct {
	Conn *Conn
	Key
	ID            MessageID
	At            time.Duration
	Count         uint32
	Redelivered   bool
	AfterFailover bool
	BackedOff     bool // it has failed more than once, so later messages may have passed it
	Damaged       bool // its body is not the one of its Key
	// Answer is the Op that settles or returns it, if one was sent.
	Answer   *Op
	Settled  bool // by Answer, if that took effect
	Released bool // Answer returns it with no count

	last bool // of its copy; set by Check
}

func (d *Delivery) hasID() bool { return d.ID != MessageID{} }

func (d *Delivery) copy() Copy { return Copy{d.Conn.Queue, d.Key} }

func (d *Delivery) String() string {
	text := fmt.Sprintf("%v delivered at %v on connection %d in epoch %d: id=%v count=%d redelivered=%t after-failover=%t",
		d.copy(), d.At, d.Conn.Number, d.Conn.Epoch, d.ID, d.Count, d.Redelivered, d.AfterFailover)
	switch {
	case d.Answer == nil:
		return text
	case d.Settled:
		return text + ", settled (" + string(d.Answer.Outcome) + ")"
	case d.Released:
		return text + ", released (" + string(d.Answer.Outcome) + ")"
	}
	return text + ", returned (" + string(d.Answer.Outcome) + ")"
}

// Settle adds a delivery to those that the op settles.
func (o *Op) Settle(d *Delivery) {
	o.Settles = append(o.Settles, d)
	d.Answer = o
	d.Settled = true
}

// Return adds a delivery to those that the op gives back.
func (o *Op) Return(d *Delivery) {
	o.Returns = append(o.Returns, d)
	d.Answer = o
}

// Release is Return for AMQP's outcome released, which counts no delivery.
func (o *Op) Release(d *Delivery) {
	o.Return(d)
	d.Released = true
}

// EpochEnd is an end of which the harness is sure: kill -9, or else an orderly stop or handover.
type EpochEnd struct {
	Node  string
	Epoch uint64
	At    time.Duration // no later than the end
	Crash bool
}

// Write prints the history, a line for each event.
func (h *History) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	writeLines(out, h.EpochEnds)
	writeLines(out, h.Skews)
	writeLines(out, h.Conns)
	writeLines(out, h.Ops)
	writeLines(out, h.Deliveries)
	return out.Flush()
}

func writeLines[T any](out io.Writer, events []T) {
	for _, event := range events {
		fmt.Fprintf(out, "%+v\n", event)
	}
}
