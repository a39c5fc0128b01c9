package journal

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/cockroachdb/pebble/v2"
)

const (
	smallBatchBytes       = 1 << 10
	maxRetainedBatchBytes = 4 << 20 // the largest batch buffer that is used again
)

// Write stores consecutive entries and locals in one batch. The entries replace every unapplied
// one from their first index on. With sync, this and all earlier writes are durable on return.
func (s *Store) Write(entries []Stored, sync bool, locals ...Local) error {
	return s.writeWhile(entries, sync, locals, nil)
}

// writeWhile is Write. If meanwhile is not nil it is called while the disk syncs, when the entries
// can be read and applied. Whatever it writes follows them in the log, and so never outlives them.
func (s *Store) writeWhile(entries []Stored, sync bool, locals []Local, meanwhile func()) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	for _, e := range entries {
		if !e.forMachine() {
			continue
		}
		if err := s.Prepare(e.Data); err != nil {
			return err
		}
	}
	if err := s.write(entries, sync, locals, meanwhile); err != nil {
		return s.fail(fmt.Errorf("writing to the journal: %w", err))
	}
	wake(s.wakeWatcher)
	return nil
}

// newBatch returns a batch with room for about size bytes. All batches share one pool, which
// replaces a buffer that is too small by one of just the size asked for, so that is rounded up.
func (s *Store) newBatch(size int) *pebble.Batch {
	if size < maxRetainedBatchBytes {
		size = 1 << bits.Len(uint(size))
	}
	return s.db.NewBatch(pebble.WithInitialSizeBytes(size), pebble.WithMaxRetainedSizeBytes(maxRetainedBatchBytes))
}

func (s *Store) write(entries []Stored, sync bool, locals []Local, meanwhile func()) error {
	size := smallBatchBytes
	for _, e := range entries {
		size += len(e.Data) + 64
	}
	b := s.newBatch(size)
	defer b.Close()
	last, err := s.putEntries(b, entries)
	syncs := s.syncs.Load()
	if sync {
		syncs++
		err = errors.Join(err, putNumbers(b, syncsKey, syncs))
	}
	if err := errors.Join(err, putLocals(b, locals)); err != nil {
		return err
	}
	if meanwhile == nil {
		err = s.commit(b, &pebble.WriteOptions{Sync: sync})
	} else {
		err = s.commitWhile(b, func() {
			s.setLast(last)
			meanwhile()
		})
	}
	if err != nil {
		return err
	}
	if sync {
		s.syncs.Store(syncs)
		s.noteRecent(syncs)
	}
	s.setLast(last)
	return nil
}

func (s *Store) setLast(last Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = last
}

// putEntries returns where the journal will end.
func (s *Store) putEntries(b *pebble.Batch, entries []Stored) (Position, error) {
	last := s.Last()
	if len(entries) == 0 {
		return last, nil
	}
	first := entries[0].Index
	applied := s.Applied().Index
	if first <= applied || first > last.Index+1 || !consecutive(entries) {
		return last, fmt.Errorf("entries from %d do not fit a journal applied to %d and ending at %d", first, applied, last.Index)
	}
	var err error
	for _, e := range entries {
		err = errors.Join(err, putEntry(b, e))
		if len(e.Data) >= hugeEntryBytes {
			s.huge.add(e.Index)
		}
	}
	end := entries[len(entries)-1].position()
	for index := end.Index + 1; index <= last.Index; index++ {
		err = errors.Join(err, b.Delete(entryKey(index), nil))
	}
	return end, err
}

func consecutive(entries []Stored) bool {
	for i, e := range entries {
		if e.Index != entries[0].Index+uint64(i) {
			return false
		}
	}
	return true
}
