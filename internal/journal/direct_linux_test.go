package journal

import (
	"os"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// directFS makes logs in memory take the direct path, which needs a descriptor that accepts O_DIRECT.
// As on a real disk, a direct write is still not durable before a sync.
type directFS struct {
	vfs.FS
	fd uintptr
}

type directFile struct {
	vfs.File
	fd uintptr
}

func (f directFile) Fd() uintptr { return f.fd }

func (fs directFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(name, category)
	if err != nil || category != walCategory {
		return f, err
	}
	return directFile{f, fs.fd}, nil
}

func TestAnEntryWrittenDirectlyOutlivesAPowerCut(t *testing.T) {
	// A pipe accepts O_DIRECT, whatever file systems the machine has. Nothing is written to it.
	readEnd, writeEnd, err := os.Pipe()
	check(t, err)
	defer readEnd.Close()
	defer writeEnd.Close()
	memory := vfs.NewCrashableMem()
	s, _ := openShelf(t, directFS{memory, writeEnd.Fd()})
	flags, err := unix.FcntlInt(writeEnd.Fd(), unix.F_GETFL, 0)
	check(t, err)
	if flags&unix.O_DIRECT == 0 {
		t.Fatal("the log is not written directly")
	}

	goAlone(t, s, []byte("order"))
	after, err := tryOpen(memory.CrashClone(vfs.CrashCloneCfg{}))
	if err != nil {
		t.Fatalf("a confirmed entry is lost: %v", err)
	}
	defer after.Close()
	if after.Last() != s.Last() {
		t.Fatalf("a confirmed entry is lost: the journal ends at %v, not %v", after.Last(), s.Last())
	}
}
