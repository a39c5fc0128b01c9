package journal

import (
	"bytes"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// Each write, sync and change of a name in the database fails in turn, once, while the store opens,
// changes logs, flushes and closes.
func TestAnyOneFailureOfTheDiskLosesNothingConfirmed(t *testing.T) {
	t.Parallel()
	blewOn := map[string]bool{}
	for turn := int64(1); ; turn++ {
		memory := vfs.NewCrashableMem()
		var seen atomic.Int64
		var culprit errorfs.Op
		files := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
			changes := op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose
			if changes && strings.Contains(op.Path, databasePrefix) && seen.Add(1) == turn {
				culprit = op
				return syscall.EIO
			}
			return nil
		}))
		confirmed, blew := writeUntilFailure(t, files)
		if seen.Load() < turn {
			break
		}
		if blew {
			blewOn[kindOfFile(culprit.Path)] = true
		}
		what := fmt.Sprintf("after operation %v failed on %s", culprit.Kind, culprit.Path)
		expectEntries(t, what+" and the power went", memory.CrashClone(vfs.CrashCloneCfg{}), confirmed)
		expectEntries(t, what, memory, confirmed)
	}
	for _, kind := range []string{"log", "manifest", "directory"} {
		if !blewOn[kind] {
			t.Errorf("no failure on a %s blew the fuse", kind)
		}
	}
}

func kindOfFile(path string) string {
	switch {
	case strings.HasSuffix(path, ".log"):
		return "log"
	case strings.Contains(path, "MANIFEST"):
		return "manifest"
	case strings.HasSuffix(path, databaseName(1)):
		return "directory"
	default:
		return "other"
	}
}

// writeUntilFailure returns the indexes of the entries that were confirmed.
func writeUntilFailure(t *testing.T, files vfs.FS) (confirmed []uint64, blew bool) {
	failures := make(chan error, 1)
	s, err := Open(Options{Dir: testDir, FS: files, Machine: &shelf{}, MemoryBytes: 256 << 10, Failed: func(err error) { failures <- err }})
	if err != nil {
		return nil, len(failures) > 0
	}
	log, err := s.Standalone()
	for err == nil && len(confirmed) < 10 {
		err = log.Append([][]byte{bytes.Repeat([]byte("h"), 30<<10)})
		if err == nil {
			confirmed = append(confirmed, s.Last().Index)
		}
	}
	err = errors.Join(err, s.Close())
	if len(failures) > 0 && !errors.Is(err, syscall.EIO) {
		t.Errorf("the store failed with %q, but its calls returned %v", <-failures, err)
	}
	return confirmed, len(failures) > 0
}

func expectEntries(t *testing.T, when string, files vfs.FS, indexes []uint64) {
	machine := &shelf{}
	s, err := Open(Options{Dir: testDir, FS: files, Machine: machine})
	if err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	defer s.Close()
	for _, index := range indexes {
		if !machine.has(index) {
			t.Fatalf("%s: confirmed entry %d is lost", when, index)
		}
	}
}

func TestFatalfFailsTheStoreAndNeverReturns(t *testing.T) {
	failures := make(chan error, 1)
	s, err := Open(Options{Dir: testDir, FS: vfs.NewMem(), Machine: &shelf{}, Failed: func(err error) { failures <- err }})
	check(t, err)
	defer s.Close()
	log := goAlone(t, s)
	var returned atomic.Bool
	go func() {
		s.databaseOptions(s.dir.fs).Logger.Fatalf("a broken invariant")
		returned.Store(true)
	}()
	cause := <-failures
	if err := log.Append([][]byte{[]byte("held")}); !errors.Is(err, cause) {
		t.Errorf("Append returned %v after %q", err, cause)
	}
	waitUntil(t, "the goroutine has stopped for good", func() bool {
		if returned.Load() {
			t.Fatal("Fatalf returned")
		}
		var stacks strings.Builder
		check(t, pprof.Lookup("goroutine").WriteTo(&stacks, 2))
		return strings.Contains(stacks.String(), "select (no cases)")
	})
}
