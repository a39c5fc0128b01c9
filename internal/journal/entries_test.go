package journal

import (
	"errors"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func afterPowerLoss(files *vfs.MemFS) *vfs.MemFS { return files.CrashClone(vfs.CrashCloneCfg{}) }

func heldEntries(term uint64, indexes ...uint64) (entries []Stored) {
	for _, index := range indexes {
		entries = append(entries, Stored{Index: index, Term: term, Data: []byte("held")})
	}
	return entries
}

func TestAppendOutlastsPowerLossAndEpochsRise(t *testing.T) {
	files := vfs.NewCrashableMem()
	for epoch := uint64(1); epoch <= 3; epoch++ {
		s, m := openShelf(t, files)
		log := goAlone(t, s, []byte("held"))
		if log.Epoch() != epoch || len(m.sizes) != int(epoch) {
			t.Fatalf("start %d has epoch %d and holds %v", epoch, log.Epoch(), m.sizes)
		}
		if data, err := m.src.ReadEntry(2); string(data) != "held" {
			t.Fatalf("the first payload reads as %q, %v", data, err)
		}
		files = afterPowerLoss(files)
	}
}

func TestAnEntryGoesOnceBelowTheFloorAndNotHeld(t *testing.T) {
	s, m := openShelf(t, vfs.NewMem())
	entries := append(heldEntries(1, 1, 2, 3), Stored{4, 1, 0, drop(1)}, Stored{5, 1, 1, []byte("held")}, Stored{6, 1, 0, drop(2)})
	check(t, s.Write(entries, true))
	for _, step := range []struct {
		apply []Stored
		floor uint64
		want  []uint64
	}{
		{entries[:5], 0, []uint64{1, 2, 3, 4, 5, 6}},
		{nil, 4, []uint64{2, 3, 5, 6}},
		{entries[5:], 0, []uint64{3, 5, 6}},
		{nil, 6, []uint64{3}},
	} {
		check(t, s.Apply(step.apply, Position{step.floor, 1}))
		got := slices.DeleteFunc([]uint64{1, 2, 3, 4, 5, 6}, func(i uint64) bool { return !m.has(i) })
		if !slices.Equal(got, step.want) {
			t.Fatalf("applied %v, floor %v: entries %v exist, want %v", s.Applied(), s.Floor(), got, step.want)
		}
	}
	if want := []uint64{1, 2, 3, 4, 6}; !slices.Equal(m.applied, want) {
		t.Errorf("the machine saw %v, want %v", m.applied, want)
	}
	if _, err := s.Entries(3, 4, 0); !errors.Is(err, ErrBelowFloor) {
		t.Errorf("reading a held entry below the floor: %v", err)
	}
}

func TestWriteReplacesTheSuffix(t *testing.T) {
	files := vfs.NewCrashableMem()
	s, _ := openShelf(t, files)
	check(t, s.Write(heldEntries(1, 1, 2, 3, 4, 5), true))
	check(t, s.Write(heldEntries(2, 2, 3), true, Local{"vote", []byte("b")}))

	s, _ = openShelf(t, afterPowerLoss(files))
	vote, err := s.ReadLocal("vote")
	if s.Last() != (Position{3, 2}) || s.Applied().Index != 0 || string(vote) != "b" {
		t.Fatalf("last %v, applied %v, vote %q, %v", s.Last(), s.Applied(), vote, err)
	}
	for index, want := range []uint64{0, 1, 2, 2} {
		if term, err := s.Term(uint64(index)); term != want || err != nil {
			t.Errorf("entry %d has term %d, %v; want %d", index, term, err, want)
		}
	}
	for maxBytes, want := range map[uint64]int{0: 1, 8: 2, 99: 3} {
		if entries, err := s.Entries(1, 4, maxBytes); len(entries) != want {
			t.Errorf("within %d bytes: %d entries, %v; want %d", maxBytes, len(entries), err, want)
		}
	}
	if _, err := s.Term(4); !errors.Is(err, ErrPastEnd) {
		t.Errorf("the term of a dropped entry: %v", err)
	}
}

func TestMisplacedEntriesAreRefused(t *testing.T) {
	for name, misuse := range map[string]func(*Store) error{
		"a gap":              func(s *Store) error { return s.Write(heldEntries(1, 3), true) },
		"over applied":       func(s *Store) error { return s.Write(heldEntries(2, 1), true) },
		"applied unwritten":  func(s *Store) error { return s.Apply(heldEntries(1, 2), Position{}) },
		"floor past applied": func(s *Store) error { return s.Apply(nil, Position{2, 1}) },
	} {
		s, _ := openShelf(t, vfs.NewMem())
		goAlone(t, s)
		if misuse(s) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestAFailedApplyEndsTheLog(t *testing.T) {
	s, m := openShelf(t, vfs.NewMem())
	log := goAlone(t, s)
	broken := errors.New("broken")
	for _, m.broken = range []error{broken, nil} {
		if err := log.Append([][]byte{[]byte("held")}); !errors.Is(err, broken) {
			t.Fatalf("Append returned %v", err)
		}
	}
}

func TestAMemberDoesNotRunAlone(t *testing.T) {
	s, m := openShelf(t, vfs.NewMem())
	check(t, s.Write(heldEntries(1, 1), true, Local{LocalMember, []byte("a")}))
	if _, err := s.Standalone(); !errors.Is(err, ErrMember) || len(m.applied) > 0 {
		t.Fatalf("Standalone returned %v and applied %v", err, m.applied)
	}
}

func TestSwitchingDatabasesIsAtomic(t *testing.T) {
	files := vfs.NewCrashableMem()
	s, m := openShelf(t, files)
	goAlone(t, s, []byte("held"))
	st, err := s.stage(FirstFormat)
	check(t, err)
	b := st.db.NewBatch()
	check(t, errors.Join(putNumbers(b, shelfKey(7), 4), putEntry(b, heldEntries(3, 7)[0]), b.Commit(pebble.NoSync)))
	before := afterPowerLoss(files)
	check(t, s.switchTo(st, Position{9, 3}))
	if !m.has(7) || m.has(2) || s.Last() != (Position{9, 3}) {
		t.Errorf("after the switch: holds %v, last %v", m.sizes, s.Last())
	}
	for want, files := range map[uint64]vfs.FS{2: before, 7: afterPowerLoss(files)} {
		s, m := openShelf(t, files)
		goAlone(t, s)
		names, err := files.List(testDir)
		check(t, err)
		names = slices.DeleteFunc(names, func(name string) bool { return !isDatabase(name) })
		if len(m.sizes) != 1 || !m.has(want) || len(names) != 1 {
			t.Errorf("holds %v in %v, want entry %d in one database", m.sizes, names, want)
		}
	}
}
