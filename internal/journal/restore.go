package journal

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

var errRestoring = errors.New("a restore into it has not finished. Wait for that, or run stompd restore again")

// Restore makes a standalone data directory from a backup. A failure leaves it empty, and a crash
// leaves one that only another Restore accepts.
func Restore(ctx context.Context, files vfs.FS, path string, machine Auditor, backup io.Reader) (Report, error) {
	in := &snapshotReader{r: bufio.NewReaderSize(backup, snapshotBuffer)}
	at, err := in.header()
	if err != nil {
		return Report{}, err
	}
	s := &Store{dir: directory{files, path}, log: zerolog.Nop(), machine: machine, memoryBytes: defaultMemoryBytes}
	s.lock, err = s.dir.claimToRestore()
	if err != nil {
		return Report{}, fmt.Errorf("data directory %s: %w", path, err)
	}
	defer s.lock.Close()
	report, err := s.restore(ctx, in, at, machine)
	if err != nil {
		if failure := s.dir.undoRestore(); failure != nil {
			return report, errors.Join(err, failure)
		}
	}
	return report, errors.Join(err, files.Remove(s.dir.join(restoringFile)), syncDirectory(files, path))
}

func (d directory) claimToRestore() (io.Closer, error) {
	_, err := d.fs.Stat(d.join(lockFile))
	if errors.Is(err, fs.ErrNotExist) { // then nobody has it, and a stranger's directory gets no lock file
		err = d.requireEmpty()
	}
	if err != nil {
		return nil, err
	}
	if err := makeDirectory(d.fs, d.path); err != nil {
		return nil, err
	}
	lock, err := d.fs.Lock(d.join(lockFile))
	if err != nil {
		err = lockError(err)
		if errors.Is(err, ErrLocked) {
			err = fmt.Errorf("%w. Give --data an empty or new directory", ErrLocked)
		}
		return nil, err
	}
	if err := d.beginRestore(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (d directory) requireEmpty() error {
	names, err := d.fs.List(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.Contains(names, restoringFile) {
		return nil
	}
	names = significant(names)
	if len(names) > 0 {
		return fmt.Errorf("it is not empty: it holds %q. Move it away, or give --data an empty or new directory", slices.Min(names))
	}
	return nil
}

func (d directory) beginRestore() error {
	if err := d.requireEmpty(); err != nil {
		return err
	}
	f, err := d.fs.Create(d.join(restoringFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Close(), syncDirectory(d.fs, d.path)); err != nil {
		return err
	}
	return d.undoRestore()
}

func (d directory) undoRestore() error {
	return errors.Join(d.fs.RemoveAll(d.join(markerFile)), d.removeOtherDatabases(0), syncDirectory(d.fs, d.path))
}

func (s *Store) restore(ctx context.Context, in *snapshotReader, at Position, machine Auditor) (_ Report, err error) {
	st, err := s.stage(in.format)
	if err != nil {
		return Report{}, err
	}
	defer func() { err = s.fuse.verdict(errors.Join(err, st.db.Close())) }()
	if err := s.fill(st, in); err != nil {
		return Report{}, err
	}
	if err := in.end(); err != nil {
		return Report{}, err
	}
	// The broker that was backed up went on, and so may earlier restores of this backup have. Their
	// clients hold its epochs and positions, which must never come again. Nothing here knows how
	// far they got, but none starts an epoch each millisecond.
	at.Term = max(at.Term+1000, uint64(time.Now().UnixMilli()))
	s.db = st.db
	s.marker = marker{store: rand.Text(), database: st.number, syncs: 1, format: st.format}
	if err := st.seal(s.marker.syncs, at, nil); err != nil {
		return Report{}, err
	}
	report, err := s.auditRestored(ctx, at, machine)
	if err != nil {
		return report, err
	}
	if err := s.Leap(machine); err != nil {
		return report, err
	}
	// Flushed, since no marker would miss this last batch if its log were damaged.
	if err := s.fuse.verdict(s.db.Flush()); err != nil {
		return report, err
	}
	return report, s.dir.writeMarker(s.marker)
}

// Leap tells the store's machine, durably, that a stretch of history may be lost. Nothing knows how
// far its positions got, but no broker stores ten million messages a second.
func (s *Store) Leap(machine Auditor) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	b := s.db.NewBatch()
	defer b.Close()
	if err := machine.Leap(b, uint64(time.Now().UnixNano()/100)); err != nil {
		return err
	}
	return s.commit(b, pebble.Sync)
}

func (s *Store) auditRestored(ctx context.Context, at Position, machine Auditor) (report Report, err error) {
	err = blame(s.load())
	if err == nil && s.Last() != at {
		err = damage("it has entries past its own position")
	}
	if err == nil {
		report, err = s.audit(ctx, machine)
	}
	if found, ok := errors.AsType[damageError](err); ok {
		err = fmt.Errorf("%w: %s", ErrBadSnapshot, string(found))
	}
	return report, err
}
