package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Kind names a guarantee by how it is broken.
type Kind string

// The kinds of violation.
const (
	Lost        Kind = "lost"
	Invented    Kind = "invented"
	StoredTwice Kind = "stored twice"
	Resurrected Kind = "back after its ack"
	Torn        Kind = "torn transaction"
	Reordered   Kind = "out of order"
	WrongFlags  Kind = "wrong redelivery flags"
	Diverged    Kind = "diverging histories"
	Unselected  Kind = "not selected"
	GroupSplit  Kind = "split group"
	Early       Kind = "before its time"
	Premature   Kind = "format raised too soon"
)

// maxExamples bounds the violations of one kind that are described.
const maxExamples = 3

// Verdict is what Check found.
type Verdict struct {
	Violations map[Kind]int
	Examples   []string
	Traffic
}

// Traffic says how much a history has put to the test.
type Traffic struct {
	Messages     int // that were stored, each counted once however many queues kept it
	Deliveries   int
	Redeliveries int
	OverAMQP     int // deliveries
	Crossed      int // deliveries in another protocol than the message was sent in
}

// Add adds the counts of another history.
func (t *Traffic) Add(other Traffic) {
	t.Messages += other.Messages
	t.Deliveries += other.Deliveries
	t.Redeliveries += other.Redeliveries
	t.OverAMQP += other.OverAMQP
	t.Crossed += other.Crossed
}

// story is all that happened to one copy.
type story struct {
	sends []*Op
	// In the broker's order, which is not always that of arrival: a deposed node may still deliver
	// what its successor has settled.
	deliveries []*Delivery
}

type checker struct {
	*History
	verdict   Verdict
	stories   map[Copy]*story
	ends      map[uint64]EpochEnd
	consumers map[*Queue][]*Conn
}

// Check returns the violations in the history.
func (h *History) Check() Verdict {
	c := &checker{History: h, verdict: Verdict{Violations: map[Kind]int{}}}
	c.index()
	stored := keySet{}
	for of, s := range c.stories {
		c.checkKept(of, s)
		if len(s.deliveries) > 0 {
			c.checkSent(of, s)
			c.checkOnce(of, s)
			c.checkFlags(of, s)
			c.checkSelected(of, s)
			c.checkDelay(of, s)
			c.count(s, stored.add(of.Key))
		}
	}
	for _, op := range h.Ops {
		c.checkWhole(op)
		c.checkFormat(op)
	}
	c.checkOrder()
	c.checkGroups()
	c.checkIDs()
	c.checkPositions()
	return c.verdict
}

func (c *checker) count(s *story, isNew bool) {
	t := &c.verdict.Traffic
	if isNew {
		t.Messages++
	}
	t.Deliveries += len(s.deliveries)
	t.Redeliveries += len(s.deliveries) - 1
	for _, d := range s.deliveries {
		if d.Conn.AMQP {
			t.OverAMQP++
		}
		// Of a resend or a dead letter, the history does not say in which protocol it was stored.
		if len(s.sends) == 1 && len(s.sends[0].Settles) == 0 && s.sends[0].Conn.AMQP != d.Conn.AMQP {
			t.Crossed++
		}
	}
}

func (c *checker) index() {
	c.stories = make(map[Copy]*story, len(c.Deliveries))
	c.ends = map[uint64]EpochEnd{}
	c.consumers = map[*Queue][]*Conn{}
	for _, op := range c.Ops {
		for _, sent := range op.Sends {
			s := c.story(sent)
			s.sends = append(s.sends, op)
		}
	}
	for _, d := range c.Deliveries {
		s := c.story(d.copy())
		s.deliveries = append(s.deliveries, d)
	}
	for _, s := range c.stories {
		slices.SortFunc(s.deliveries, func(a, b *Delivery) int {
			return cmp.Or(cmp.Compare(a.Conn.Epoch, b.Conn.Epoch), cmp.Compare(a.Count, b.Count), cmp.Compare(a.At, b.At))
		})
		named := slices.IndexFunc(s.deliveries, (*Delivery).hasID)
		for i, d := range s.deliveries {
			d.last = i == len(s.deliveries)-1
			if named >= 0 && !d.hasID() {
				d.ID = s.deliveries[named].ID
			}
		}
	}
	for _, end := range c.EpochEnds {
		c.ends[end.Epoch] = end
	}
	for _, conn := range c.Conns {
		c.consumers[conn.Queue] = append(c.consumers[conn.Queue], conn)
	}
}

