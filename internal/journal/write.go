package journal

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// maxRetainedBatchBytes is the largest batch buffer that is used again.
const maxRetainedBatchBytes = 4 << 20

// Write stores consecutive entries and locals in one batch. The entries replace every unapplied
// one from their first index on. With sync, this and all earlier writes are durable on return.
func (s *Store) Write(entries []Stored, sync bool, locals ...Local) error {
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
	if err := s.write(entries, sync, locals); err != nil {
		return s.fail(fmt.Errorf("writing to the journal: %w", err))
	}
	wake(s.wakeWatcher)
	return nil
}

func (s *Store) write(entries []Stored, sync bool, locals []Local) error {
	size := 1 << 10
	for _, e := range entries {
		size += len(e.Data) + 64
	}
	b := s.db.NewBatch(pebble.WithInitialSizeBytes(size), pebble.WithMaxRetainedSizeBytes(maxRetainedBatchBytes))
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
	if err := s.commit(b, &pebble.WriteOptions{Sync: sync}); err != nil {
		return err
	}
	if sync {
		s.syncs.Store(syncs)
		s.noteRecent(syncs)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = last
	return nil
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
