package journal

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// The ballast is space set aside for a full disk, on which even deleting needs room: for a
	// new write-ahead log, a flush and a compaction.
	ballastBytes      = 128 << 20
	ballastChunkBytes = 64 << 10
)

// keepBallast makes the ballast whenever that leaves ample room.
func (s *Store) keepBallast(ctx context.Context) {
	free, known := s.measureDisk()
	if !known || free < max(s.minFreeBytes, lowBytes)+2*ballastBytes || s.hasBallast() {
		return
	}
	f, err := s.dir.fs.Create(s.dir.join(ballastFile), vfs.WriteCategoryUnspecified)
	if err == nil {
		err = errors.Join(occupy(ctx, f), f.Close())
	}
	if err != nil && ctx.Err() == nil {
		s.log.Debug().Err(err).Msg("cannot make the ballast file")
	}
}

// hasBallast reports whether occupy has finished a ballast. The first release wrote zeros, which take
// no room on a file system that compresses, so such a one does not count.
func (s *Store) hasBallast() bool {
	f, err := s.dir.fs.Open(s.dir.join(ballastFile))
	if err != nil {
		return false
	}
	defer f.Close()
	var end [16]byte
	if _, err := f.ReadAt(end[:], ballastBytes-int64(len(end))); err != nil {
		return false
	}
	return end != [16]byte{}
}

// occupy gives f the ballast's size in real blocks, writing them all only if they cannot be reserved.
// It writes noise, which no file system can compress or share.
func occupy(ctx context.Context, f vfs.File) error {
	var offset int64
	if f.Preallocate(0, ballastBytes) == nil && allocatedBytes(f) >= ballastBytes {
		offset = ballastBytes - ballastChunkBytes
	}
	noise := make([]byte, ballastChunkBytes)
	for ; offset < ballastBytes && ctx.Err() == nil; offset += ballastChunkBytes {
		rand.Read(noise)
		if _, err := f.WriteAt(noise, offset); err != nil {
			return err
		}
	}
	return ctx.Err()
}
