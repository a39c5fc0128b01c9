package queue

import (
	"container/list"

	"github.com/stompd/stompd/queue/internal/record"
)

const (
	bodyCacheBytes    = 24 << 20
	cachedEntryExtras = 128
)

// bodyCache keeps the most recently used entries, for all queues. It is the only read-ahead of
// bodies: runs and deliveries just say where a message lies.
type bodyCache struct {
	entries map[uint64]*list.Element
	order   list.List // of *cachedEntry, least recently used first
	bytes   int
	last    *cachedEntry
}

type cachedEntry struct {
	index uint64
	data  []byte
}

// weight lets one very large entry stay beside small ones. Else a large transaction would be read
// whole again for each few of its messages, as long as there was any other traffic.
func (e *cachedEntry) weight() int { return min(len(e.data), bodyCacheBytes/2) + cachedEntryExtras }

func (bc *bodyCache) get(index uint64) []byte {
	if bc.last == nil || bc.last.index != index {
		element := bc.entries[index]
		if element == nil {
			return nil
		}
		bc.order.MoveToBack(element)
		bc.last = element.Value.(*cachedEntry)
	}
	return bc.last.data
}

func (bc *bodyCache) put(index uint64, data []byte) {
	if bc.get(index) != nil {
		return
	}
	if bc.entries == nil {
		bc.entries = map[uint64]*list.Element{}
	}
	bc.last = &cachedEntry{index, data}
	bc.entries[index] = bc.order.PushBack(bc.last)
	bc.bytes += bc.last.weight()
	for bc.bytes > bodyCacheBytes && bc.order.Len() > 1 {
		oldest := bc.order.Remove(bc.order.Front()).(*cachedEntry)
		delete(bc.entries, oldest.index)
		bc.bytes -= oldest.weight()
	}
}

// load returns the encoded message of an unsettled slot, or nil if the read failed.
func (c *core) load(s *slot) []byte {
	r := s.run
	if r.queue.volatile {
		return r.inline.bytes
	}
	entry := c.bodies.get(r.entry)
	if entry == nil && r.entry != 0 {
		var err error
		if entry, err = c.disk.Entry(r.entry); !c.ok(err) {
			return nil
		}
		c.budget -= costIndexRead + len(entry)>>10*costPerKiBRead
		if entry == nil {
			r.entry = 0
		} else {
			c.bodies.put(r.entry, entry)
		}
	}
	if entry == nil {
		message, err := c.disk.Survivor(r.key.Queue, s.Number)
		c.budget -= costIndexRead
		if !c.ok(err) {
			return nil
		}
		return message
	}
	end := int(s.Offset) + int(s.Size)
	if end > len(entry) {
		c.ok(record.ErrDamaged)
		return nil
	}
	return entry[s.Offset:end:end]
}

// read decodes the message of an unsettled slot, and reports whether it could.
func (c *core) read(s *slot, m *record.Message) bool {
	data := c.load(s)
	return data != nil && c.ok(m.Decode(data))
}
