package queue

import (
	"maps"

	"github.com/stompd/stompd/queue/internal/record"
)

// group keeps the messages with one group id to one consumer at a time, in order. A message that
// cannot go to the consumer that came across it is set aside: with the group's owner if that can
// have it, and else with the group, until the owner holds nothing and nothing is backing off.
type group struct {
	name       string
	owner      *consumer
	held       int // messages that are out with the owner, or assigned to it
	backingOff int
	parked     slotHeap
}

// maxIdleGroups bounds the groups of a queue that stay with their consumer between messages.
const maxIdleGroups = 10_000

func (g *group) idle() bool { return g.held+g.backingOff+len(g.parked) == 0 }

// groupOf returns a grouped message's group, or nil if the read failed.
func (c *core) groupOf(s *slot) *group {
	var m record.Message
	if !c.read(s, &m) {
		return nil
	}
	q := s.run.queue
	g := q.groups[string(m.Group)]
	if g == nil {
		if q.groups == nil {
			q.groups = map[string]*group{}
		}
		g = &group{name: string(m.Group)}
		q.groups[g.name] = g
	}
	return g
}

// claim reports whether k may have a grouped message now. If not, it sets the message aside.
func (c *core) claim(k *consumer, s *slot) bool {
	g := c.groupOf(s)
	if g == nil {
		return false
	}
	owner := g.owner
	switch {
	case g.backingOff > 0 || len(g.parked) > 0:
	case owner != k && owner != nil && !owner.closed && k.queue.exclusive == nil && c.selects(owner.view, s):
		s.become(slotAside)
		s.group, g.held = g, g.held+1
		owner.assigned.add(s)
		k.queue.shed(&owner.assigned, c.unassign)
		c.markDirty(k.queue)
		return false
	case owner == k || g.held == 0:
		s.group, g.held, g.owner = g, g.held+1, k
		return true
	}
	s.become(slotAside)
	g.parked.add(s)
	k.queue.shed(&g.parked, c.bringBack)
	return false
}

// shed empties a heap of messages set aside once most of them have expired or been dropped, which
// maxAside no longer counts. Dispatch comes across the rest again.
func (q *queue) shed(h *slotHeap, putBack func(*slot)) {
	if len(*h) > 2*q.aside+record.RunLength {
		h.drain(putBack)
	}
}

// unassign puts back a message that was set aside for its group's owner.
func (c *core) unassign(s *slot) {
	c.bringBack(s)
	c.leaveGroup(s)
}

func (c *core) leaveGroup(s *slot) {
	g := s.group
	s.group = nil
	if g.held--; g.held == 0 {
		c.reviewGroup(s.run.queue, g)
	}
}

// reviewGroup puts back a group's parked messages, now that they may be able to go.
func (c *core) reviewGroup(q *queue, g *group) {
	if g.backingOff == 0 {
		g.parked.drain(c.bringBack)
	}
	if g.idle() && (g.owner == nil || g.owner.closed || len(q.groups) > maxIdleGroups) {
		delete(q.groups, g.name)
	}
}

func (c *core) leaveGroups(k *consumer) {
	k.assigned.drain(c.unassign)
	maps.DeleteFunc(k.queue.groups, func(_ string, g *group) bool { return g.owner == k && g.idle() })
}
