package journal

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// staged is a database being filled beside the current one, which a crash leaves in charge.
type staged struct {
	db     *pebble.DB
	dir    directory
	number int
	format int // of what it is filled with
	fuse   *fuse
	batchCounter
}

// stage makes an empty database. There may be one at a time.
func (s *Store) stage(format int) (*staged, error) {
	number := s.currentMarker().database + 1
	if err := s.dir.fs.RemoveAll(s.dir.join(databaseName(number))); err != nil {
		return nil, err
	}
	db, err := s.openGuarded(number, s.databaseOptions(s.dir.fs))
	if err != nil {
		return nil, err
	}
	return &staged{db: db, dir: s.dir, number: number, format: format, fuse: &s.fuse}, nil
}

func (st *staged) discard() error {
	return errors.Join(st.db.Close(), st.dir.fs.RemoveAll(st.dir.join(databaseName(st.number))))
}

// switchTo replaces the database with a staged one that holds the state as of applied. Only the
// given locals exist afterwards. It takes st over, whatever the outcome.
func (s *Store) switchTo(st *staged, applied Position, locals ...Local) error {
	s.stopBackground()
	syncs := s.syncs.Load() + 1
	if err := st.seal(syncs, applied, locals); err != nil {
		return s.fail(errors.Join(err, st.discard()))
	}
	before := s.Format()
	err := s.changeMarker(func(m *marker) {
		m.database = st.number
		m.syncs = syncs
		m.format = max(m.format, st.format)
	})
	if err != nil { // which one it names is now unknown, so both stay
		return s.fail(errors.Join(err, st.db.Close()))
	}
	s.tellFormat(before)
	old := s.db
	s.db = st.db
	if err := errors.Join(s.load(), old.Close(), s.dir.removeOtherDatabases(st.number)); err != nil {
		return s.fail(err)
	}
	s.startBackground()
	return nil
}

// seal writes the positions and makes the database durable.
func (st *staged) seal(syncs uint64, applied Position, locals []Local) error {
	b := st.db.NewBatch()
	defer b.Close()
	if err := errors.Join(
		putNumbers(b, syncsKey, syncs),
		putNumbers(b, appliedKey, applied.Index, applied.Term),
		putNumbers(b, floorKey, applied.Index, applied.Term),
		putLocals(b, locals),
	); err != nil {
		return err
	}
	return errors.Join(st.commit(b, pebble.Sync), syncDirectory(st.dir.fs, st.dir.path))
}
