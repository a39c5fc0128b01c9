package journal

import (
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// shelf is a small Machine. It holds each entry that starts with 'h' until one made by drop names it.
type shelf struct {
	src     Source
	sizes   map[uint64]uint64
	bytes   uint64
	applied []uint64
	evict   uint64 // an entry for Tidy to release
	broken  error
}

func drop(indexes ...uint64) []byte {
	payload := []byte{'d'}
	for _, index := range indexes {
		payload = binary.BigEndian.AppendUint64(payload, index)
	}
	return payload
}

func shelfKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{MachinePrefix}, index)
}

func (m *shelf) Load(src Source) error {
	m.src, m.sizes, m.bytes = src, map[uint64]uint64{}, 0
	it, err := src.NewIter(&pebble.IterOptions{LowerBound: []byte{MachinePrefix}, UpperBound: []byte{MachinePrefix + 1}})
	if err != nil {
		return err
	}
	for it.First(); it.Valid(); it.Next() {
		size := binary.BigEndian.Uint64(it.Value())
		m.sizes[binary.BigEndian.Uint64(it.Key()[1:])] = size
		m.bytes += size
	}
	return it.Close()
}

func (m *shelf) Apply(b *pebble.Batch, entries []Entry) (released []uint64, err error) {
	for _, e := range entries {
		m.applied = append(m.applied, e.Index)
		switch e.Data[0] {
		case 'h':
			m.sizes[e.Index] = uint64(len(e.Data))
			m.bytes += uint64(len(e.Data))
			err = errors.Join(err, putNumbers(b, shelfKey(e.Index), uint64(len(e.Data))))
		case 'd':
			for rest := e.Data[1:]; len(rest) > 0; rest = rest[8:] {
				index := binary.BigEndian.Uint64(rest)
				released = append(released, index)
				err = errors.Join(err, m.release(b, index))
			}
		}
	}
	return released, errors.Join(err, m.broken)
}

func (m *shelf) release(b *pebble.Batch, index uint64) error {
	m.bytes -= m.sizes[index]
	delete(m.sizes, index)
	return b.Delete(shelfKey(index), nil)
}

func (m *shelf) Holds(index uint64) (bool, error) { return m.sizes[index] > 0, nil }
func (m *shelf) HeldBytes() uint64                { return m.bytes }

func (m *shelf) Tidy(b *pebble.Batch, floor uint64) ([]uint64, bool, error) {
	if m.sizes[m.evict] == 0 || m.evict > floor {
		return nil, false, nil
	}
	return []uint64{m.evict}, false, m.release(b, m.evict)
}

func (m *shelf) has(index uint64) bool {
	_, err := m.src.ReadEntry(index)
	return err == nil
}

const testDir = "var/data"

func tryOpen(files vfs.FS) (*Store, error) {
	return Open(Options{Dir: testDir, FS: files, Log: zerolog.Nop(), Machine: &shelf{}})
}

func openWith(t testing.TB, o Options) *Store {
	t.Helper()
	s, err := Open(o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func openShelf(t testing.TB, files vfs.FS) (*Store, *shelf) {
	t.Helper()
	m := &shelf{}
	return openWith(t, Options{Dir: testDir, FS: files, Machine: m}), m
}

func goAlone(t testing.TB, s *Store, payloads ...[]byte) Log {
	t.Helper()
	log, err := s.Standalone()
	check(t, err)
	for _, payload := range payloads {
		check(t, log.Append([][]byte{payload}))
	}
	return log
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitUntil(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
