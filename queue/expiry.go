package queue

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/queue/internal/record"
)

// Dispatch never delivers an expired message. A sweep of the index removes those that no consumer
// reaches; the longer the queue, the rarer its sweeps.
const (
	minSweepGapMs = 1000
	sweptPerGapMs = 100 // messages looked at for each further ms before the next sweep
)

func (s *slot) expired(now int64) bool { return s.Expires != 0 && s.Expires <= now }

func (c *core) expire(s *slot) {
	q := s.run.queue
	c.out.Boundary(0)
	q.counters.Expired++
	to := Address{Queue, q.settings.ExpiryQueue}
	var m record.Message
	if to.Name == "" {
		c.warn(&c.expiryLog, "expired message dropped; set expiry-queue to keep such messages", func(line *zerolog.Event) {
			line.Stringer("destination", q.name()).Time("expired", time.UnixMilli(s.Expires))
		})
		c.settle(s)
	} else if c.read(s, &m) {
		c.divert(s, &m, to, "expired")
	}
}

// watchExpiry makes sure of a sweep soon after a time.
func (c *core) watchExpiry(q *queue, at int64) {
	if at == never || q.volatile || q.declared.Doomed {
		return
	}
	if q.expiryAlarm.fire == nil {
		q.expiryAlarm.fire = func() { c.sweepExpired(q) }
	}
	c.wallAlarms.setBy(&q.expiryAlarm, max(at, q.sweepAfter+c.skew))
}

func (c *core) sweepExpired(q *queue) {
	q.sweepAfter = c.now + minSweepGapMs + q.stored.messages/sweptPerGapMs
	next := int64(never)
	c.scanAll(q, func(s *slot) {
		switch {
		case q.declared.Doomed:
		case s.expired(c.wall()):
			c.expire(s)
		case s.Expires != 0:
			next = min(next, s.Expires)
		}
	}, func() { c.watchExpiry(q, next) })
}
