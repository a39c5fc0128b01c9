// Package ledger is the applied state of the queues: what the committed journal entries add up
// to. The live node, its backups and a restart all run the same Apply.
//
// A message's body stays in the entry that stored it. The ledger adds an index with one key for
// each run, and pins each entry that still holds an unsettled message.
package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

// cachedSlots bounds the runs and pins kept between calls, which spare a read for each ack.
const cachedSlots = 64 << 10

// Queue is a declared queue and what it holds.
type Queue struct {
	record.Declaration
	Tally Tally
	dirty bool
}

// Ledger is a journal.Machine.
type Ledger struct {
	mu     sync.Mutex
	disk   Reader
	meta   Meta
	queues map[uint64]*Queue
	held   atomic.Uint64

	runs   map[record.RunKey]*Run
	pins   map[uint64]*pin
	cached int

	bytesPerMessage int // in the last entry that had any
	tidyFrom        uint64
	news            *untold // nil unless a live engine is watching
}

// Load implements journal.Machine. It reads no backlog.
func (l *Ledger) Load(src journal.Source) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disk = Reader{src}
	l.meta = Meta{}
	l.queues = map[uint64]*Queue{}
	l.news = nil
	l.dropCaches()
	if _, err := l.disk.get(key(spaceMeta), l.meta.decode); err != nil {
		return err
	}
	l.held.Store(l.meta.pinnedBytes + l.meta.survivorBytes)
	err := l.disk.scanSpace(spaceQueue, func(_ []byte, d *record.Decoder) {
		q := &Queue{Declaration: d.Declaration()}
		l.queues[q.ID] = q
	})
	if err != nil {
		return err
	}
	return l.disk.scanSpace(spaceTally, func(k []byte, d *record.Decoder) {
		if q := l.queues[keyNumber(k, 0)]; q != nil {
			q.Tally.decode(d)
		} else {
			d.Fail()
		}
	})
}

func (l *Ledger) dropCaches() {
	l.runs = map[record.RunKey]*Run{}
	l.pins = map[uint64]*pin{}
	l.cached = 0
}

// Apply implements journal.Machine.
func (l *Ledger) Apply(b *pebble.Batch, entries []journal.Entry) (released []uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.begin(b)
	for i, entry := range entries {
		if i > 0 && u.full() {
			released, err = u.finish()
			return released, cmp.Or(err, error(journal.Enough{Entries: i}))
		}
		if err := u.apply(entry); err != nil {
			return nil, fmt.Errorf("applying journal entry %d: %w", entry.Index, err)
		}
		if l.news != nil {
			l.news.endEntry(l.meta.Position)
		}
	}
	return u.finish()
}

// Holds implements journal.Machine.
func (l *Ledger) Holds(index uint64) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.pins[index]; p != nil {
		return p.live > 0, nil
	}
	return l.disk.get(key(spacePin, index), new(pin).decode)
}

// HeldBytes implements journal.Machine.
func (l *Ledger) HeldBytes() uint64 { return l.held.Load() }

// Contents is the state from which a live engine starts.
type Contents struct {
	Meta   Meta
	Queues []Queue // in the order of their ids
	Notes  map[string]string
	Disk   Reader
}

// Watch returns the state, and gathers News from now until Unwatch.
func (l *Ledger) Watch() (Contents, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := Contents{Meta: l.meta, Disk: l.disk, Notes: map[string]string{}}
	for q := range maps.Values(l.queues) {
		c.Queues = append(c.Queues, *q)
	}
	slices.SortFunc(c.Queues, func(a, b Queue) int { return cmp.Compare(a.ID, b.ID) })
	err := l.disk.scanSpace(spaceNote, func(k []byte, d *record.Decoder) {
		c.Notes[string(k[keyHead:])] = string(d.Bytes())
	})
	if err == nil {
		l.news = &untold{News: News{Position: l.meta.Position}}
	}
	return c, err
}

// Unwatch ends Watch.
func (l *Ledger) Unwatch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.news = nil
}
