package journal

import (
	"crypto/rand"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestAHugeEntryHasATableToItself(t *testing.T) {
	t.Parallel()
	s := openWith(t, Options{Dir: testDir, FS: vfs.NewMem(), Machine: &shelf{}})
	huge := make([]byte, hugeEntryBytes)
	rand.Read(huge)
	huge[0] = 'h'
	goAlone(t, s, []byte("held"), huge, []byte("held"))
	index := s.Last().Index - 1
	check(t, s.db.Flush())
	levels, err := s.db.SSTables()
	check(t, err)
	found := false
	for _, tables := range levels {
		for _, table := range tables {
			first, _ := indexOfKey(table.Smallest.UserKey)
			last, _ := indexOfKey(table.Largest.UserKey)
			found = found || first == index && last == index
		}
	}
	if !found {
		t.Errorf("no table has just entry %d: %v", index, levels)
	}
}
