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
)

// maxExamples bounds the violations of one kind that are described.
const maxExamples = 3

// Verdict is what Check found.
type Verdict struct {
	Violations map[Kind]int
	Examples   []string
	Messages   int // that were stored, each counted once however many queues kept it
	// Redeliveries counts the deliveries after the first; Exact, those of them for which the
	// history allows one delivery-count only.
	Redeliveries, Exact int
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
	Verdict
	stories   map[Copy]*story
	ends      map[uint64]EpochEnd
	consumers map[*Queue][]*Conn
}

// Check returns the violations in the history.
func (h *History) Check() Verdict {
	c := &checker{History: h, Verdict: Verdict{Violations: map[Kind]int{}}}
	c.index()
	for of, s := range c.stories {
		c.checkKept(of, s)
		if len(s.deliveries) > 0 {
			c.checkSent(of, s)
			c.checkOnce(of, s)
			c.checkFlags(of, s)
		}
	}
	for _, op := range h.Ops {
		c.checkWhole(op)
	}
	c.checkOrder()
	c.checkIDs()
	c.checkPositions()
	return c.Verdict
}

func (c *checker) index() {
	c.stories, c.ends, c.consumers = make(map[Copy]*story, len(c.Deliveries)), map[uint64]EpochEnd{}, map[*Queue][]*Conn{}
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
		for i, d := range s.deliveries {
			d.last = i == len(s.deliveries)-1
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
	if c.Violations[kind]++; c.Violations[kind] > maxExamples {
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
	c.Examples = append(c.Examples, strings.Join(lines, "\n"))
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
		c.report(Torn, "sent by a transaction that was aborted", of)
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

// checkOrder: a consumer gets each stream in order, returned messages included.
func (c *checker) checkOrder() {
	type reading struct {
		conn   *Conn
		stream uint32
	}
	latest := map[reading]*Delivery{}
	for _, d := range c.Deliveries {
		if !d.Conn.Queue.Ordered {
			continue
		}
		r := reading{d.Conn, d.Stream}
		if before := latest[r]; before != nil && before.Seq > d.Seq {
			c.report(Reordered, "the first overtook the second", before.copy(), d.copy())
		}
		latest[r] = d
	}
}
