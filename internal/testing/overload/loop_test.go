//go:build overload && linux

package overload

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// A container or a service that starts meanwhile gets a copy of every mount, and keeps it.
func TestAPowerCutDropsWhatWasNotSyncedAlsoIfAnotherNamespaceHasTheMount(t *testing.T) {
	disk := newLoopDisk(t, process.New(t))
	holder := process.Command(t, "sleep", "60")
	holder.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	check(t, holder.Start())
	defer func() {
		check(t, holder.Process.Kill())
		_ = holder.Wait() // it was killed
	}()
	synced, err := os.Create(filepath.Join(disk.Dir, "synced"))
	check(t, err)
	check(t, errors.Join(synced.Sync(), synced.Close()))
	check(t, os.WriteFile(filepath.Join(disk.Dir, "unsynced"), []byte("lost"), 0o600))

	disk.cutPower(t)
	_, err = os.ReadFile(synced.Name())
	check(t, err)
	text, err := os.ReadFile(filepath.Join(disk.Dir, "unsynced"))
	if len(text) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file that was not synced has %q: %v", text, err)
	}
}
