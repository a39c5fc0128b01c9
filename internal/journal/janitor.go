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

// keepTidy makes disk space come back. Pebble compacts only as writes push it to, so without this
// a drained backlog would stay on disk until the next one came. It sleeps while nothing is applied.
func (s *Store) keepTidy(ctx context.Context) {
	var peakHeld uint64
	for pause(ctx, janitorInterval, nil) {
		more, err := s.tidy(ctx)
		if err != nil {
			s.log.Error().Err(s.fail(fmt.Errorf("tidying the journal: %w", err))).Msg("storage failed")
			return
		}
		err = errors.Join(s.reclaimEntries(ctx), s.reclaimState(ctx, &peakHeld))
		if err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("cannot reclaim disk space")
		}
		if !more {
			select {
			case <-ctx.Done():
			case <-s.wakeJanitor:
			}
		}
	}
}

// tidy lets the machine copy survivors for a while, and reports whether it has more to do.
func (s *Store) tidy(ctx context.Context) (more bool, err error) {
	for start := time.Now(); ; {
		more, err = s.tidyStep()
		if err != nil || !more || time.Since(start) > 4*janitorInterval || !pause(ctx, tidyRest, nil) {
			return more, err
		}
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
