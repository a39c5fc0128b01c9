package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// crashAtEachStep does something to a store in the first format. It wants every power loss on the way
// to leave a directory that opens, and that is in format 2 if it holds anything of that format.
func crashAtEachStep(t *testing.T, do func(*Store), holdsNewer func(*Store) bool) {
	var (
		mu       sync.Mutex
		armed    bool
		remnants []*vfs.MemFS
	)
	disk, dice := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	crash := func() {
		for _, percent := range []int{0, 50, 100} {
			remnants = append(remnants, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: dice}))
		}
	}
	s, _ := openShelf(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if armed && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			crash()
		}
		return nil
	})))
	goAlone(t, s)
	mu.Lock()
	armed = true
	mu.Unlock()
	do(s)
	mu.Lock()
	armed = false
	crash()
	mu.Unlock()

	var older, newer int
	for i, remnant := range remnants {
		left, err := Open(Options{Dir: testDir, FS: remnant, Machine: &shelf{}, MemoryBytes: 1 << 20})
		check(t, err)
		switch {
		case holdsNewer(left) && left.Format() != 2:
			t.Errorf("crash %d of %d left data of format 2 under format %d", i, len(remnants), left.Format())
		case holdsNewer(left):
			newer++
		case left.Format() == FirstFormat:
			older++
		}
		check(t, left.Close())
	}
	if older == 0 || newer < 3 {
		t.Errorf("%d crashes left the old format, and %d the new data", older, newer)
	}
}

func TestTheMarkerIsRaisedBeforeTheEntryIsWritten(t *testing.T) {
	crashAtEachStep(t,
		func(s *Store) { check(t, s.Write([]Stored{{Index: 2, Term: 1, Data: RaiseEntry(2)}}, true)) },
		func(s *Store) bool { return s.Last().Index == 2 })
}

func TestASnapshotBringsItsFormat(t *testing.T) {
	source, _ := openShelf(t, vfs.NewMem())
	goAlone(t, source, RaiseEntry(2), []byte("held"))
	snap, err := source.Snapshot()
	check(t, err)
	var stream bytes.Buffer
	check(t, errors.Join(snap.Export(&stream), snap.Close()))

	crashAtEachStep(t,
		func(s *Store) {
			received, err := s.Receive(&stream)
			check(t, err)
			check(t, s.Install(received))
		},
		func(s *Store) bool { return s.Applied() == snap.Position })
}

func TestAnEntryOfAnUnknownFormatIsNotWritten(t *testing.T) {
	s, _ := openShelf(t, vfs.NewMem())
	err := goAlone(t, s).Append([][]byte{RaiseEntry(NewestFormat + 1)})
	if !errors.Is(err, ErrNewer) || s.Last().Index != 1 || s.Format() != FirstFormat {
		t.Errorf("got %v, a journal to %d and format %d", err, s.Last().Index, s.Format())
	}
}
