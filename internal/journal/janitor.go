package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	janitorInterval = 500 * time.Millisecond
	// rescueInterval is short so that entries are mostly emptied before they leave the memtable.
	rescueInterval = 20 * time.Millisecond
	// tidyRest leaves most of the time between steps to Apply.
	tidyRest = 2 * time.Millisecond
	// slackBytes of dead data are not worth a compaction.
	slackBytes = 32 << 20
)

// indexRange is the indexes in [lo, hi).
type indexRange struct{ lo, hi uint64 }

func (r *indexRange) add(index uint64) {
	if r.lo == r.hi {
		r.lo = index
	}
	r.lo, r.hi = min(r.lo, index), max(r.hi, index+1)
}

// keepRescuing lets the machine copy survivors out of entries. It sleeps while nothing is applied.
func (s *Store) keepRescuing(ctx context.Context) {
	for rest := rescueInterval; pause(ctx, rest, nil); {
		more, err := s.tidyStep()
		if err != nil {
			s.log.Error().Err(s.fail(fmt.Errorf("tidying the journal: %w", err))).Msg("storage failed")
			return
		}
		rest = tidyRest
		if !more {
			rest = rescueInterval
			awaitWake(ctx, s.wakeRescuer)
		}
	}
}

// keepReclaiming makes disk space come back. Pebble compacts only as writes push it to, so without this
// a drained backlog would stay on disk until the next one came. It sleeps while nothing changes.
func (s *Store) keepReclaiming(ctx context.Context) {
	var peakHeld uint64
	for pause(ctx, janitorInterval, nil) && s.Err() == nil {
		err := errors.Join(s.reclaimEntries(ctx), s.reclaimState(ctx, &peakHeld))
		if err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("cannot reclaim disk space")
		}
		awaitWake(ctx, s.wakeJanitor)
	}
}

func awaitWake(ctx context.Context, woken <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-woken:
	}
}

func (s *Store) tidyStep() (more bool, err error) {
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := s.Err(); err != nil {
		return false, err
	}
	b := s.db.NewBatch()
	defer b.Close()
	released, more, err := s.machine.Tidy(b, s.Floor().Index)
	err = errors.Join(err, s.deleteReleased(b, released))
	if err == nil && !b.Empty() {
		err = s.commit(b, pebble.NoSync)
		wake(s.wakeJanitor)
	}
	if err != nil {
		err = s.fail(err) // before the next Apply can use the machine
	}
	return more, err
}

func (s *Store) heldBytes() uint64 {
	s.applying.Lock()
	defer s.applying.Unlock()
	return s.machine.HeldBytes()
}

// reclaimEntries compacts where entries were deleted, once enough below the floor is dead to pay
// for rewriting the living ones among them.
func (s *Store) reclaimEntries(ctx context.Context) error {
	used, err := s.db.EstimateDiskUsage(entryKey(0), entryKey(s.Floor().Index))
	if err != nil {
		return err
	}
	held := s.heldBytes()
	tolerated := held/2 + slackBytes
	if s.Full() {
		tolerated = slackBytes / 8
	}
	if used <= held+tolerated {
		return nil
	}
	s.applying.Lock()
	deleted := s.deleted
	s.deleted = indexRange{}
	s.applying.Unlock()
	if deleted.lo == deleted.hi {
		return nil
	}
	err = s.db.Compact(ctx, entryKey(deleted.lo), entryKey(deleted.hi), true)
	if err != nil {
		s.applying.Lock()
		defer s.applying.Unlock()
		s.deleted.add(deleted.lo) // for the next try
		s.deleted.add(deleted.hi - 1)
	}
	return err
}

// reclaimState compacts the machine's keys, where survivors lie, each time the backlog has halved.
func (s *Store) reclaimState(ctx context.Context, peakHeld *uint64) error {
	held := s.heldBytes()
	*peakHeld = max(*peakHeld, held)
	if *peakHeld <= 2*held+slackBytes {
		return nil
	}
	*peakHeld = held
	start, end := []byte{MachinePrefix}, []byte{MachinePrefix + 1}
	if used, err := s.db.EstimateDiskUsage(start, end); err != nil || used <= held+slackBytes {
		return err
	}
	return s.db.Compact(ctx, start, end, true)
}
