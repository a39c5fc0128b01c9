package queue

import (
	"container/list"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// duplicates holds the duplicate caches that are in memory. They load on first use, and unload
// under a shared budget.
type duplicates struct {
	rings           map[Address]*ring
	ringOrder       list.List // of *ring, least recently used first
	ringBytes       int
	idHorizon       uint64 // for a ring that is not stored: it may have been dropped
	unstoredHorizon uint64 // for a ring whose newest ids were not stored
	duplicateLog    throttle
}

type ring struct {
	dupdetect.Ring
	address      Address
	element      *list.Element
	bytes        int // as counted in ringBytes
	usedAt       int64
	warnAfter    int64
	ticket       uint64 // of the last record about it
	unstored     bool   // its newest id is not stored
	lastUnstored uint64 // the position of the last such id
}

const (
	ringExtraBytes = 256
	ringSweepMs    = 60 * 60_000
)

func (r *ring) key() record.RingKey { return ringKey(r.address) }

func ringKey(address Address) record.RingKey {
	return record.RingKey{Kind: uint8(address.Kind), Name: address.Name}
}

func (c *core) startDuplicates(meta ledger.Meta) {
	c.rings, c.idHorizon, c.unstoredHorizon = map[Address]*ring{}, meta.IDHorizon, meta.Position
	c.after(c.now+ringSweepMs/60, func() { c.sweepRings(record.RingKey{}) })
}

func (c *core) ringOf(q *queue) *ring {
	r := c.rings[q.address]
	if r == nil {
		r = c.loadRing(q.address)
		c.trimRing(r, &q.settings)
	}
	if r.usedAt != c.now {
		r.usedAt = c.now
		c.ringOrder.MoveToBack(r.element)
	}
	return r
}

func (c *core) loadRing(address Address) *ring {
	r := &ring{address: address}
	info, err := c.disk.LoadRing(r.key(), &r.Ring)
	switch {
	case !c.ok(err) || info == nil:
		r.RaiseHorizon(c.idHorizon)
	case info.Horizon == record.HorizonUnknown:
		r.RaiseHorizon(c.unstoredHorizon)
	default:
		r.RaiseHorizon(info.Horizon)
	}
	c.rings[address], r.element = r, c.ringOrder.PushBack(r)
	return r
}

func (c *core) trimRing(r *ring, settings *Settings) {
	size, minAge := settings.IDCacheSize, settings.IDCacheMinAge.Milliseconds()
	if size == 0 || minAge == 0 {
		r.Trim(size, never)
	} else if r.Trim(size, c.earliest()-minAge); c.ringBytes > c.cfg.IDCacheBytes {
		r.Trim(max(size, r.Len()-1), never) // out of memory: stop growing
	}
	bytes := r.Bytes() + ringExtraBytes + len(r.address.Name)
	c.ringBytes, r.bytes = c.ringBytes+bytes-r.bytes, bytes
}

// unloadRings keeps to the budget, but leaves rings in use: loading one again costs more than it saves.
func (c *core) unloadRings() {
	for tries := 0; tries < 64 && c.ringBytes > c.cfg.IDCacheBytes && c.ringOrder.Len() > 1; tries++ {
		r := c.ringOrder.Front().Value.(*ring)
		if r.usedAt == c.now {
			return
		}
		c.ringOrder.MoveToBack(r.element)
		c.unloadRing(r)
	}
}

// unloadRing unloads a ring, if there is one and the ledger has all of it.
func (c *core) unloadRing(r *ring) {
	if r == nil || r.ticket > c.durable || r.lastUnstored > r.Horizon() {
		return
	}
	if r.unstored { // and already forgotten, as with id-cache-size 0
		c.unstoredHorizon = max(c.unstoredHorizon, r.lastUnstored)
	}
	c.forgetRing(r)
}

func (c *core) forgetRing(r *ring) {
	delete(c.rings, r.address)
	c.ringOrder.Remove(r.element)
	c.ringBytes -= r.bytes
}

// sweepRings drops, a few at a time, the rings of destinations that have long been gone.
func (c *core) sweepRings(after record.RingKey) {
	stored, err := c.disk.Rings(after)
	if !c.ok(err) || len(stored) == 0 || c.housekeepingWaits() {
		c.after(c.now+ringSweepMs, func() { c.sweepRings(record.RingKey{}) })
		return
	}
	for _, info := range stored {
		address, usedAt := Address{Kind(info.Key.Kind), info.Key.Name}, info.LastMillis
		if r := c.rings[address]; r != nil {
			usedAt = max(usedAt, r.usedAt)
		}
		if c.queues[address] == nil && c.earliest()-usedAt >= c.cfg.IDCacheIdleLimit.Milliseconds() {
			c.dropRing(address)
		}
	}
	c.after(c.now+10, func() { c.sweepRings(stored[len(stored)-1].Key) })
}

func (c *core) dropRingIfAny(address Address) {
	stored, err := c.disk.HasRing(ringKey(address))
	if c.ok(err) && (stored || c.rings[address] != nil) {
		c.dropRing(address)
	}
}

// dropRing forgets all ids of a destination. An empty ring stands in until the ledger has caught up.
func (c *core) dropRing(address Address) {
	if r := c.rings[address]; r != nil {
		c.forgetRing(r)
	}
	// Ids still gathering for this entry would be written after the record that drops them.
	c.out.Boundary(record.EntryBytes)
	r := &ring{address: address, ticket: c.ticket}
	if address.Kind != Temporary { // no send can ask about that one again
		c.idHorizon = c.position
	}
	r.RaiseHorizon(c.idHorizon)
	c.rings[address], r.element = r, c.ringOrder.PushBack(r)
	c.out.DropRing(r.key(), c.idHorizon)
	c.afterCommit(func() {
		if c.rings[address] == r {
			c.unloadRing(r)
		}
	})
}
