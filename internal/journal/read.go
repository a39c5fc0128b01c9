package journal

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Why an entry cannot be read.
var (
	ErrBelowFloor = errors.New("the entry is at or below the journal's floor")
	ErrPastEnd    = errors.New("the entry is past the journal's end")
)

// Entries returns copies of the entries in [lo, hi): the first, and as many more as keep their
// data within maxBytes.
func (s *Store) Entries(lo, hi, maxBytes uint64) ([]Stored, error) {
	var entries []Stored
	var size uint64
	err := s.scan(lo, hi, func(e Stored) bool {
		size += uint64(len(e.Data))
		if size > maxBytes && len(entries) > 0 {
			return false
		}
		e.Data = bytes.Clone(e.Data)
		entries = append(entries, e)
		return true
	})
	return entries, err
}

// Term returns the term of an entry from the floor on.
func (s *Store) Term(index uint64) (term uint64, err error) {
	for _, known := range [...]Position{s.Floor(), s.Applied(), s.Last()} {
		if known.Index == index {
			return known.Term, nil
		}
	}
	err = s.scan(index, index+1, func(e Stored) bool {
		term = e.Term
		return true
	})
	return term, err
}

// scan visits the entries in [lo, hi) until told to stop. Their data lasts only for the visit.
func (s *Store) scan(lo, hi uint64, visit func(Stored) bool) error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: entryKey(lo), UpperBound: entryKey(hi)})
	if err != nil {
		return err
	}
	defer it.Close()
	// Checked once the iterator has fixed its view, in case the floor is rising.
	if lo <= s.Floor().Index {
		return ErrBelowFloor
	} else if hi > s.Last().Index+1 {
		return ErrPastEnd
	}
	for it.First(); lo < hi && it.Valid(); it.Next() {
		e, err := entryAt(it)
		if err != nil {
			return err
		} else if e.Index != lo {
			break
		}
		lo++
		if !visit(e) {
			return nil
		}
	}
	if it.Error() == nil && lo < hi {
		return damage("entry %d is missing", lo)
	}
	return it.Error()
}

func entryAt(it *pebble.Iterator) (Stored, error) {
	value, err := it.ValueAndErr()
	if err != nil {
		return Stored{}, err
	}
	return decodeEntry(it.Key(), value)
}

func (s *Store) findLast(applied Position) (Position, error) {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: entryKey(applied.Index + 1), UpperBound: entriesEnd})
	if err != nil {
		return applied, err
	}
	defer it.Close()
	if !it.Last() {
		return applied, it.Error()
	}
	e, err := entryAt(it)
	return e.position(), err
}

// ReadLocal returns the value of a Local, or nil if there is none.
func (s *Store) ReadLocal(name string) ([]byte, error) { return readLocal(s.db, name) }

func readLocal(r pebble.Reader, name string) ([]byte, error) {
	value, closer, err := r.Get(localKey(name))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer closer.Close()
	return append([]byte{}, value...), nil
}
