package queue

import (
	"fmt"
	"slices"
)

// checkRoom says whether planned sends may be stored now, must wait, or are refused.
func (c *core) checkRoom(cl *client, plans []plan) outcome {
	var full *queue
	stores, behind := false, false
	for i := range plans {
		p := &plans[i]
		stores = stores || p.ring != nil
		for _, q := range p.targets {
			stores = stores || !q.volatile
			switch {
			case q.volatile && c.subscriberFull(q):
				behind = true
				q.await(cl)
			case q.volatile && c.topicsFull(q, p.message.Size()):
				behind = true
				q.await(cl)
				c.publishers = addWaiter(c.publishers, cl)
			case !q.volatile && q.limited() && !q.trims():
				q.claimed.add(uint32(p.message.Size()))
				if full == nil && q.exceeds(q.waiting(q.pending, q.claimed)) {
					full = q
				}
			}
		}
	}
	hopeless := full != nil && full.exceeds(full.claimed)
	for _, q := range c.scratch.targets {
		q.claimed = tally{}
	}
	switch {
	case stores && c.cfg.DiskFull != nil && c.cfg.DiskFull():
		return outcome{err: diskFull()}
	case full == nil:
		return outcome{wait: behind}
	case hopeless || full.settings.WhenFull == FullRefuse:
		return outcome{err: full.fullError()}
	}
	full.await(cl)
	return c.waitOrFail(cl, full.fullError)
}

func diskFull() *Error {
	return refusal(codeDiskFull, "Consume messages or free disk space, then send again.",
		"the broker's free disk space is under min-free-disk")
}

func (q *queue) await(cl *client) { q.waiters = addWaiter(q.waiters, cl) }

func addWaiter(waiters []*client, cl *client) []*client {
	if slices.Contains(waiters, cl) {
		return waiters
	}
	return append(slices.DeleteFunc(waiters, func(other *client) bool { return other.closed }), cl)
}

func (q *queue) limited() bool { return q.settings.MaxLength > 0 || q.settings.MaxBytes > 0 }

func (q *queue) trims() bool {
	return q.settings.WhenFull == FullDropOldest && q.limited() && !q.volatile && q.address.Kind != Topic
}

// waiting returns what counts towards a queue's limits: not the messages that consumers hold.
func (q *queue) waiting(more ...tally) tally {
	sum := tally{q.stored.messages - q.out.messages, q.stored.bytes - q.out.bytes}
	for _, t := range more {
		sum = tally{sum.messages + t.messages, sum.bytes + t.bytes}
	}
	return sum
}

func (q *queue) exceeds(t tally) bool {
	s := &q.settings
	return s.MaxLength > 0 && t.messages > s.MaxLength || s.MaxBytes > 0 && t.bytes > s.MaxBytes
}

func (q *queue) fullError() *Error {
	limits := ""
	if q.settings.MaxLength > 0 {
		limits += fmt.Sprintf(", max-length is %d", q.settings.MaxLength)
	}
	if q.settings.MaxBytes > 0 {
		limits += fmt.Sprintf(", max-size is %d", q.settings.MaxBytes)
	}
	t := q.waiting(q.pending)
	return refusal(codeQueueFull, "Nothing was stored. Send again once consumers have caught up, or raise the limit.",
		"%q has no room: it holds %d messages in %d bytes%s", q.address, t.messages, t.bytes, limits)
}

// relieve follows each dispatch: it drops what is over the limit, and lets producers try again.
func (c *core) relieve(q *queue) {
	if q.trims() && !q.declared.Doomed && q.exceeds(q.waiting()) {
		c.dropOldest(q)
	}
	if q.trimmer != nil && q.stored.messages == 0 {
		q.leaveView(q.trimmer) // it would keep runs that are long settled
		q.trimmer = nil
	}
	if q.fullAlarm.isSet() && q.bufferedBytes() <= c.subscriberLimit()/2 {
		c.alarms.stop(&q.fullAlarm)
	}
	if !q.fullAlarm.isSet() {
		q.waiters = retryAll(q.waiters)
	}
}

func (c *core) dropOldest(q *queue) {
	if q.trimmer == nil {
		q.trimmer = newView(q, filter{})
		q.trimmer.oldestFirst = true
		q.views = append(q.views, q.trimmer)
	}
	for ; c.budget > 0 && q.exceeds(q.waiting()); c.budget-- {
		s, from := c.head(q.trimmer)
		if s == nil {
			return
		}
		if s.waiting() {
			c.discard(s)
		}
		q.trimmer.pass(from)
	}
}

// discard drops a message that a setting has made unwanted.
func (c *core) discard(s *slot) {
	s.run.queue.counters.Dropped++
	c.settle(s)
}
