package journal

import (
	"errors"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/windows"
)

// allocatedBytes is unknown here, so the ballast is always written in full.
func allocatedBytes(vfs.File) int64 { return 0 }

// isLockHeld reports whether a lock was refused because another process has it.
func isLockHeld(err error) bool { return errors.Is(err, windows.ERROR_SHARING_VIOLATION) }

// lockShared keeps brokers from locking a file, without writing to it. Pebble's lock is to have the
// file open alone, so having it open is enough.
func lockShared(path string) (io.Closer, error) {
	f, err := os.Open(path)
	if isLockHeld(err) {
		return nil, windows.ERROR_SHARING_VIOLATION // without the path: see lockError
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}
