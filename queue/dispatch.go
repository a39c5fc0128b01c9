package queue

import "github.com/stompd/stompd/queue/internal/record"

// maxAside bounds the messages of a queue that wait in memory for a time or for their group.
// At the bound, consumers wait for those instead of looking further.
const maxAside = 50_000

// dispatch gives a queue's messages to its consumers, which take turns, until none can take more.
func (c *core) dispatch(q *queue) {
	c.budget--
	turns := c.scratch.turns[:0]
	for i, first, n := 0, q.turn, len(q.consumers); i < n; i++ {
		if at := (first + i) % n; c.serve(q.consumers[at]) {
			turns, q.turn = append(turns, at), at+1
		} else if q.nothingLeft() {
			turns = turns[:0]
			break
		}
	}
	for len(turns) > 0 {
		again := turns[:0]
		for _, at := range turns {
			if c.serve(q.consumers[at]) {
				again, q.turn = append(again, at), at+1
			}
		}
		turns = again
	}
	c.scratch.turns = turns
	c.relieve(q)
}

// nothingLeft spares asking each of many idle consumers in turn.
func (q *queue) nothingLeft() bool {
	return len(q.views) == 1 && q.views[0].users == len(q.consumers) && q.views[0].exhausted() && q.aside == 0
}

// serve gives a consumer one message, if it can.
func (c *core) serve(k *consumer) bool {
	q := k.queue
	if k.sub.Browse {
		return c.browse(k)
	}
	if !k.hasWindow() || q.declared.Paused || q.exclusive != nil && q.exclusive != k || c.crowded(k) {
		return false
	}
	for q.aside < maxAside || len(k.assigned) > 0 {
		s := c.peek(k.view)
		if mine := k.assigned.first(); mine != nil && c.budget > 0 && (s == nil || mine.before(s)) {
			if !c.fits(k, mine) {
				return false
			}
			c.unassign(mine)
			k.assigned.dropFirst()
			continue
		}
		if s == nil || !c.fits(k, s) {
			return false
		}
		if !s.Grouped || c.claim(k, s) {
			return c.deliver(k, s)
		}
	}
	return false
}

func (c *core) deliver(k *consumer, s *slot) bool {
	message := c.load(s)
	if message == nil {
		return false
	}
	q := k.queue
	message = c.share(&k.client.outbox, s, message)
	s.become(slotOut)
	s.run.hold()
	k.lastNumber++
	d := delivery{number: k.lastNumber, slot: s, at: c.now, source: sourceOf(q, message)}
	d.id.epoch, d.id.number = record.MessageID(message)
	k.outstanding.add(d)
	k.window.add(s.Size)
	c.watchAcks(k)

	n := notice{kind: EventDelivery, consumer: k, number: d.number, message: message, count: s.Deliveries + 1}
	if q.settings.CountBeforeDelivery {
		c.recordCounts(s, record.Counts{Deliveries: n.count, Failures: s.Failures})
	}
	// A consumer must not see a count, or a published message, that a crash could undo.
	if q.settings.CountBeforeDelivery || n.count > 1 || q.volatile {
		n.gate = c.barrier()
	}
	if n.count > 1 {
		q.counters.Redelivered++
	}
	c.post(k.client, n)
	return true
}
