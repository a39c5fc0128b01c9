package queue

import (
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// A delayed message rests in its destination's queue, under the time at which it is due as its
// rank, where no view reads. Then it is sent on like a new message, and keeps its id.

// watchDue makes sure that the messages due from a time on are sent on when it comes.
func (c *core) watchDue(q *queue, at int64) {
	q.dueFrom = min(q.dueFrom, at)
	if q.declared.Doomed || q.sendingOn {
		return
	}
	if q.dueAlarm.fire == nil {
		q.dueAlarm.fire = func() { c.sendDue(q) }
	}
	c.wallAlarms.setBy(&q.dueAlarm, q.dueFrom)
}

// sendDue starts a scan. A queue has one at a time, so messages go on in the order that they fell due.
func (c *core) sendDue(q *queue) {
	from, end := q.rankKey(uint64(q.dueFrom)), q.rankKey(uint64(c.wall())+1)
	q.dueFrom, q.sendingOn = never, true
	c.scans = append(c.scans, &scan{queue: q, from: from, to: end, visit: c.sendOn, done: func() {
		next := int64(never)
		if runs, _ := c.readRuns(end, q.endKey()); len(runs) > 0 {
			next = int64(runs[0].Key.Rank)
		}
		q.sendingOn = false
		c.watchDue(q, next)
	}})
}

// sendOn reports false if a plain subscriber has no room for the message yet.
func (c *core) sendOn(s *slot) bool {
	q := s.run.queue
	r := routed{traits: s.Traits}
	switch {
	case q.declared.Doomed:
		return true
	case s.expired(c.wall()):
		c.expire(s)
		return true
	case !c.read(s, &r.message):
		return false
	}
	defer c.clearPlans()
	c.route(q, &r)
	if slices.ContainsFunc(r.targets, func(to *queue) bool {
		return to.volatile && (c.subscriberFull(to) || c.topicsFull(to, int(s.Size)))
	}) {
		return false
	}
	if q.address.Kind != Topic {
		q.counters.Sent-- // put counts it again
	}
	c.position++
	r.number = c.position
	c.put(&r)
	c.settle(s)
	return true
}

// delayed returns how many of a queue's stored messages are not yet due.
func (q *queue) delayed() int64 {
	n := q.stored.messages
	for rank := range record.Priorities {
		n -= q.lanes[rank].messages
	}
	return n
}
