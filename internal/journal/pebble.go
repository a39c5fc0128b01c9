package journal

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

const defaultMemoryBytes = 80 << 20

// openWith opens a numbered subdirectory.
func (s *Store) openWith(number int, o *pebble.Options) (*pebble.DB, error) {
	db, err := s.openGuarded(number, o)
	return db, s.fuse.verdict(blame(err))
}

func (s *Store) databaseOptions(files vfs.FS) *pebble.Options {
	failures := s.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	logger := pebbleLogger{s}
	cutter := &tableCutter{huge: &s.huge}
	o := &pebble.Options{
		FS:                 vfs.OnDiskFull(files, s.outOfSpace),
		Merger:             summer,
		MaxOpenFiles:       s.openTables,
		FormatMajorVersion: pebble.FormatTableFormatV6, // the first with a checksum on a table's footer
		Logger:             logger,
		EventListener: &pebble.EventListener{
			FlushEnd:        cutter.flushed,
			BackgroundError: func(err error) { failures.Error().Err(err).Msg("storage failed in the background") },
			DataCorruption:  s.foundBadBlock,
		},
		// Memtables are charged to the cache: two of them, and half of one for blocks.
		CacheSize:                   int64(s.memoryBytes),
		MemTableSize:                uint64(s.memoryBytes * 2 / 5),
		MemTableStopWritesThreshold: 2,
		L0CompactionThreshold:       2, // after every flush: see tableCutter
		L0StopWritesThreshold:       64,
		LBaseMaxBytes:               16 << 20, // each flush rewrites the state in this level, so cold state must sink
		MaxManifestFileSize:         4 << 20,  // all of it is read at open
		CompactionConcurrencyRange:  func() (int, int) { return 1, 2 },
	}
	for i := range o.Levels {
		// There are no Bloom filters. That of a table with a million keys is too large for a shard of the
		// cache, and would be read again for every key.
		o.Levels[i] = pebble.LevelOptions{BlockSize: 16 << 10}
		o.TargetFileSizes[i] = 32 << 20
	}
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	o.Experimental.SpanPolicyFunc = cutter.span
	o.Experimental.ReadSamplingMultiplier = -1 // an entry is read about once: no reason to compact it
	o.Experimental.MultiLevelCompactionHeuristic = pebble.NoMultiLevel{}
	return o
}

// foundBadBlock fails the store. The cause is no ErrDamaged, since only the next start decides
// whether the disk itself is wrong.
func (s *Store) foundBadBlock(info pebble.DataCorruptionInfo) {
	if s.fuse.err() != nil {
		return // tables that were made since then are missing, which is no damage
	}
	s.dir.suspect()
	s.blow(badBlockError(fmt.Sprintf("data directory %s: %v", s.dir.path, damage("%s: %v", info.Path, info.Details))))
}

// ErrBadBlock matches the failure of a store that has read a damaged block. It can still be closed.
var ErrBadBlock = errors.New("a bad block")

type badBlockError string

func (e badBlockError) Error() string { return string(e) }
func (badBlockError) Unwrap() error   { return ErrBadBlock }

type pebbleLogger struct{ store *Store }

func (l pebbleLogger) Infof(format string, args ...any)  { l.store.log.Debug().Msgf(format, args...) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.store.log.Error().Msgf(format, args...) }

// Fatalf is left with what the fuse cannot keep from Pebble, such as a broken invariant. It must
// not return, and its goroutine may hold any of Pebble's locks, so that goroutine stops for good.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	cause := fmt.Errorf("data directory %s: %s", l.store.dir.path, fmt.Sprintf(format, args...))
	l.store.blow(cause)
	if l.store.failed == nil {
		panic(cause) // nobody would learn why the store hangs
	}
	select {}
}

// source is the Machine's view of one database.
type source struct {
	pebble.Reader
	store *Store
}

func (s source) ReadEntry(index uint64) (clone []byte, err error) {
	err = s.viewEntry(index, func(data []byte) { clone = clonePolitely(data) })
	return clone, err
}

// viewEntry calls view with an entry's data, which is good only during the call.
func (s source) viewEntry(index uint64, view func(data []byte)) error {
	key := entryKey(index)
	value, closer, err := s.Get(key)
	if err != nil {
		return err
	}
	defer closer.Close()
	e, err := decodeEntry(key, value)
	if err == nil {
		view(e.Data)
	}
	return err
}

// clonePolitely copies a large entry in pieces. One copy cannot be interrupted, and a garbage
// collection that begins meanwhile would stop every goroutine until its end.
func clonePolitely(data []byte) []byte {
	const pieceBytes = 1 << 20
	if len(data) <= pieceBytes {
		return bytes.Clone(data)
	}
	clone := make([]byte, 0, len(data))
	for piece := range slices.Chunk(data, pieceBytes) {
		clone = append(clone, piece...)
		runtime.Gosched()
	}
	return clone
}
