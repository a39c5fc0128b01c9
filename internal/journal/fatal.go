package journal

import (
	"errors"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// walCategory is what Pebble passes when it makes a write-ahead log.
const walCategory vfs.DiskWriteCategory = "pebble-wal"

// fatalFS ends the process, naming the file and the cause, when an open database cannot write or
// sync its write-ahead log. Pebble would end it too, but while it changes logs it does so with a
// panic that names neither. As the one layer that sees Pebble make its files, it also puts a logFile
// under each log, and makes the names of manifests durable.
type fatalFS struct {
	vfs.FS
	logger pebbleLogger
	armed  atomic.Bool // until then Pebble returns its errors
}

func (s *Store) openGuarded(number int, o *pebble.Options) (*pebble.DB, error) {
	files := &fatalFS{FS: o.FS, logger: pebbleLogger{s.log}}
	o = o.Clone()
	o.FS = files
	db, err := pebble.Open(s.dir.join(databaseName(number)), o)
	if err != nil {
		// A process that is killed may give up our lock a moment before Pebble's.
		return nil, lockError(err)
	}
	files.armed.Store(true)
	return db, nil
}

func (fs *fatalFS) Unwrap() vfs.FS { return fs.FS }

func (fs *fatalFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(name, category)
	if category == walCategory {
		return fs.guardLog(name, f, err)
	}
	if err == nil && leadsToTables(fs.PathBase(name)) {
		if err := syncDirectory(fs, fs.PathDir(name)); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, err
}

// leadsToTables picks the files whose names must be durable at once. Pebble makes a manifest, makes
// a marker that names it and removes the old marker, all with one sync of the directory. A power
// loss that kept a later step without an earlier one would leave a database that does not open.
func leadsToTables(name string) bool {
	return strings.HasPrefix(name, "MANIFEST-") || strings.HasPrefix(name, "marker.")
}

// ReuseForWrite is only for write-ahead logs.
func (fs *fatalFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.ReuseForWrite(old, name, category)
	return fs.guardLog(name, f, err)
}

func (fs *fatalFS) guardLog(name string, f vfs.File, err error) (vfs.File, error) {
	if err == nil {
		f, err = newLogFile(f)
	}
	return fs.guard(name, f, err)
}

// OpenDir is guarded because a new log is durable only once its directory is synced.
func (fs *fatalFS) OpenDir(name string) (vfs.File, error) {
	f, err := fs.FS.OpenDir(name)
	return fs.guard(name, f, err)
}

func (fs *fatalFS) guard(name string, f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, fs.check(name, err)
	}
	return &fatalFile{f, fs, name}, nil
}

func (fs *fatalFS) check(name string, err error) error {
	if err != nil && fs.armed.Load() {
		fs.logger.Fatalf("the disk failed on %s: %v. Nothing unsynced was confirmed. Repair the disk or free space on it, and start again", name, err)
	}
	return err
}

type fatalFile struct {
	vfs.File
	fs   *fatalFS
	name string
}

func (f *fatalFile) Write(b []byte) (int, error) {
	n, err := f.File.Write(b)
	return n, f.fs.check(f.name, err)
}

func (f *fatalFile) Sync() error     { return f.fs.check(f.name, f.File.Sync()) }
func (f *fatalFile) SyncData() error { return f.fs.check(f.name, f.File.SyncData()) }
