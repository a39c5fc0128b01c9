package journal

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// narrowShelf takes one entry for each batch.
type narrowShelf struct {
	shelf
	beforeBatch func()
}

func (m *narrowShelf) Apply(b *pebble.Batch, entries []Entry) ([]uint64, error) {
	m.beforeBatch()
	released, err := m.shelf.Apply(b, entries[:1])
	if len(entries) > 1 {
		err = cmp.Or(err, error(Enough{Entries: 1}))
	}
	return released, err
}

func TestAPowerCutBetweenTheBatchesOfOneApplySkipsAndRepeatsNothing(t *testing.T) {
	entries := []Stored{
		{1, 1, 0, nil}, // the Machine sees neither an empty entry nor one of another type
		{2, 1, 0, []byte("held")},
		{3, 1, 1, []byte("held")},
		{4, 2, 0, []byte("held")},
		{5, 2, 0, drop(2)},
		{6, 2, 1, []byte("held")},
	}
	forMachine := []uint64{2, 4, 5}
	end := Position{6, 2}

	files := vfs.NewCrashableMem()
	m := &narrowShelf{}
	s := openWith(t, Options{Dir: testDir, FS: files, Machine: m})
	var remnants []*vfs.MemFS
	m.beforeBatch = func() {
		check(t, s.Write(nil, true))
		remnants = append(remnants, afterPowerLoss(files))
	}
	check(t, s.Write(entries, true))
	check(t, s.Apply(entries, end, Local{Name: "members", Value: []byte("new")}))
	members, err := s.ReadLocal("members")
	check(t, err)
	if !slices.Equal(m.applied, forMachine) || s.Applied() != end || s.Floor() != end || string(members) != "new" {
		t.Fatalf("applied %v, up to %v, with floor %v and members %q", m.applied, s.Applied(), s.Floor(), members)
	}

	for i, applied := range []Position{{}, {2, 1}, {4, 2}} {
		restarted, again := openShelf(t, remnants[i])
		members, err := restarted.ReadLocal("members")
		check(t, err)
		if restarted.Applied() != applied || restarted.Floor() != (Position{}) || members != nil {
			t.Errorf("after %d batches: applied up to %v, with floor %v and members %q", i, restarted.Applied(), restarted.Floor(), members)
		}
		check(t, restarted.Replay(end.Index))
		if !slices.Equal(again.applied, forMachine[i:]) || !maps.Equal(again.sizes, m.sizes) {
			t.Errorf("after %d batches: replayed %v, and holds %v", i, again.applied, again.sizes)
		}
	}
}
