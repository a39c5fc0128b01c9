package queue

import (
	"slices"

	"github.com/stompd/stompd/internal/wildcard"
)

// A topic keeps nothing itself. Each of its subscribers is a queue that listens to a pattern:
// a stored one for a durable subscription, and a volatile one for a plain subscriber.

func (c *core) listen(q *queue, pattern string, f filter) {
	c.stopListening(q)
	q.pattern, q.filter, q.settings = pattern, f, c.cfg.Settings(Address{Topic, pattern})
	c.subscribers.Add(pattern, q)
}

func (c *core) stopListening(q *queue) {
	if q.volatile || q.address.Kind == Durable {
		c.subscribers.Remove(q.pattern, q)
	}
}

func (c *core) appendSubscribers(targets []*queue, topic string, r *routed) []*queue {
	first := len(targets)
	targets = c.subscribers.AppendMatches(targets, topic)
	taking := slices.DeleteFunc(targets[first:], func(q *queue) bool { return !c.passes(&q.filter, &r.message, r.traits.Expires) })
	return targets[:first+len(taking)]
}

// queueFirst returns the queue that has a topic's name if there is one, and otherwise the topic.
func (c *core) queueFirst(topic Address) Address {
	namesake := Address{Queue, topic.Name}
	if c.queues[namesake] != nil {
		return namesake
	}
	return topic
}

// filtersFor reports whether the queue has applied a subscription's filter to all that it holds.
func (q *queue) filtersFor(sub *Subscription) bool {
	return (q.volatile || q.address.Kind == Durable) && !sub.Browse && !sub.AsQueue
}

func (c *core) topicSource(cl *client, sub *Subscription, f filter) (*queue, *Error) {
	if sub.QueueFirst && c.queueFirst(sub.From) != sub.From {
		return c.destination(c.queueFirst(sub.From))
	}
	if err := wildcard.Validate(sub.From.Name); err != nil {
		return nil, refusal(codeInvalidHeader, "In a topic pattern, * is one word, # any number of words, and > the rest.",
			"header destination: %v", err)
	}
	if sub.Durable != "" {
		return c.durableSource(cl, sub, f)
	}
	q := &queue{volatile: true, subscriber: new(subscriber), index: &c.index}
	c.plainQueues++
	if !sub.Browse {
		c.listen(q, sub.From.Name, f)
		q.settings.CountBeforeDelivery = false
	}
	return q, nil
}

// durableSource returns a durable subscription's queue. Subscribing with another topic or filter changes
// what it takes from now on, and loses nothing that it has unless the subscription is Unshared.
func (c *core) durableSource(cl *client, sub *Subscription, f filter) (*queue, *Error) {
	address, selector := Address{Durable, sub.Durable}, sub.Selector
	f.notFrom = 0
	switch {
	case sub.AsQueue:
		f, selector = filter{}, ""
	case sub.NoLocal && cl.id == "":
		return nil, refusal(codeInvalidHeader, "Add a client-id header to CONNECT.",
			"header no-local: a durable subscription knows its own messages by client-id, and there is none")
	case sub.NoLocal:
		f.notFromID = cl.id
	}
	q := c.queues[address]
	if err := sub.Guard.check(q, sub.From.Name); err != nil {
		return nil, err
	}
	switch {
	case q == nil && sub.Browse:
		return nil, refusal(codeNoDestination, "Check its name, or subscribe once without the browser header to make it.",
			"there is no durable subscription %q to browse", sub.Durable)
	case q == nil:
	case sub.Browse:
		return q, nil
	case sub.Unshared && slices.ContainsFunc(q.consumers, func(k *consumer) bool { return !k.sub.Browse }):
		return nil, refusal(codeConflict, "Close the other connection, or try again once the broker has noticed that it is dead. Heart-beats make that quick.",
			"durable subscription %q has a consumer already, and is not shared", sub.Durable)
	case q.pattern == sub.From.Name && q.filter.same(f):
		return q, nil
	case len(q.consumers) > 0:
		return nil, refusal(codeConflict, "Use the same destination, selector and no-local as its other consumers, or another name.",
			"durable subscription %q is in use with topic %q and selector %.200q", sub.Durable, q.pattern, q.declared.Selector)
	}
	if q == nil || sub.Unshared {
		if err := c.checkDestinationCount(address); err != nil {
			return nil, err
		}
		c.deleteDurable(cl, sub.Durable)
		q = c.newQueue(address)
	}
	q.declared.Topic, q.declared.Selector, q.declared.NotFrom = sub.From.Name, selector, f.notFromID
	c.listen(q, sub.From.Name, f)
	c.declare(q)
	return q, nil
}

func (g DurableGuard) check(q *queue, newTopic string) *Error {
	if g == nil || q == nil {
		return nil
	}
	return g(DurableUse{Name: q.address.Name, Topic: q.pattern, NewTopic: newTopic, HasMessages: !q.empty()})
}

func (c *core) deleteDurable(cl *client, name string) {
	q := c.queues[Address{Durable, name}]
	if q == nil {
		return
	}
	for _, k := range slices.Clone(q.consumers) {
		if k.client == cl {
			c.unsubscribe(cl, k.sub)
		}
	}
	c.doom(q)
}
