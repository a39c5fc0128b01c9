package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// retiredPrefix starts the name of a subdirectory that SetAside made.
const retiredPrefix = "retired-"

// Survey visits every entry above the floor. Its data lasts only for the visit.
func (s *Store) Survey(visit func(Stored)) error {
	return s.scan(s.Floor().Index+1, s.Last().Index+1, func(e Stored) bool {
		visit(e)
		return true
	})
}

// Restart drops the unapplied entries, and makes the journal go on from at with the applied state
// as it is. It is durable on return, and nothing may write or apply beside it.
func (s *Store) Restart(at Position, locals ...Local) error {
	if err := s.restart(at, locals); err != nil {
		return s.fail(fmt.Errorf("restarting the journal: %w", err))
	}
	return s.Write(nil, true)
}

func (s *Store) restart(at Position, locals []Local) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	applied, last := s.Applied(), s.Last()
	if err := s.Err(); err != nil {
		return err
	} else if at.Index < applied.Index {
		return fmt.Errorf("%d is before the applied position %d", at.Index, applied.Index)
	}
	b := s.db.NewBatch()
	defer b.Close()
	_, err := s.raiseFloor(b, applied)
	for index := applied.Index + 1; index <= last.Index; index++ {
		err = errors.Join(err, s.deleteEntry(b, index))
	}
	err = errors.Join(err, putNumbers(b, floorKey, at.Index, at.Term), putNumbers(b, appliedKey, at.Index, at.Term), putLocals(b, locals))
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.floor, s.applied, s.last = at, at, at
	s.mu.Unlock()
	return s.commit(b, pebble.NoSync)
}

// SetAside moves the data of a directory that nobody has open into a new subdirectory, which it
// returns. That is a data directory in its own right, and the outer one then counts as empty.
func SetAside(path string) (string, error) {
	d := directory{vfs.Default, path}
	lock, err := d.fs.Lock(d.join(lockFile))
	if err != nil {
		return "", lockError(err)
	}
	defer lock.Close()
	names, err := d.fs.List(path)
	if err != nil {
		return "", err
	}
	aside := d.join(retiredPrefix + time.Now().UTC().Format("20060102-150405.000"))
	if err := makeDirectory(d.fs, aside); err != nil {
		return "", err
	}
	// The marker goes last, so that a crash half-way leaves a damaged directory, not an empty one.
	slices.Sort(names)
	if i := slices.Index(names, markerFile); i >= 0 {
		names = append(slices.Delete(names, i, i+1), markerFile)
	}
	for _, name := range names {
		if isDatabase(name) || name == markerFile || name == recentFile || name == suspectFile {
			if err := d.fs.Rename(d.join(name), d.fs.PathJoin(aside, name)); err != nil {
				return "", err
			}
		}
	}
	if err := d.fs.Remove(d.join(ballastFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return aside, errors.Join(syncDirectory(d.fs, aside), syncDirectory(d.fs, path))
}

func isSetAside(name string) bool { return strings.HasPrefix(name, retiredPrefix) }

// HasSetAside reports whether the directory holds data that SetAside moved.
func (s *Store) HasSetAside() (bool, error) {
	names, err := s.dir.fs.List(s.dir.path)
	return slices.ContainsFunc(names, isSetAside), err
}
