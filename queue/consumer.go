package queue

import (
	"slices"
)

// consumer is an open subscription on a queue.
type consumer struct {
	number uint64
	client *client
	sub    *Subscription
	queue  *queue
	view   *view
	closed bool

	outstanding deliveries
	window      tally  // the outstanding deliveries that no transaction has reserved
	lastNumber  uint64 // of its deliveries
	lastTaken   uint64 // the last that the writer has had
	// Deliveries up to reservedUpTo are all reserved or over, so a cumulative ack starts after it.
	reservedUpTo uint64
	returns      returnLog

	assigned slotHeap // messages of its groups that other consumers came across
	stalled  bool
	crowded  bool
	ackAlarm alarm
}

// maxWindow bounds a window that has no limit of its own.
const maxWindow = 1_000_000

func (k *consumer) acks() bool { return k.sub.Mode != AckAuto && !k.sub.Browse }

func (k *consumer) hasWindow() bool {
	messages, bytes := int64(k.sub.WindowMessages), int64(k.sub.WindowBytes)
	return k.sub.Mode == AckAuto || k.outstanding.count < maxWindow &&
		(messages == 0 || k.window.messages < messages) && (bytes == 0 || k.window.bytes < bytes)
}

func (c *core) subscribe(cl *client, sub *Subscription) *Error {
	parsed, err := parseSelector(sub.Selector)
	if err != nil {
		return refusal(codeInvalidHeader, "Write the selector in the JMS subset of SQL-92, such as: region = 'EU' AND amount > 100",
			"header selector: %v", err)
	}
	f := filter{selector: parsed}
	if sub.NoLocal {
		f.notFrom = cl.number
	}
	q, refused := c.source(cl, sub, f)
	if refused != nil {
		return refused
	}
	if sub.From.Kind == Topic && q.filtersFor(sub) {
		f = filter{}
	}
	c.lastConsumer++
	k := &consumer{number: c.lastConsumer, client: cl, sub: sub, queue: q}
	c.consumers[k.number] = k
	cl.consumers = append(cl.consumers, k)
	q.consumers = append(q.consumers, k)
	if sub.Browse {
		c.startBrowsing(k, f)
	} else {
		k.view = q.joinView(f)
		c.chooseExclusive(q)
	}
	c.markDirty(q)
	return nil
}

// source returns the queue from which a subscription takes its messages.
func (c *core) source(cl *client, sub *Subscription, f filter) (*queue, *Error) {
	switch sub.From.Kind {
	case Topic:
		return c.topicSource(cl, sub, f)
	case Queue:
		return c.destination(sub.From)
	}
	if q := c.queues[sub.From]; q != nil && (q.owner == nil || q.owner == cl) {
		return q, nil
	}
	return nil, refusal(codeNoDestination, "Only the connection that made a reply queue can subscribe to it.",
		"%q is gone, or was made by another connection", sub.From.Name)
}

func (c *core) chooseExclusive(q *queue) {
	was := q.exclusive
	q.exclusive = nil
	if i := slices.IndexFunc(q.consumers, func(k *consumer) bool { return k.sub.Exclusive && !k.sub.Browse }); i >= 0 {
		q.exclusive = q.consumers[i]
	}
	if q.exclusive != was {
		for _, k := range q.consumers {
			k.assigned.drain(c.unassign)
		}
	}
}

func (c *core) unsubscribe(cl *client, sub *Subscription) {
	if k := cl.consumerOf(sub); k != nil {
		c.withdraw(cl, k)
		c.closeConsumer(k, false)
	}
}

func (cl *client) consumerOf(sub *Subscription) *consumer {
	if i := slices.IndexFunc(cl.consumers, func(k *consumer) bool { return k.sub == sub }); i >= 0 {
		return cl.consumers[i]
	}
	return nil
}

// closeConsumer returns what a consumer holds. Its deliveries must be out of the outbox.
func (c *core) closeConsumer(k *consumer, lost bool) {
	q := k.queue
	isK := func(other *consumer) bool { return other == k }
	k.closed, q.usedAt = true, c.now
	delete(c.consumers, k.number)
	k.client.consumers = slices.DeleteFunc(k.client.consumers, isK)
	q.consumers = slices.DeleteFunc(q.consumers, isK)
	c.alarms.stop(&k.ackAlarm)
	if k.view != nil {
		q.leaveView(k.view)
	}
	if q.volatile {
		c.endSubscriber(q)
		lost = false
	}
	c.leaveGroups(k)
	if q.exclusive == k {
		c.chooseExclusive(q)
	}
	for d := range k.outstanding.after(0) {
		switch {
		case d.tx != 0: // stays reserved
		case d.number > k.lastTaken:
			c.conclude(k, d, verdictUnsent)
		case !k.acks(): // the writer has it, and will say
		case lost:
			c.conclude(k, d, verdictLost)
			lost = false
		default:
			c.conclude(k, d, verdictReturn)
		}
	}
	c.markDirty(q)
}

// watchAcks enforces ack-timeout, with one alarm for the consumer's oldest delivery.
func (c *core) watchAcks(k *consumer) {
	timeout := c.cfg.AckTimeout.Milliseconds()
	if timeout == 0 || !k.acks() || k.ackAlarm.isSet() {
		return
	}
	for oldest := range k.outstanding.after(0) {
		if c.now < oldest.at+timeout {
			k.ackAlarm.fire = func() { c.watchAcks(k) }
			c.alarms.set(&k.ackAlarm, oldest.at+timeout)
			return
		}
		err := refusal(codeAckTimeout, "Acknowledge sooner, lower prefetch-count, or raise ack-timeout.",
			"message %s of %q was not acknowledged within ack-timeout, %s", oldest.id.Append(nil), k.sub.From, c.cfg.AckTimeout)
		// Not at once, since this may be in the middle of a dispatch.
		k.ackAlarm.fire = func() { c.expel(k.client, err) }
		c.alarms.set(&k.ackAlarm, c.now)
		return
	}
}
