package journal

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The recent file closes the gap by which the marker trails, for a crash that the operating system
// outlives. It is overwritten after each synced write, and never synced itself. So it may be old or
// torn, which only makes it useless, but it is never ahead.
//
//	count of synced writes (8), CRC-32C of the store's id and that count (4)
const recentSize = 12

func encodeRecent(store string, syncs uint64) []byte {
	count := binary.BigEndian.AppendUint64(make([]byte, 0, recentSize), syncs)
	return binary.BigEndian.AppendUint32(count, crc32.Update(crc32.Checksum([]byte(store), castagnoli), castagnoli, count))
}

// readRecent returns 0 if the file says nothing about this store.
func (d directory) readRecent(store string) uint64 {
	f, err := d.fs.Open(d.join(recentFile))
	if err != nil {
		return 0
	}
	defer f.Close()
	var text [recentSize]byte
	if _, err := io.ReadFull(f, text[:]); err != nil {
		return 0
	}
	if syncs := binary.BigEndian.Uint64(text[:]); [recentSize]byte(encodeRecent(store, syncs)) == text {
		return syncs
	}
	return 0
}

func (s *Store) openRecent() (err error) {
	s.recent, err = s.dir.fs.OpenReadWrite(s.dir.join(recentFile), vfs.WriteCategoryUnspecified)
	return err
}

func (s *Store) noteRecent(syncs uint64) {
	_, _ = s.recent.WriteAt(encodeRecent(s.id, syncs), 0) // an older count is still true
}
