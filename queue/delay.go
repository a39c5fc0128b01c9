package queue

import (
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// A delayed message rests in its destination's queue, under the time at which it is due as its
// rank, where no view reads. Then it is sent on like a new message, and keeps its id.

// watchDue makes sure that the messages due from a time on are sent on when it comes.
func (c *core) watchDue(q *queue, at int64) {
	if q.declared.Doomed || q.dueAlarm.isSet() && q.dueAlarm.at <= at {
		return
	}
	q.dueAlarm.fire = func() {
		end := q.rankKey(uint64(c.now) + 1)
		c.scans = append(c.scans, &scan{q, q.rankKey(uint64(at)), end, c.sendOn, func() {
			if next, _ := c.readRuns(end, q.endKey()); len(next) > 0 {
				c.watchDue(q, int64(next[0].Key.Rank))
			}
		}})
	}
	c.alarms.set(&q.dueAlarm, at)
}

// sendOn reports false if a plain subscriber has no room for the message yet.
func (c *core) sendOn(s *slot) bool {
	q := s.run.queue
	r := routed{traits: s.Traits}
	switch {
	case q.declared.Doomed:
		return true
	case s.expired(c.now):
		c.expire(s)
		return true
	case !c.read(s, &r.message):
		return false
	}
	defer c.clearPlans()
	c.route(q, &r)
	if slices.ContainsFunc(r.targets, func(to *queue) bool { return to.volatile && c.subscriberFull(to) }) {
		return false
	}
	if q.address.Kind != Topic {
		q.counters.sent-- // put counts it again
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
