package queue

import (
	"cmp"
	"slices"

	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// publishing bounds the messages that all plain subscribers together keep in memory. Each has a
// bound of its own too, but there may be any number of them, and each takes one message of any size.
//
// A message is kept once, however many subscribers it has. Those of one priority form a chain, and
// what waits for a subscriber is a list of stretches of that chain. So a thousand messages to a
// thousand subscribers take a thousand links and a thousand stretches, not a million of anything.
// A message gets a slot of its own only when its subscriber's view comes to it.
type publishing struct {
	publishedBytes int // each message once, and the stretches
	newest         [record.Priorities]*published
	publishers     []*client // waiting for publishedBytes to fall
	shedAlarm      alarm
	plainQueues    int   // how many plain subscribers there are
	drainedBytes   int64 // what they have settled, all together
	drainedAtShed  int64 // drainedBytes when shedAlarm was set
}

// published is a message that plain subscribers share.
type published struct {
	bytes   []byte
	number  uint64
	expires int64
	claims  int        // how many subscribers have yet to settle it
	next    *published // the next of the same priority; nil once nobody claims this one
}

// stretch is some messages that follow each other in a chain.
type stretch struct{ first, last *published }

// subscriber is what only the queue of a plain subscriber has.
type subscriber struct {
	stretches    [record.Priorities][]stretch // the messages that have no slot yet
	claims       *claim                       // those that have
	drainedBytes int64                        // what it has settled
	drainedAt    int64                        // and when it last did
	// The subscriber's own drainedBytes, and that of all, when it was last found full.
	drainedAtFull, allDrainedAtFull int64
}

// claim is one slot's hold on a message, and a link in its subscriber's list of those.
type claim struct {
	*published     // nil once let go
	previous, next *claim
}

// What the two take in memory, with room for a list's growth.
const (
	publishedExtraBytes = 64
	stretchBytes        = 32
)

// publish adds a message to its chain, and returns it with the one before it.
func (c *core) publish(m *record.Message, s *record.Stored) (message, previous *published) {
	message = &published{bytes: m.Append(make([]byte, 0, s.Size)), number: s.Number, expires: s.Expires}
	c.publishedBytes += s.Size + publishedExtraBytes
	previous = c.newest[s.Rank]
	if previous != nil && previous.claims > 0 {
		previous.next = message
	}
	c.newest[s.Rank] = message
	return message, previous
}

// buffer gives a plain subscriber a message.
func (c *core) buffer(q *queue, rank uint64, message, previous *published) {
	message.claims++
	q.stored.add(uint32(len(message.bytes)))
	c.bufferedBytes += int64(len(message.bytes)) + noticeBytes
	stretches := q.subscriber.stretches[rank]
	if len(stretches) > 0 && stretches[len(stretches)-1].last == previous {
		stretches[len(stretches)-1].last = message
		return
	}
	q.subscriber.stretches[rank] = append(stretches, stretch{message, message})
	c.publishedBytes += stretchBytes
	q.views[0].feeds[rank].behind = true
	q.views[0].active |= 1 << rank
	c.markDirty(q)
}

// unbuffer takes the first message of a priority that has no slot yet, or returns nil.
func (c *core) unbuffer(q *queue, rank int) *published {
	stretches := q.subscriber.stretches[rank]
	if len(stretches) == 0 {
		return nil
	}
	message := stretches[0].first
	if message != stretches[0].last {
		stretches[0].first = message.next
		return message
	}
	c.publishedBytes -= stretchBytes
	stretches[0] = stretch{}
	if len(stretches) == 1 && cap(stretches) <= 4 {
		q.subscriber.stretches[rank] = stretches[:0]
	} else {
		q.subscriber.stretches[rank] = stretches[1:]
	}
	return message
}

// nextBuffered returns a subscriber's next message of a priority as a run of one, or nil.
func (c *core) nextBuffered(q *queue, rank int) *run {
	message := c.unbuffer(q, rank)
	if message == nil {
		return nil
	}
	all := new(struct {
		run   run
		slot  [1]slot
		claim claim
	})
	r := &all.run
	*r = run{queue: q, key: record.RunKey{Rank: uint64(rank)}, inline: &all.claim, slots: all.slot[:]}
	r.slots[0] = slot{run: r, Slot: ledger.Slot{
		Number: message.number, Size: uint32(len(message.bytes)), Traits: record.Traits{Expires: message.expires},
	}}
	q.index.weight += r.weight()
	all.claim = claim{published: message, next: q.subscriber.claims}
	if all.claim.next != nil {
		all.claim.next.previous = &all.claim
	}
	q.subscriber.claims = &all.claim
	return r
}

func (c *core) letGo(q *queue, k *claim) {
	if k.published == nil {
		return
	}
	message := k.published
	if k.next != nil {
		k.next.previous = k.previous
	}
	if k.previous != nil {
		k.previous.next = k.next
	} else {
		q.subscriber.claims = k.next
	}
	*k = claim{}
	c.unclaim(message)
}

func (c *core) unclaim(message *published) {
	message.claims--
	if message.claims == 0 {
		c.publishedBytes -= len(message.bytes) + publishedExtraBytes
		message.bytes, message.next = nil, nil
	}
	if c.publishedBytes < c.publishedLimit() {
		c.alarms.stop(&c.shedAlarm)
		c.publishers = retryAll(c.publishers)
	}
}

func (c *core) endSubscriber(q *queue) {
	c.plainQueues--
	c.bufferedBytes -= q.bufferedBytes()
	for q.subscriber.claims != nil {
		c.letGo(q, q.subscriber.claims)
	}
	for rank := range record.Priorities {
		for message := c.unbuffer(q, rank); message != nil; message = c.unbuffer(q, rank) {
			c.unclaim(message)
		}
	}
	c.stopListening(q)
	c.condemn(q)
}

func (q *queue) bufferedBytes() int64 { return q.stored.bytes + q.stored.messages*noticeBytes }

// subscriberLimit shrinks when the subscribers together are far behind, so that publishers wait
// for a short time often instead of a long time once.
func (c *core) subscriberLimit() int64 {
	if c.bufferedBytes > 4*int64(c.cfg.OutboundBytes) {
		return int64(c.cfg.SubscriberBytes) / 16
	}
	return int64(c.cfg.SubscriberBytes)
}

// subscriberFull reports whether publishers must wait for a plain subscriber. From then on it has
// slow-consumer-timeout to get through half of its buffer.
func (c *core) subscriberFull(q *queue) bool {
	if !q.fullAlarm.isSet() && q.bufferedBytes() >= c.subscriberLimit() {
		q.fullAlarm.fire = func() { c.judgeSubscriber(q) }
		c.timeSubscriber(q)
	}
	return q.fullAlarm.isSet()
}

func (c *core) timeSubscriber(q *queue) {
	q.subscriber.drainedAtFull = q.subscriber.drainedBytes
	q.subscriber.allDrainedAtFull = c.drainedBytes
	c.alarms.set(&q.fullAlarm, c.now+c.cfg.SlowConsumerTimeout.Milliseconds())
}

// judgeSubscriber disconnects a subscriber whose time is up, unless it is the broker that is slow:
// it has been busy writing to many subscribers, and this one has taken its share.
func (c *core) judgeSubscriber(q *queue) {
	own := q.subscriber.drainedBytes - q.subscriber.drainedAtFull
	all := c.drainedBytes - q.subscriber.allDrainedAtFull
	if c.busyDraining(all) && own > all/int64(16*c.plainQueues) {
		c.timeSubscriber(q)
		return
	}
	c.expel(q.consumers[0].client, refusal(codeSlowConsumer,
		"Consume and acknowledge faster, use a durable subscription, or raise subscriber-buffer.",
		"the subscription to %q stayed %d messages behind for slow-consumer-timeout, %s",
		Address{Topic, q.pattern}, q.stored.messages, c.cfg.SlowConsumerTimeout))
}

// busyDraining reports whether plain subscribers that settled so much in one slow-consumer-timeout
// have kept the broker busy.
func (c *core) busyDraining(drainedBytes int64) bool {
	return drainedBytes >= 2*int64(c.cfg.SubscriberBytes)
}

func (c *core) publishedLimit() int { return max(c.cfg.OutboundBytes, 2*c.cfg.SubscriberBytes) }

// topicsFull reports whether a message for a plain subscriber must wait for memory. Small ones
// still reach those that keep up.
func (c *core) topicsFull(q *queue, size int) bool {
	if c.publishedBytes < c.publishedLimit() || q.bufferedBytes()+int64(size) <= smallMessageBytes {
		return false
	}
	if !c.shedAlarm.isSet() {
		c.drainedAtShed = c.drainedBytes
		c.alarms.set(&c.shedAlarm, c.now+c.cfg.SlowConsumerTimeout.Milliseconds())
	}
	return true
}

// shedSubscribers frees half of the memory, which has stayed full for slow-consumer-timeout.
func (c *core) shedSubscribers() {
	var behind []*consumer
	for _, cl := range c.allClients() {
		for _, k := range cl.consumers {
			if k.queue.volatile && k.queue.stored.messages > 0 {
				behind = append(behind, k)
			}
		}
	}
	slices.SortStableFunc(behind, func(a, b *consumer) int { return cmp.Compare(b.queue.stored.bytes, a.queue.stored.bytes) })
	for _, k := range behind {
		if c.publishedBytes <= c.publishedLimit()/2 {
			return
		}
		if c.now-k.queue.subscriber.drainedAt < c.cfg.SlowConsumerTimeout.Milliseconds() && c.busyDraining(c.drainedBytes-c.drainedAtShed) {
			continue // it reads, and waits for its turn
		}
		c.expel(k.client, refusal(codeSlowConsumer, "Consume and acknowledge faster, use a durable subscription, or raise max-memory.",
			"the subscription to %q stayed %d bytes behind for slow-consumer-timeout, %s, while publishers needed the memory",
			k.sub.From, k.queue.stored.bytes, c.cfg.SlowConsumerTimeout))
	}
	c.publishers = retryAll(c.publishers) // which sets the alarm again, if need be
}
