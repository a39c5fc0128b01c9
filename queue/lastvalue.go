package queue

import "github.com/stompd/stompd/queue/internal/record"

// The ledger knows the newest message for each last-value key, so the keys take no memory. An
// older message is dropped when the newer is durable or, if a consumer has it then, on its return.

func (c *core) superseded(s *slot) bool {
	if s.LastValue == (record.Digest{}) {
		return false
	}
	c.budget -= costIndexRead / 8
	last, err := c.disk.IsLastValue(s.ref(), s.LastValue)
	return c.ok(err) && !last
}

func (c *core) dropSuperseded(ref record.Ref) {
	if q := c.queuesByID[ref.Queue]; q != nil {
		c.visitSlot(q, ref, func(s *slot) {
			if s.waiting() {
				c.discard(s)
			}
		})
	}
}
