package journal

import (
	"errors"
	"syscall"
	"unsafe"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	blockBytes  = 4 << 10 // direct writes are aligned to this, in the file and in memory
	gatherBytes = 1 << 20
	// A sync that grows a file must write metadata too, so a new log grows by at least this much.
	growBytes = 128 << 10
)

// logFile is a write-ahead log that makes one write for each sync, past the page cache if the
// system allows. Pebble would make one for each 32 KiB.
//
// It writes whole blocks, so the last one again at the next sync, just as the page cache does. The
// zeros that follow the last record end the log as the old contents of a recycled one do.
//
// Pebble writes a log from its start, one call at a time, and syncs it before closing it.
type logFile struct {
	vfs.File
	gathered []byte // the log from offset on
	offset   int64  // at the start of a block
	size     int64  // of the file
	direct   bool
}

func newLogFile(f vfs.File) (vfs.File, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	memory := make([]byte, gatherBytes+blockBytes)
	aligned := memory[-uintptr(unsafe.Pointer(&memory[0]))%blockBytes:]
	return &logFile{File: f, gathered: aligned[:0:gatherBytes], size: info.Size(), direct: setDirect(f, true)}, nil
}

func (f *logFile) Write(b []byte) (int, error) {
	for rest := b; len(rest) > 0; {
		n := min(len(rest), gatherBytes-len(f.gathered))
		f.gathered = append(f.gathered, rest[:n]...)
		rest = rest[n:]
		if len(f.gathered) == gatherBytes {
			if err := f.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(b), nil
}

func (f *logFile) Sync() error     { return f.flushAnd(f.File.Sync) }
func (f *logFile) SyncData() error { return f.flushAnd(f.File.SyncData) }

func (f *logFile) flushAnd(sync func() error) error {
	if err := f.flush(); err != nil {
		return err
	}
	return sync()
}

func (f *logFile) flush() error {
	used := len(f.gathered)
	end := (used + blockBytes - 1) / blockBytes * blockBytes
	if f.offset+int64(end) > f.size {
		end = max(end, growBytes)
		f.size = f.offset + int64(end)
	}
	blocks := f.gathered[:end]
	clear(blocks[used:])
	_, err := f.WriteAt(blocks, f.offset)
	if f.direct && errors.Is(err, syscall.EINVAL) && setDirect(f.File, false) {
		f.direct = false // this disk has larger blocks
		_, err = f.WriteAt(blocks, f.offset)
	}
	if err != nil {
		return err
	}
	whole := used / blockBytes * blockBytes
	f.gathered = f.gathered[:copy(f.gathered, f.gathered[whole:])]
	f.offset += int64(whole)
	return nil
}
