package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// keeper puts off deletions until a database has proved whole. As it opens, Pebble deletes the
// files that it has no use for, and after damage those may hold the only copy of something.
type keeper struct {
	vfs.FS
	mu       sync.Mutex
	released bool
	kept     []string
}

func (k *keeper) Remove(path string) error {
	k.mu.Lock()
	released := k.released
	if !released {
		k.kept = append(k.kept, path)
	}
	k.mu.Unlock()
	if released {
		return k.FS.Remove(path)
	}
	return nil
}

func (k *keeper) Unwrap() vfs.FS { return k.FS }

func (k *keeper) release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range k.kept {
		_ = k.FS.Remove(path) // Pebble finds it again at the next open
	}
	k.released = true
	k.kept = nil
}

// blame takes an error from reading a database for damage, unless the system gave it. Pebble marks
// only some of what it cannot parse as corruption.
func blame(err error) error {
	if err == nil || errors.Is(err, ErrDamaged) || errors.Is(err, ErrLocked) {
		return err
	}
	_, fromSystem := errors.AsType[syscall.Errno](err)
	if fromSystem && !errors.Is(err, fs.ErrNotExist) && !pebble.IsCorruptionError(err) {
		return err
	}
	return damage("%v", err)
}

// suspect leaves word for the next start that a block was bad. Otherwise that start would succeed,
// and fail again whenever it came to the block, so a cluster member would never be rebuilt.
func (d directory) suspect() {
	f, err := d.fs.Create(d.join(suspectFile), vfs.WriteCategoryUnspecified)
	if err == nil {
		_ = errors.Join(f.Close(), syncDirectory(d.fs, d.path)) // the store is failing anyway
	}
}

// clearSuspicion reads every table again, since the fault may have been in memory or a cable.
func (s *Store) clearSuspicion() error {
	path := s.dir.join(suspectFile)
	if _, err := s.dir.fs.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.log.Warn().Msg("the last run ended at a damaged block: checking every table")
	if err := s.openToCheck(context.Background()); err != nil {
		return err
	}
	db := s.db
	s.db = nil
	return errors.Join(db.Close(), s.dir.fs.Remove(path))
}

// openToCheck opens the database read-only, so that no compaction comes to a bad block first.
func (s *Store) openToCheck(ctx context.Context) (err error) {
	options := s.databaseOptions(unlocked{s.dir.fs})
	options.ReadOnly = true
	options.DisableTableStats = true
	options.EventListener.DataCorruption = func(pebble.DataCorruptionInfo) {} // the read fails, which is enough
	s.db, err = s.openWith(s.marker.database, options)
	if err != nil {
		return err
	}
	return s.checkTables(ctx)
}

// checkTables checks each block of each table, also those that no read would come to.
func (s *Store) checkTables(ctx context.Context) error {
	levels, err := s.db.SSTables()
	if err != nil {
		return err
	}
	for _, tables := range levels {
		for _, table := range tables {
			if err := ctx.Err(); err != nil {
				return err
			}
			path := s.dir.fs.PathJoin(s.dir.path, databaseName(s.marker.database), table.BackingSSTNum.String()+".sst")
			if err := s.checkTable(ctx, path); err != nil {
				return blame(fmt.Errorf("%s: %w", path, err))
			}
		}
	}
	return nil
}

func (s *Store) checkTable(ctx context.Context, path string) error {
	f, err := s.dir.fs.Open(path)
	if err != nil {
		return err
	}
	file, err := sstable.NewSimpleReadable(f)
	if err != nil {
		return errors.Join(err, f.Close())
	}
	options := s.databaseOptions(s.dir.fs)
	options.EnsureDefaults()
	table, err := sstable.NewReader(ctx, file, options.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, file.Close())
	}
	return errors.Join(table.ValidateBlockChecksums(), table.Close())
}
