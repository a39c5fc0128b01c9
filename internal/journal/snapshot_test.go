package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// exported returns the snapshot of a store that holds entry 1 below its floor and 3 above it. Entry
// 2 is dead, and 5 was applied after the snapshot was taken.
func exported(t *testing.T) []byte {
	s, _ := openShelf(t, vfs.NewMem())
	entries := []Stored{{1, 1, 0, []byte("h one")}, {2, 1, 0, []byte("h two")}, {3, 2, 0, []byte("h three")}, {4, 2, 0, drop(2)}, {5, 2, 0, drop(1)}}
	check(t, s.Write(entries, true, Local{"vote", []byte("the sender's")}))
	check(t, s.Apply(entries[:4], Position{1, 1}))
	snapshot, err := s.Snapshot()
	check(t, err)
	check(t, s.Apply(entries[4:], Position{5, 2}))
	var stream bytes.Buffer
	check(t, errors.Join(snapshot.Export(&stream), snapshot.Close()))
	return stream.Bytes()
}

func TestSnapshotCarriesWhatIsHeldAndNothingElse(t *testing.T) {
	s, m := openShelf(t, vfs.NewMem())
	goAlone(t, s, []byte("h old"), []byte("h old"), []byte("h old"), []byte("h old"), []byte("h old"))
	received, err := s.Receive(bytes.NewReader(exported(t)))
	check(t, err)
	if !m.has(6) {
		t.Error("the old state was gone before Install")
	}
	check(t, s.Install(received, Local{"mine", []byte("x")}))
	for index, want := range map[uint64]bool{1: true, 2: false, 3: true, 4: false, 5: false, 6: false} {
		if held, _ := m.Holds(index); m.has(index) != want || held != want {
			t.Errorf("entry %d: stored %v and held %v, want %v", index, m.has(index), held, want)
		}
	}
	if at := (Position{4, 2}); s.Floor() != at || s.Applied() != at || s.Last() != at {
		t.Errorf("floor %v, applied %v, last %v, want %v", s.Floor(), s.Applied(), s.Last(), at)
	}
	vote, _ := s.ReadLocal("vote")
	if mine, _ := s.ReadLocal("mine"); vote != nil || mine == nil {
		t.Errorf("locals: the sender's is %q, and the receiver's %q", vote, mine)
	}
}

func TestDamagedSnapshotIsRefused(t *testing.T) {
	stream := exported(t)
	s, err := Open(Options{Dir: testDir, FS: vfs.NewMem(), Machine: &shelf{}, MemoryBytes: 1 << 20})
	check(t, err)
	defer s.Close()
	for i := range stream {
		flipped := bytes.Clone(stream)
		flipped[i] ^= 0x10
		for _, bad := range [][]byte{flipped, stream[:i]} {
			if _, err := s.Receive(bytes.NewReader(bad)); !errors.Is(err, ErrBadSnapshot) {
				t.Fatalf("with damage at byte %d of %d: %v", i, len(stream), err)
			}
		}
	}
}

func TestPowerLossDuringInstallLeavesOldOrNew(t *testing.T) {
	disk := vfs.NewCrashableMem()
	crashes := make(chan *vfs.MemFS, 1000)
	armed := make(chan struct{})
	files := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		select {
		case <-armed:
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && len(crashes) < cap(crashes)/2 {
				crashes <- disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(uint64(len(crashes)), 0))})
			}
		default:
		}
		return nil
	}))
	s, _ := openShelf(t, files)
	goAlone(t, s, []byte("h old"))
	stream := exported(t)
	close(armed)
	received, err := s.Receive(bytes.NewReader(stream))
	check(t, err)
	check(t, s.Install(received))
	crashes <- disk.CrashClone(vfs.CrashCloneCfg{})

	var old, fresh int
	for range len(crashes) {
		m := &shelf{}
		after, err := Open(Options{Dir: testDir, FS: <-crashes, Machine: m, MemoryBytes: 1 << 20})
		check(t, err)
		switch last := after.Last(); {
		case last == Position{2, 1} && m.has(2) && !m.has(3):
			old++
		case last == Position{4, 2} && m.has(1) && m.has(3) && !m.has(2):
			fresh++
		default:
			t.Errorf("a mixture, ending at %v", last)
		}
		check(t, after.Close())
	}
	if old == 0 || fresh == 0 {
		t.Errorf("%d crashes left the old state, and %d the new", old, fresh)
	}
}

func TestRestartKeepsTheStateAndDropsTheRest(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s, _ := openShelf(t, disk)
	entries := []Stored{{1, 1, 0, []byte("h kept")}, {2, 1, 0, []byte("not held")}, {3, 1, 0, []byte("h unapplied")}, {4, 1, 0, nil}}
	check(t, s.Write(entries, true))
	check(t, s.Apply(entries[:2], Position{}))
	check(t, s.Restart(Position{3, 7}))
	s, m := openShelf(t, disk.CrashClone(vfs.CrashCloneCfg{}))
	if s.Last() != (Position{3, 7}) || s.Floor() != s.Last() || !m.has(1) || m.has(2) || m.has(3) {
		t.Errorf("last %v, floor %v, entries %v %v %v", s.Last(), s.Floor(), m.has(1), m.has(2), m.has(3))
	}
}

func TestDataSetAsideStillOpens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s, err := Open(Options{Dir: dir, Machine: &shelf{}})
	check(t, err)
	goAlone(t, s, []byte("h precious"))
	if _, err := SetAside(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("setting aside a directory in use: %v", err)
	}
	check(t, s.Close())
	aside, err := SetAside(dir)
	check(t, err)

	outer := openWith(t, Options{Dir: dir, Machine: &shelf{}})
	if has, _ := outer.HasSetAside(); !has || outer.Last().Index != 0 {
		t.Errorf("the outer directory ends at %v, and knows of data set aside: %v", outer.Last(), has)
	}
	m := &shelf{}
	if openWith(t, Options{Dir: aside, Machine: m}); !m.has(2) {
		t.Error("the data set aside lacks its entry")
	}
}
