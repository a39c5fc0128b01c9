package history

import (
	"cmp"
	"fmt"
	"slices"
)

// checkIDs: all stored messages fit in one journal, with a position each and the epochs in order.
func (c *checker) checkIDs() {
	all := slices.DeleteFunc(slices.Clone(c.Deliveries), func(d *Delivery) bool { return !d.hasID() })
	slices.SortFunc(all, func(a, b *Delivery) int { return cmp.Compare(a.ID.Number, b.ID.Number) })
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		switch {
		case a.ID.Number == b.ID.Number && (a.ID != b.ID || a.Key != b.Key):
			c.report(Diverged, "two messages have one journal position", a.copy(), b.copy())
		case a.ID.Epoch > b.ID.Epoch:
			c.report(Diverged, "an epoch stored a message after its successor had", a.copy(), b.copy())
		}
	}
}

// checkPositions: a confirmed write lies beyond all that any node had confirmed before it was sent.
func (c *checker) checkPositions() {
	var writes []*Op
	for _, op := range c.Ops {
		if op.Outcome == Confirmed && !op.Duplicate && !op.Conn.AMQP && len(op.Sends) > 0 {
			writes = append(writes, op)
		}
	}
	ended := slices.Clone(writes)
	slices.SortFunc(writes, func(a, b *Op) int { return cmp.Compare(a.Began, b.Began) })
	slices.SortFunc(ended, func(a, b *Op) int { return cmp.Compare(a.Ended, b.Ended) })
	var furthest *Op
	for _, op := range writes {
		for ; len(ended) > 0 && ended[0].Ended < op.Began; ended = ended[1:] {
			if furthest == nil || ended[0].Position > furthest.Position {
				furthest = ended[0]
			}
		}
		if furthest != nil && op.Position <= furthest.Position {
			c.report(Diverged, fmt.Sprintf("%s confirmed a write at position %d after %s had confirmed %d",
				op.Conn.Node, op.Position, furthest.Conn.Node, furthest.Position), furthest.Sends[0], op.Sends[0])
		}
	}
}
