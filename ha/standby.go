package ha

import (
	"context"
	"errors"
	"time"

	"github.com/stompd/stompd/internal/journal"
)

// standbyInterval is how often a standby tries the lock. Unlike a blocking wait, trying can be
// cancelled, and notices when the live process upgrades the directory to a format too new to read.
const standbyInterval = 50 * time.Millisecond

// Standby opens a data directory that is shared with another process, once that one has ended.
// It calls waiting if it finds the directory in use.
//
// The lock is all that keeps two processes apart. It holds on one host, or on a volume with
// dependable POSIX locks.
func Standby(ctx context.Context, options journal.Options, waiting func()) (*journal.Store, error) {
	for first := true; ; first = false {
		store, err := journal.Open(options)
		if !errors.Is(err, journal.ErrLocked) {
			return store, err
		}
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(standbyInterval):
		}
	}
}