func (c *checker) story(of Copy) *story {
	s := c.stories[of]
	if s == nil {
		s = new(story)
		c.stories[of] = s
	}
	return s
}

func (c *checker) stored(of Copy) bool { return len(c.stories[of].deliveries) > 0 }

// report counts a violation, and tells the stories of the copies that show it.
func (c *checker) report(kind Kind, what string, copies ...Copy) {
	c.verdict.Violations[kind]++
	if c.verdict.Violations[kind] > maxExamples {
		return
	}
	lines := []string{string(kind) + ": " + what}
	for _, of := range copies {
		lines = append(lines, "  "+of.String())
		for _, op := range c.stories[of].sends {
			lines = append(lines, fmt.Sprint("    ", op), fmt.Sprint("      ", op.Conn))
		}
		for _, d := range c.stories[of].deliveries {
			lines = append(lines, fmt.Sprint("    ", d), fmt.Sprint("      ", d.Conn))
		}
	}
	c.verdict.Examples = append(c.verdict.Examples, strings.Join(lines, "\n"))
}

// checkKept: a confirmed message is delivered, and again until it is acked.
func (c *checker) checkKept(of Copy, s *story) {
	if len(s.deliveries) > 0 {
		if !s.deliveries[len(s.deliveries)-1].Settled {
			c.report(Lost, "its last delivery was not acked", of)
		}
	} else if slices.ContainsFunc(s.sends, func(op *Op) bool { return op.Outcome == Confirmed }) {
		c.report(Lost, "confirmed and never delivered", of)
	}
}

// checkSent: what is delivered was sent there, and by an op that took effect whole.
func (c *checker) checkSent(of Copy, s *story) {
	switch {
	case len(s.sends) == 0:
		c.report(Invented, "never sent to this queue", of)
	case slices.ContainsFunc(s.deliveries, func(d *Delivery) bool { return d.Damaged }):
		c.report(Invented, "the body is not the one sent", of)
	case !slices.ContainsFunc(s.sends, func(op *Op) bool { return op.Outcome != Aborted }):
		c.report(Torn, "its send was aborted or refused", of)
	case !slices.ContainsFunc(s.sends, func(op *Op) bool { return !slices.ContainsFunc(op.Settles, cameAgain) }):
		c.report(Torn, "an output was stored, and its input came again", of)
	}
}

func cameAgain(d *Delivery) bool { return !d.last }

// checkOnce: a message is stored once, and is gone once its ack is confirmed.
func (c *checker) checkOnce(of Copy, s *story) {
	for _, d := range s.deliveries {
		if d.ID != s.deliveries[0].ID {
			c.report(StoredTwice, "it has two message ids", of)
			return
		}
	}
	for _, d := range s.deliveries {
		if d.Settled && d.Answer.Outcome == Confirmed && !d.last {
			c.report(Resurrected, "delivered again although its ack had a receipt", of)
		}
	}
}

// checkWhole: a transaction takes effect whole, and so does a message that several queues keep.
func (c *checker) checkWhole(op *Op) {
	for i := 1; i < len(op.Sends); i++ {
		a, b := op.Sends[i-1], op.Sends[i]
		if (op.Atomic || a.Key == b.Key) && c.stored(a) != c.stored(b) {
			c.report(Torn, "one of these was stored without the other", a, b)
			return
		}
	}
	if !op.Atomic || len(op.Sends) == 0 || c.stored(op.Sends[0]) {
		return
	}
	if i := slices.IndexFunc(op.Settles, func(d *Delivery) bool { return d.last }); i >= 0 {
		c.report(Torn, "an input was settled without its output", op.Settles[i].copy(), op.Sends[0])
	}
}

// checkFormat: no AMQP message is stored while a member runs the first release, which cannot read it.
func (c *checker) checkFormat(op *Op) {
	sendsAMQP := op.Conn.AMQP && len(op.Sends) > 0 && len(op.Settles) == 0
	if sendsAMQP && op.Outcome == Confirmed && op.Ended < c.Upgraded {
		c.report(Premature, "an AMQP message was confirmed before every member was upgraded", op.Sends[0])
	}
}
