package journal

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// writeAndCheck writes pieces of many sizes to a log, and after each sync wants them all in the
// file that synced returns.
func writeAndCheck(t *testing.T, seed string, f vfs.File, synced func() []byte) {
	t.Helper()
	noise := rand.NewChaCha8(sha256.Sum256([]byte(seed)))
	random := rand.New(noise)
	var want []byte
	sizes := []int{0, 1, blockBytes - 1, blockBytes}
	for range 30 {
		sizes = append(sizes, random.IntN(3*blockBytes))
	}
	sizes = append(sizes, gatherBytes, growBytes, gatherBytes+1)
	for i, size := range sizes {
		piece := make([]byte, size)
		_, _ = noise.Read(piece) // never fails
		_, err := f.Write(piece)
		check(t, err)
		if want = append(want, piece...); i%3 == 1 {
			continue
		}
		check(t, []func() error{f.Sync, f.SyncData}[i%2]())
		if !bytes.HasPrefix(synced(), want) {
			t.Fatalf("after piece %d the file lacks some of its %d bytes", i, len(want))
		}
	}
}

func TestASyncedLogHoldsEveryByteWritten(t *testing.T) {
	memory := vfs.NewCrashableMem()
	for name, disk := range map[string]struct {
		files vfs.FS
		dir   string
		after func() vfs.FS
	}{
		"real":       {vfs.Default, t.TempDir(), func() vfs.FS { return vfs.Default }},
		"power loss": {memory, "/", func() vfs.FS { return memory.CrashClone(vfs.CrashCloneCfg{}) }},
	} {
		t.Run(name, func(t *testing.T) {
			files := fusedFS{disk.files, new(Store)}
			fresh, recycled := filepath.Join(disk.dir, "1.log"), filepath.Join(disk.dir, "2.log")
			use := func(path string, f vfs.File, err error) {
				check(t, err)
				check(t, syncDirectory(files, disk.dir))
				writeAndCheck(t, filepath.Base(path), f, func() []byte { return readFile(t, disk.after(), path) })
				check(t, files.store.fuse.verdict(f.Close()))
			}
			f, err := files.Create(fresh, walCategory)
			use(fresh, f, err)
			f, err = files.ReuseForWrite(fresh, recycled, walCategory)
			use(recycled, f, err)
		})
	}
}

// choosyFile refuses its first write, as a disk with larger blocks refuses a direct one.
type choosyFile struct {
	vfs.File
	refused bool
}

func (f *choosyFile) WriteAt(b []byte, offset int64) (int, error) {
	if !f.refused {
		f.refused = true
		return 0, syscall.EINVAL
	}
	return f.File.WriteAt(b, offset)
}

func TestALogFallsBackToThePageCache(t *testing.T) {
	path := filepath.Join(t.TempDir(), "1.log")
	plain, err := vfs.Default.Create(path, walCategory)
	check(t, err)
	defer plain.Close()
	f, err := newLogFile(&choosyFile{File: plain})
	check(t, err)
	if !f.(*logFile).direct {
		t.Skip("this file system has no direct writes")
	}
	writeAndCheck(t, filepath.Base(path), f, func() []byte { return readFile(t, vfs.Default, path) })
	if f.(*logFile).direct {
		t.Fatal("the log still writes directly")
	}
}
