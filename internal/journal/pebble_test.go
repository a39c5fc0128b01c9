package journal

import (
	"encoding/binary"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A block that grows with its table would in time be too large for the cache.
func TestReadingOneKeyOfALargeTableLoadsLittle(t *testing.T) {
	t.Parallel()
	const keys, littleBytes = 100_000, 64 << 10
	s := openWith(t, Options{Dir: testDir, FS: vfs.NewMem(), Machine: &shelf{}})
	keyOf := func(i uint64) []byte { return binary.BigEndian.AppendUint64([]byte{MachinePrefix, 'x'}, i) }
	b := s.db.NewBatch()
	defer b.Close()
	for i := range uint64(keys) {
		check(t, b.Set(keyOf(i), nil, nil))
	}
	check(t, b.Commit(pebble.NoSync))
	check(t, s.db.Flush())

	it, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	check(t, err)
	defer it.Close()
	if !it.SeekPrefixGE(keyOf(keys / 2)) {
		t.Fatal("the key is missing")
	}
	if loaded := it.Stats().InternalStats.BlockBytes; loaded > littleBytes {
		t.Errorf("it loaded %d bytes", loaded)
	}
}
