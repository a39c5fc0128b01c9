package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// Auditor is a Machine whose state can be checked, and restored from a backup.
type Auditor interface {
	Machine
	// Audit reads all the loaded state, and fails if it contradicts itself.
	Audit(ctx context.Context) (Census, error)
	// AuditEntry fails if the data of an entry that is yet to be applied does not parse.
	AuditEntry(data []byte) error
	// Leap writes to b that an unknown stretch of history is lost, and that whatever the machine
	// numbers goes on above position.
	Leap(b *pebble.Batch, position uint64) error
}

// Census counts what the applied state holds.
type Census struct {
	Queues, Messages, MessageBytes, DuplicateIDs uint64
	Survivors                                    uint64 // the messages that were copied out of their entry
}

// Report describes a directory that is whole.
type Report struct {
	Census
	Epoch     uint64
	Unapplied uint64 // entries that the census does not include
	Member    bool
}

// Check reads all of a directory that nobody has open, and writes nothing.
func Check(ctx context.Context, path string, machine Auditor) (Report, error) {
	s := &Store{dir: directory{vfs.Default, path}, log: zerolog.Nop(), machine: machine, memoryBytes: defaultMemoryBytes}
	report, err := s.check(ctx, machine)
	err = errors.Join(err, s.release())
	if err != nil {
		return report, fmt.Errorf("data directory %s: %w", path, err)
	}
	return report, nil
}

func (s *Store) check(ctx context.Context, machine Auditor) (_ Report, err error) {
	s.lock, err = s.dir.share()
	if err != nil {
		return Report{}, err
	}
	s.marker, err = s.dir.inspect()
	if err != nil {
		return Report{}, err
	} else if s.marker.syncs == 0 {
		return Report{}, errors.New("it holds no data. Give --data the directory that stompd serve used")
	}
	if err := s.openToCheck(ctx); err != nil {
		return Report{}, err
	}
	if err := s.load(); err != nil {
		return Report{}, blame(err)
	}
	return s.audit(ctx, machine)
}

func (s *Store) audit(ctx context.Context, machine Auditor) (Report, error) {
	census, err := machine.Audit(ctx)
	if ctx.Err() != nil {
		return Report{}, ctx.Err()
	} else if err != nil {
		return Report{}, blame(err)
	}
	if err := errors.Join(s.auditBelowFloor(), s.auditAboveFloor(machine)); err != nil {
		return Report{}, blame(err)
	}
	member, err := s.ReadLocal(LocalMember)
	return Report{census, s.Last().Term, s.Last().Index - s.Applied().Index, member != nil}, err
}

func (s *Store) auditBelowFloor() error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: entryKey(0), UpperBound: entryKey(s.Floor().Index + 1)})
	if err != nil {
		return err
	}
	defer it.Close()
	for it.First(); it.Valid(); it.Next() {
		if len(it.Key()) != entryKeySize {
			return fmt.Errorf("%q is not the key of an entry", it.Key())
		}
		index := binary.BigEndian.Uint64(it.Key()[1:])
		if held, err := s.machine.Holds(index); err != nil {
			return err
		} else if !held {
			return fmt.Errorf("entry %d is stored, but nothing refers to it", index)
		}
	}
	return it.Error()
}

func (s *Store) auditAboveFloor(machine Auditor) error {
	var bad error
	err := s.Survey(func(e Stored) {
		if bad == nil && e.forMachine() {
			if err := machine.AuditEntry(e.Data); err != nil {
				bad = fmt.Errorf("entry %d: %w", e.Index, err)
			}
		}
	})
	return errors.Join(err, bad)
}

// share keeps brokers out of the directory without writing to it, so it works on a read-only mount.
func (d directory) share() (io.Closer, error) {
	lock, err := lockShared(d.join(lockFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil && errors.Is(lockError(err), ErrLocked):
		return nil, errStopFirst
	default:
		return lock, err
	}
}

var errStopFirst = fmt.Errorf("%w. Stop that one first", ErrLocked)

// unlocked keeps Pebble from making its own lock file.
type unlocked struct{ vfs.FS }

func (unlocked) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }
