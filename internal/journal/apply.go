package journal

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

const replayBytes = 4 << 20

// Apply gives the Machine the next committed entries, if any, raises the floor, if it is higher,
// and stores locals. It does not sync, since the journal can replay it. The entries may take several
// batches; the floor and the locals share one with the last entry.
func (s *Store) Apply(entries []Stored, floor Position, locals ...Local) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	for more := true; more; more = len(entries) > 0 {
		var err error
		entries, err = s.apply(entries, floor, locals)
		if err != nil {
			return s.fail(fmt.Errorf("applying the journal: %w", err))
		}
	}
	wake(s.wakeRescuer)
	wake(s.wakeJanitor)
	return nil
}

// apply commits one batch, and returns the entries that are left for the next.
func (s *Store) apply(entries []Stored, floor Position, locals []Local) (rest []Stored, err error) {
	b := s.newBatch(smallBatchBytes)
	defer b.Close()
	applied, err := s.runMachine(b, entries)
	if err != nil {
		return nil, err
	}
	rest = entries[applied.Index-s.Applied().Index:]
	if len(rest) > 0 {
		floor = Position{}
		locals = nil
	}
	return rest, s.commitApplied(b, applied, floor, locals)
}

func (s *Store) commitApplied(b *pebble.Batch, applied, floor Position, locals []Local) (err error) {
	if floor.Index > applied.Index {
		return fmt.Errorf("the floor %d would pass the applied position %d", floor.Index, applied.Index)
	}
	floor, err = s.raiseFloor(b, floor)
	if err != nil {
		return err
	}
	if err := putLocals(b, locals); err != nil {
		return err
	}
	// The floor is published first, so that a reader who misses an entry can see why.
	s.mu.Lock()
	s.floor = floor
	s.mu.Unlock()
	if err := s.commit(b, pebble.NoSync); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applied = applied
	return nil
}

// runMachine returns the new applied position.
func (s *Store) runMachine(b *pebble.Batch, entries []Stored) (Position, error) {
	applied := s.Applied()
	if len(entries) == 0 {
		return applied, nil
	}
	end := entries[len(entries)-1].position()
	if entries[0].Index != applied.Index+1 || end.Index > s.Last().Index || !consecutive(entries) {
		return applied, fmt.Errorf("entries %d to %d are not the written ones after %d", entries[0].Index, end.Index, applied.Index)
	}
	s.scratch = s.scratch[:0]
	for _, e := range entries {
		if e.forMachine() {
			s.scratch = append(s.scratch, Entry{e.Index, e.Data})
		}
	}
	defer clear(s.scratch)
	if len(s.scratch) > 0 {
		released, err := s.machine.Apply(b, s.scratch)
		if enough, ok := errors.AsType[Enough](err); ok {
			last := s.scratch[enough.Entries-1].Index
			end = entries[last-entries[0].Index].position()
			err = nil
		}
		if err := errors.Join(err, s.deleteReleased(b, released)); err != nil {
			return applied, err
		}
	}
	return end, putNumbers(b, appliedKey, end.Index, end.Term)
}

// deleteReleased leaves the entries above the floor for raiseFloor to find.
func (s *Store) deleteReleased(b *pebble.Batch, released []uint64) (err error) {
	floor := s.Floor().Index
	for _, index := range released {
		if index <= floor {
			err = errors.Join(err, s.deleteEntry(b, index))
		}
	}
	return err
}

// raiseFloor deletes the entries that it passes and nothing holds, and returns the new floor.
func (s *Store) raiseFloor(b *pebble.Batch, to Position) (Position, error) {
	from := s.Floor()
	if to.Index <= from.Index {
		return from, nil
	}
	for index := from.Index + 1; index <= to.Index; index++ {
		held, err := s.machine.Holds(index)
		if err == nil && !held {
			err = s.deleteEntry(b, index)
		}
		if err != nil {
			return from, err
		}
	}
	return to, putNumbers(b, floorKey, to.Index, to.Term)
}

func (s *Store) deleteEntry(b *pebble.Batch, index uint64) error {
	s.deleted.add(index)
	s.spills.drop(index)
	return b.Delete(entryKey(index), nil)
}

// Replay applies the stored entries up to an index that is known to be committed.
func (s *Store) Replay(upTo uint64) error {
	for s.Applied().Index < upTo {
		entries, err := s.Entries(s.Applied().Index+1, upTo+1, replayBytes)
		if err != nil {
			return err
		}
		if err := s.Apply(entries, Position{}); err != nil {
			return err
		}
	}
	return nil
}
