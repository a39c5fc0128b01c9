package journal

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// walCategory is what Pebble passes when it makes a write-ahead log.
const walCategory vfs.DiskWriteCategory = "pebble-wal"

// A fuse lets a store fail without ending its process.
//
// Pebble cannot go on after an error on a write-ahead log, a manifest or their directory. It
// panics or calls Fatalf, on a committer's goroutine or one of its own, and mostly with a lock held
// that Close needs. So it is never told. The error blows the fuse instead, and from then on:
//
//   - No file is made, renamed or removed, and no log or manifest is written, although Pebble is
//     told so. The disk stays as a crash would have left it, and the next start recovers as usual.
//   - Every commit fails, the one that met the error too. Pebble takes that one for a success, so
//     no caller may trust Pebble without asking the fuse afterwards.
//   - The database can be closed, which frees its goroutines, its files and the directory.
type fuse struct{ cause atomic.Pointer[error] }

// err is nil until the fuse has blown.
func (f *fuse) err() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// verdict is the true outcome of a call of Pebble that has returned err.
func (f *fuse) verdict(err error) error {
	if cause := f.err(); cause != nil {
		return cause
	}
	return err
}

// blow fails the store for good, and tells its owner. Only the first cause counts.
func (s *Store) blow(cause error) {
	_ = s.fail(cause)
	if !s.fuse.cause.CompareAndSwap(nil, &cause) {
		return
	}
	s.log.WithLevel(zerolog.FatalLevel).Msg(cause.Error())
	if s.failed != nil {
		s.failed(cause)
	}
}

// openGuarded opens a database behind the store's fuse.
func (s *Store) openGuarded(number int, o *pebble.Options) (*pebble.DB, error) {
	o = o.Clone()
	o.FS = fusedFS{o.FS, s}
	db, err := pebble.Open(s.dir.join(databaseName(number)), o)
	if err != nil {
		// A process that is killed may give up our lock a moment before Pebble's.
		return nil, s.fuse.verdict(lockError(err))
	}
	if err := s.fuse.err(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// fusedFS is the file system behind a fuse. As the one layer that sees Pebble make its files, it
// also puts a logFile under each log, and makes the names of manifests durable.
type fusedFS struct {
	vfs.FS
	store *Store
}

func (fs fusedFS) Unwrap() vfs.FS { return fs.FS }

func (fs fusedFS) blown() bool { return fs.store.fuse.err() != nil }

// check blows the fuse if err is not nil.
func (fs fusedFS) check(name string, err error) {
	if err != nil {
		fs.store.blow(fmt.Errorf("the disk failed on %s: %w. Nothing unsynced was confirmed. Repair the disk or free space on it, and start again", name, err))
	}
}

func (fs fusedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if fs.blown() {
		return fs.dummy(name)
	}
	f, err := fs.FS.Create(name, category)
	switch {
	case category == walCategory:
		return fs.guardLog(name, f, err)
	case leadsToTables(fs.PathBase(name)):
		return fs.guardManifest(name, f, err)
	default:
		return f, err // a table: Pebble survives its errors, and tries again
	}
}

// leadsToTables picks the files whose names must be durable at once. Pebble makes a manifest, makes
// a marker that names it and removes the old marker, all with one sync of the directory. A power
// loss that kept a later step without an earlier one would leave a database that does not open.
func leadsToTables(name string) bool {
	return strings.HasPrefix(name, "MANIFEST-") || strings.HasPrefix(name, "marker.")
}

// ReuseForWrite is only for write-ahead logs.
func (fs fusedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if fs.blown() {
		return fs.dummy(name)
	}
	f, err := fs.FS.ReuseForWrite(old, name, category)
	return fs.guardLog(name, f, err)
}

// OpenDir is guarded because a new file is durable only once its directory is synced. Pebble opens
// its directories at the start, when it can still return an error.
func (fs fusedFS) OpenDir(name string) (vfs.File, error) {
	f, err := fs.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return fs.guard(name, f, nil)
}

func (fs fusedFS) Remove(name string) error {
	if fs.blown() {
		return nil
	}
	return fs.FS.Remove(name)
}

func (fs fusedFS) Rename(old, name string) error {
	if fs.blown() {
		return nil
	}
	return fs.FS.Rename(old, name)
}

func (fs fusedFS) guardLog(name string, f vfs.File, err error) (vfs.File, error) {
	if err == nil {
		f, err = newLogFile(f)
	}
	return fs.guard(name, f, err)
}

func (fs fusedFS) guardManifest(name string, f vfs.File, err error) (vfs.File, error) {
	if err == nil {
		fs.check(name, syncDirectory(fs.FS, fs.PathDir(name)))
	}
	return fs.guard(name, f, err)
}

// guard takes the outcome of making a file whose errors Pebble would not survive.
func (fs fusedFS) guard(name string, f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		fs.check(name, err)
		return fs.dummy(name)
	}
	return &fusedFile{f, fs, name}, nil
}

// dummy stands in for a file once the fuse has blown. It stays empty.
func (fs fusedFS) dummy(name string) (vfs.File, error) {
	f, err := vfs.NewMem().Create("dummy", vfs.WriteCategoryUnspecified)
	return &fusedFile{f, fs, name}, err
}

// fusedFile never reports a failure to write: see fuse.
type fusedFile struct {
	vfs.File
	fs   fusedFS
	name string
}

func (f *fusedFile) Write(b []byte) (int, error) {
	if !f.fs.blown() {
		_, err := f.File.Write(b)
		f.fs.check(f.name, err)
	}
	return len(b), nil
}

func (f *fusedFile) Sync() error     { return f.unlessBlown(f.File.Sync) }
func (f *fusedFile) SyncData() error { return f.unlessBlown(f.File.SyncData) }

func (f *fusedFile) unlessBlown(sync func() error) error {
	if !f.fs.blown() {
		f.fs.check(f.name, sync())
	}
	return nil
}

func (f *fusedFile) Close() error {
	f.fs.check(f.name, f.File.Close())
	return nil
}

// Stat is asked of a recycled log, at a point where Pebble would panic at an error.
func (f *fusedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	if err != nil {
		f.fs.check(f.name, err)
		return vfs.NewMem().Stat("/")
	}
	return info, nil
}
