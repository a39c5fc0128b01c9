package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// checkOrder: an exclusive consumer gets each stream in order, and any consumer each group, returned
// messages included.
func (c *checker) checkOrder() {
	type reading struct {
		conn *Conn
		from Key // the first of the stream or the group
	}
	latest := map[reading]*Delivery{}
	for _, d := range c.Deliveries {
		r := reading{conn: d.Conn}
		switch q := d.Conn.Queue; {
		case q.Grouped:
			r.from = d.Group()
		case q.Ordered && !d.BackedOff:
			r.from = Key{Stream: d.Stream}
		default:
			continue
		}
		if before := latest[r]; before != nil && before.Seq > d.Seq {
			c.report(Reordered, "the first overtook the second", before.copy(), d.copy())
		}
		latest[r] = d
	}
}

// checkGroups: a group is with one consumer at a time. A consumer surely held a message from reading
// it until it sent an answer that was then confirmed.
func (c *checker) checkGroups() {
	var held []*Delivery
	for _, d := range c.Deliveries {
		if d.Conn.Queue.Grouped && d.Answer != nil && d.Answer.Outcome == Confirmed {
			held = append(held, d)
		}
	}
	slices.SortStableFunc(held, func(a, b *Delivery) int { return cmp.Compare(a.At, b.At) })
	longest := map[Copy]*Delivery{} // of each group so far, the one that is answered last
	for _, d := range held {
		group := Copy{d.Conn.Queue, d.Group()}
		other := longest[group]
		if other != nil && other.Conn != d.Conn && other.Answer.Began > d.At {
			c.report(GroupSplit, "two consumers held these at once", other.copy(), d.copy())
		}
		if other == nil || d.Answer.Began > other.Answer.Began {
			longest[group] = d
		}
	}
}

// checkSelected: a consumer gets only what its selector takes.
func (c *checker) checkSelected(of Copy, s *story) {
	if slices.ContainsFunc(s.deliveries, func(d *Delivery) bool { return d.Conn.Skips.Has(d.Key) }) {
		c.report(Unselected, fmt.Sprint("its consumer's selector leaves out lane ", of.Lane()), of)
	}
}

// checkDelay: a delayed message waits, also through a restart, as long as the clocks are right.
func (c *checker) checkDelay(of Copy, s *story) {
	const tolerance = 5 * time.Millisecond // the broker rounds its clock
	if of.Queue.Delay == 0 || len(s.sends) == 0 {
		return
	}
	wait := Span{s.sends[0].Began, s.deliveries[0].At}
	if waited := wait.To - wait.From; waited < of.Queue.Delay-tolerance && !c.skewed(wait) {
		c.report(Early, fmt.Sprintf("it came after %v, and had a delay of %v", waited, of.Queue.Delay), of)
	}
}
