package ha

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue"
)

func TestStandbyWaitsForTheDirectory(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(live *journal.Store, dir string, cancel func()) error
		want      error
	}{
		"the live node ends": {func(live *journal.Store, _ string, _ func()) error { return live.Close() }, nil},
		"it is told to stop": {func(_ *journal.Store, _ string, cancel func()) error { cancel(); return nil }, context.Canceled},
		"the format becomes newer": {func(_ *journal.Store, dir string, _ func()) error {
			return os.WriteFile(filepath.Join(dir, "stompd.marker"), []byte("stompd data directory\nformat 999\n"), 0o600)
		}, journal.ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			live, err := journal.Open(journal.Options{Dir: dir, Machine: queue.NewState()})
			if err != nil {
				t.Fatal(err)
			}
			defer live.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			waited := 0
			store, err := Standby(ctx, journal.Options{Dir: dir, Machine: queue.NewState()}, func() {
				waited++
				if err := c.meanwhile(live, dir, cancel); err != nil {
					t.Fatal(err)
				}
			})
			if err == nil {
				defer store.Close()
			}
			if !errors.Is(err, c.want) || waited != 1 {
				t.Errorf("returned %v after saying %d times that it waits; want %v", err, waited, c.want)
			}
		})
	}
}

func TestStandbyWaitsForTheLastLockOfADyingProcess(t *testing.T) {
	options := journal.Options{Dir: t.TempDir(), Machine: queue.NewState()}
	live, err := journal.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	if err := live.Close(); err != nil {
		t.Fatal(err)
	}
	lock, err := vfs.Default.Lock(filepath.Join(options.Dir, "db-000001", "LOCK"))
	if err != nil {
		t.Fatal(err)
	}
	store, err := Standby(t.Context(), options, func() { lock.Close() })
	if err != nil {
		t.Fatal(err)
	}
	store.Close()
}
