package queue

import (
	"cmp"
	"slices"
)

// publishing bounds the messages that all plain subscribers together keep in memory. Each has a
// bound of its own too, but there may be any number of them, and each takes one message of any size.
type publishing struct {
	publishedBytes int       // each message once, however many keep it
	publishers     []*client // waiting for that to fall
	shedAlarm      alarm
}

// published is a message that plain subscribers share.
type published struct {
	bytes  []byte
	claims int
}

// claim is one subscriber's hold on a message, and a link in the list of its holds.
type claim struct {
	*published     // nil once let go
	previous, next *claim
}

func (c *core) publish(message []byte) *published {
	c.publishedBytes += len(message)
	return &published{bytes: message}
}

func (q *queue) keep(k *claim, message *published) {
	message.claims++
	if k.published, k.next = message, q.claims; k.next != nil {
		k.next.previous = k
	}
	q.claims = k
}

func (c *core) letGo(q *queue, k *claim) {
	if k.published == nil {
		return
	}
	if k.claims--; k.claims == 0 {
		c.publishedBytes -= len(k.bytes)
	}
	if k.next != nil {
		k.next.previous = k.previous
	}
	if k.previous != nil {
		k.previous.next = k.next
	} else {
		q.claims = k.next
	}
	*k = claim{}
	if c.publishedBytes < c.publishedLimit() {
		c.alarms.stop(&c.shedAlarm)
		c.publishers = retryAll(c.publishers)
	}
}

func (c *core) publishedLimit() int { return max(c.cfg.OutboundBytes, 2*c.cfg.SubscriberBytes) }

// topicsFull reports whether a message for a plain subscriber must wait for memory. Small ones
// still reach those that keep up.
func (c *core) topicsFull(q *queue, size int) bool {
	if c.publishedBytes < c.publishedLimit() || q.bufferedBytes()+int64(size) <= smallMessageBytes {
		return false
	}
	c.alarms.setBy(&c.shedAlarm, c.now+c.cfg.SlowConsumerTimeout.Milliseconds())
	return true
}

// shedSubscribers frees half of the memory, which has stayed full for slow-consumer-timeout.
func (c *core) shedSubscribers() {
	var behind []*consumer
	for _, cl := range c.allClients() {
		for _, k := range cl.consumers {
			if k.queue.claims != nil {
				behind = append(behind, k)
			}
		}
	}
	slices.SortStableFunc(behind, func(a, b *consumer) int { return cmp.Compare(b.queue.stored.bytes, a.queue.stored.bytes) })
	for _, k := range behind {
		if c.publishedBytes <= c.publishedLimit()/2 {
			return
		}
		c.expel(k.client, refusal(codeSlowConsumer, "Consume and acknowledge faster, use a durable subscription, or raise max-memory.",
			"the subscription to %q stayed %d bytes behind for slow-consumer-timeout, %s, while publishers needed the memory",
			k.sub.From, k.queue.stored.bytes, c.cfg.SlowConsumerTimeout))
	}
}
