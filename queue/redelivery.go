package queue

import (
	"github.com/stompd/stompd/internal/headers"
	"github.com/stompd/stompd/queue/internal/record"
)

// verdict is how a delivery ends.
type verdict uint8

const (
	verdictSettle verdict = iota
	verdictUnsent         // return it as if it had not been delivered
	verdictReturn         // return it, counting the delivery
	verdictLost           // and counting a failure
	verdictFail           // and backing off
	verdictReject         // dead-letter it
)

// The headers that a message gains when the broker moves it.
const (
	headerOriginalDestination  = "original-destination"
	headerOriginalSubscription = "original-subscription"
	headerDeadLetterReason     = "dead-letter-reason"
)

// conclude ends a delivery that is not reserved.
func (c *core) conclude(k *consumer, d *delivery, v verdict) {
	s, q := d.slot, k.queue
	defer s.run.drop()
	k.window.remove(s.Size)
	if v == verdictSettle {
		c.noteSettled(k, d)
	}
	k.outstanding.remove(d)
	if s.group != nil {
		c.leaveGroup(s)
	}
	c.markDirty(q)
	switch v {
	case verdictSettle:
		q.counters.Settled++
		c.settle(s)
	case verdictUnsent:
		if q.settings.CountBeforeDelivery {
			c.recordCounts(s, s.Counts)
		}
		c.putBack(s)
	default:
		k.returns.add(d.number)
		c.giveBack(s, v)
	}
}

func (c *core) giveBack(s *slot, v verdict) {
	settings := &s.run.queue.settings
	s.Deliveries++
	if v >= verdictLost {
		s.Failures++
		if reason := settings.deadLetterReason(v, s.Failures); reason != "" && c.deadLetter(s, reason) {
			return
		}
	}
	// One lost connection says little of a message, and is not worth giving up its place for.
	backsOff := v >= verdictFail || v == verdictLost && s.Failures > 1
	if delay := settings.backOff(s.Failures); backsOff && delay > 0 {
		s.NotBefore = c.now + delay
	}
	c.recordCounts(s, s.Counts)
	c.putBack(s)
}

// deadLetterReason says why a message that has just failed is a dead letter, or nothing if it is not.
func (s *Settings) deadLetterReason(v verdict, failures uint32) string {
	switch {
	case v == verdictReject:
		return "rejected"
	case s.MaxDeliveryAttempts == 0 || int(failures) < s.MaxDeliveryAttempts:
		return ""
	case v == verdictLost:
		return "consumer-lost"
	}
	return "max-delivery-attempts"
}

// backOff returns the wait after a number of failures, in ms.
func (s *Settings) backOff(failures uint32) int64 {
	delay := s.RedeliveryDelay.Milliseconds()
	limit := max(delay, s.MaxRedeliveryDelay.Milliseconds())
	for ; failures > 1 && delay > 0 && delay < limit; failures-- {
		delay *= 2
	}
	return min(delay, limit)
}

// awaitRedelivery sets a message aside until its back-off is over. Its group waits with it.
func (c *core) awaitRedelivery(s *slot) {
	var g *group
	if s.Grouped {
		if g = c.groupOf(s); g == nil {
			return
		}
		g.backingOff++
	}
	s.become(slotAside)
	s.run.hold()
	// The time may have been stored by a node whose clock was ahead.
	s.NotBefore = min(s.NotBefore, c.now+s.run.queue.settings.backOff(s.Failures))
	c.after(s.NotBefore, func() {
		c.bringBack(s)
		if g != nil {
			g.backingOff--
			c.reviewGroup(s.run.queue, g)
		}
		s.run.drop()
	})
}

// bringBack puts back a message that was set aside, unless it has been removed meanwhile.
func (c *core) bringBack(s *slot) {
	if s.state == slotAside {
		c.putBack(s)
	}
}

// maxDeadLetterBytes bounds the copies made by what cannot wait for the disk half-way: the end of
// a transaction or of a connection. While more than this waits to be committed, a message is
// returned instead, with its failure counted. It moves when it is next rejected, or next fails at
// or past max-delivery-attempts.
const maxDeadLetterBytes = 128 << 20

// deadLetter moves a message to the dead-letter queue, unless there is none or it is there already.
func (c *core) deadLetter(s *slot, reason string) bool {
	q := s.run.queue
	to := Address{Queue, q.settings.DeadLetterQueue}
	if to.Name == "" || to == q.address || q.declared.Doomed || c.out.Size() > maxDeadLetterBytes {
		return false
	}
	var m record.Message
	if !c.read(s, &m) || m.DeadLettered {
		return false
	}
	m.DeadLettered = true
	q.counters.DeadLettered++
	c.divert(s, &m, to, reason)
	return true
}

// divert moves a message to a queue, saying where it came from and why. Both halves share an
// entry, and no limit or duplicate id refuses it.
func (c *core) divert(s *slot, m *record.Message, to Address, reason string) {
	from := s.run.queue.address
	block := headers.Block(m.Headers).Without(headerOriginalDestination, headerOriginalSubscription, headerDeadLetterReason)
	if s.Expires != 0 {
		// It no longer expires, and must not again when a client sends it on.
		block = block.Without("expires", "expiration")
	}
	if from.Kind == Durable {
		block = block.Append(headerOriginalSubscription, from.Name)
	}
	if len(m.Topic) > 0 {
		from = Address{Topic, string(m.Topic)}
	}
	m.Headers = block.Append(headerOriginalDestination, from.String()).Append(headerDeadLetterReason, reason)
	m.Topic = nil
	q := c.queues[to]
	if q == nil {
		q = c.makeDestination(to)
	}
	c.position++
	c.put(&routed{message: *m, number: c.position, targets: []*queue{q}})
	c.settle(s)
}
