package journal

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// tableCutter ends tables so that a flush gives the new entries one of their own, apart from the
// state and from the deletions of older entries. That table overlaps nothing, so Pebble moves it
// down the levels instead of rewriting it, provided that it compacts it alone. It does if it
// compacts after every flush, and if the entries sort last: older ones then lie between the new
// table and the state, and stop a compaction of the state from taking it along.
//
// A huge entry gets a table to itself, and so does its deletion. Otherwise it would be rewritten
// whenever a neighbour was deleted.
type tableCutter struct {
	unflushed atomic.Uint64 // the index after the last one that has reached a table
	huge      *hugeEntries
}

func (c *tableCutter) flushed(info pebble.FlushInfo) {
	for _, table := range info.Output {
		if index, isEntry := indexOfKey(table.Largest.UserKey); isEntry {
			c.unflushed.Store(max(c.unflushed.Load(), index+1))
		}
	}
}

// span returns the key before which a table that begins at start must end, or nil.
func (c *tableCutter) span(start []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	if bytes.Compare(start, entryKey(0)) < 0 {
		return pebble.SpanPolicy{}, entryKey(0), nil
	}
	index, isEntry := indexOfKey(start)
	if !isEntry {
		return pebble.SpanPolicy{}, nil, nil
	}
	cut := c.huge.cutAfter(index)
	if unflushed := c.unflushed.Load(); index < unflushed && (cut == 0 || unflushed < cut) {
		cut = unflushed
	}
	if cut == 0 {
		return pebble.SpanPolicy{}, nil, nil
	}
	return pebble.SpanPolicy{}, entryKey(cut), nil
}

const (
	hugeEntryBytes = 8 << 20
	maxHugeEntries = 1024
)

// hugeEntries remembers the latest few. It is only a hint, so it may be wrong, and ends with the process.
type hugeEntries struct {
	mu      sync.Mutex
	indexes []uint64 // rising
}

// add notes a huge entry, which replaces any from its index on.
func (h *hugeEntries) add(index uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at, _ := slices.BinarySearch(h.indexes, index)
	h.indexes = append(h.indexes[:at], index)
	if len(h.indexes) > maxHugeEntries {
		h.indexes = h.indexes[1:]
	}
}

// cutAfter returns the next index that is huge or follows a huge one, or 0.
func (h *hugeEntries) cutAfter(index uint64) uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	at, isHuge := slices.BinarySearch(h.indexes, index)
	switch {
	case isHuge:
		return index + 1
	case at < len(h.indexes):
		return h.indexes[at]
	}
	return 0
}
