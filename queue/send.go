package queue

import (
	"slices"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/queue/internal/record"
)

// routed is a message and the queues that it goes to.
type routed struct {
	message record.Message
	number  uint64
	traits  record.Traits
	due     int64 // 0 for now
	targets []*queue
}

// plan is a send that has been looked into but has changed nothing yet, so that a transaction can
// still fail whole, and a send that must wait can be tried again.
type plan struct {
	routed
	sent        *Message
	destination *queue       // nil for a reply queue that is gone
	ring        *ring        // nil without a duplicate id
	id          dupdetect.ID // by which it is filtered
	sentID      dupdetect.ID // the same, except for a copy
}

func (c *core) send(cl *client, m *Message) outcome {
	if c.congested() {
		return c.awaitCommit(cl)
	}
	defer c.clearPlans()
	if err := c.plan(cl, nil, m); err != nil {
		return outcome{err: err}
	}
	switch p := &c.scratch.plans[0]; {
	case p.duplicate():
		c.noteDuplicate(p)
		return outcome{duplicate: true}
	case p.unknown():
		return outcome{err: outcomeUnknown(p)}
	}
	return c.carryOut(cl)
}

func (c *core) awaitCommit(cl *client) outcome {
	c.congestion = append(c.congestion, cl)
	return outcome{wait: true}
}

// plan adds a send to scratch.plans.
func (c *core) plan(cl *client, tx *transaction, m *Message) *Error {
	q, err := c.sendDestination(m)
	if err != nil {
		return err
	}
	c.position++
	c.scratch.plans = append(c.scratch.plans, plan{sent: m, destination: q})
	if q == nil {
		return nil
	}
	q.usedAt = c.now
	p := &c.scratch.plans[len(c.scratch.plans)-1]
	p.number, p.traits.Expires = c.position, max(m.Expires, 0)
	p.message = record.Message{
		Epoch: c.epoch, Number: p.number, Timestamp: c.wall(), Sender: cl.number,
		Priority: min(m.Priority, record.Priorities-1), Group: m.Group, Headers: m.Headers, Body: m.Body,
	}
	switch m.To.Kind {
	case Topic:
		p.message.Topic, p.message.SenderID = []byte(m.To.Name), []byte(cl.id)
	case Durable:
		p.message.Topic = []byte(q.pattern)
	}
	if q.settings.LastValue && len(m.LastValueKey) > 0 {
		p.traits.LastValue = dupdetect.Digest(m.LastValueKey)
	}
	if m.DeliverAt > c.wall() {
		p.due = m.DeliverAt
	}
	c.route(q, &p.routed)
	c.countCopies(p)
	if len(m.DuplicateID) == 0 {
		return nil
	}
	return c.planID(cl, tx, p)
}

func (c *core) sendDestination(m *Message) (*queue, *Error) {
	if m.QueueFirst {
		m.To = c.queueFirst(m.To)
	}
	q := c.queues[m.To]
	switch {
	case m.To.Kind == Topic && m.DeliverAt > c.wall() && (q == nil || q.declared.ID == 0):
		if err := c.checkDestinationCount(m.To); err != nil {
			return nil, err
		}
		if q == nil {
			q = c.newQueue(m.To)
		}
		c.declare(q)
	case q != nil || m.To.Kind == Temporary:
	case m.To.Kind == Durable:
		return nil, refusal(codeNoDestination, "Subscribe once to make it, or send to the topic.",
			"there is no durable subscription %q", m.To.Name)
	default:
		return c.destination(m.To)
	}
	return q, nil
}

// route finds the queues that a message for a destination goes to. The list is scratch.
func (c *core) route(destination *queue, r *routed) {
	first := len(c.scratch.targets)
	if destination.address.Kind == Topic && r.due == 0 {
		c.scratch.targets = c.appendSubscribers(c.scratch.targets, destination.address.Name, r)
		r.message.SenderID = nil
	} else {
		c.scratch.targets = append(c.scratch.targets, destination)
	}
	r.targets = slices.Clip(c.scratch.targets[first:])
}

// lastValueCopies is what a copy with a last-value key counts as, since the key is read and written.
const lastValueCopies = 10

// countCopies adds up what the newest plan will cost. If it has the targets of the plan before, the
// two share one list, and plain subscribers keep it in the same stretch for nothing.
func (c *core) countCopies(p *plan) {
	s := &c.scratch
	repeats := false
	if len(s.plans) > 1 {
		before := &s.plans[len(s.plans)-2]
		if slices.Equal(before.targets, p.targets) {
			s.targets = s.targets[:len(s.targets)-len(p.targets)]
			p.targets = before.targets
			repeats = before.message.Priority == p.message.Priority
		}
	}
	for _, q := range p.targets {
		switch {
		case q.volatile && repeats:
		case !q.volatile && p.traits.LastValue != record.Digest{}:
			s.copies += lastValueCopies
		default:
			s.copies++
		}
	}
}

func (c *core) clearPlans() {
	s := &c.scratch
	s.copies = 0
	if cap(s.plans) > 1024 || cap(s.targets) > 64<<10 {
		s.plans, s.targets = nil, nil
	}
	s.plans, s.targets, s.selectable = emptied(s.plans), emptied(s.targets), selectable{}
}

// carryOut stores all planned sends in one entry if there is room for them all, and else none.
func (c *core) carryOut(cl *client) outcome {
	if c.err != nil {
		return outcome{}
	}
	plans := c.scratch.plans
	if result := c.checkRoom(cl, plans); result != (outcome{}) {
		return result
	}
	size := 0
	for i := range plans {
		size += len(plans[i].message.Headers) + len(plans[i].message.Body)
	}
	c.out.Boundary(size)
	for i := range plans {
		p := &plans[i]
		if p.destination != nil && p.destination.address.Kind == Topic {
			p.destination.counters.Sent++
		}
		c.put(&p.routed)
		if p.ring != nil {
			c.remember(p)
		}
	}
	return outcome{}
}

// put gives a message to its targets: one record for those that are stored, and one copy in
// memory for those that are not.
func (c *core) put(r *routed) {
	if len(r.targets) == 0 {
		return
	}
	s := record.Stored{
		Number: r.number, Rank: uint64(record.Priorities - 1 - r.message.Priority),
		Traits: r.traits, Size: r.message.Size(), Queues: c.scratch.queues[:0],
	}
	s.Grouped = len(r.message.Group) > 0
	if r.due != 0 {
		s.Rank = uint64(r.due)
	}
	c.budget -= len(r.targets) + s.Size>>10*costPerKiBPut
	var shared, previous *published
	for _, q := range r.targets {
		if q.address.Kind != Topic {
			q.counters.Sent++
		}
		if !q.volatile {
			q.pending.add(uint32(s.Size))
			s.Queues = append(s.Queues, q.declared.ID)
			continue
		}
		if shared == nil {
			shared, previous = c.publish(&r.message, &s)
		}
		c.buffer(q, s.Rank, shared, previous)
	}
	if len(s.Queues) > 0 {
		c.out.Store(&s, &r.message)
	}
	c.scratch.queues = s.Queues
}
