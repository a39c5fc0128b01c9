package journal

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// racedListing misses the marker, as a listing on btrfs can while the marker is being replaced.
type racedListing struct{ vfs.FS }

func (r racedListing) List(path string) ([]string, error) {
	names, err := r.FS.List(path)
	return slices.DeleteFunc(names, func(name string) bool { return name == markerFile }), err
}

func TestAListingThatMissesTheMarkerIsNoDamage(t *testing.T) {
	files := vfs.NewMem()
	live, _ := openShelf(t, files)
	if _, err := tryOpen(racedListing{files}); !errors.Is(err, ErrLocked) {
		t.Errorf("beside the live process, Open returned %v", err)
	}
	check(t, live.Close())
	if next, _ := openShelf(t, racedListing{files}); next.ID() != live.ID() {
		t.Errorf("the id went from %q to %q", live.ID(), next.ID())
	}
}

func TestDamageIsJudgedOnlyUnderTheLock(t *testing.T) {
	files := vfs.NewMem()
	openShelf(t, files)
	check(t, files.Remove(testDir+"/"+markerFile))
	if _, err := tryOpen(files); !errors.Is(err, ErrLocked) {
		t.Errorf("beside the live process, Open returned %v", err)
	}
}

// sizeless gives zeros for statfs, as a FUSE file system that does not implement it does.
type sizeless struct{ vfs.FS }

func (sizeless) GetDiskUsage(string) (vfs.DiskUsage, error) { return vfs.DiskUsage{}, nil }

func TestADiskOfUnknownSizeIsNotFull(t *testing.T) {
	s := openWith(t, Options{Dir: testDir, FS: sizeless{vfs.NewMem()}, Machine: &shelf{}, MinFreeBytes: 256 << 20})
	goAlone(t, s, []byte("held"))
	if s.Full() {
		t.Error("the store counts as full")
	}
}

// compressing is a roomy disk that cannot reserve blocks for the ballast. It counts what a sample
// of the ballast's writes would take once compressed.
type compressing struct {
	gauge
	written, sampled, stored atomic.Int64
}

func (c *compressing) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := c.FS.Create(path, category)
	if err == nil && filepath.Base(path) == ballastFile {
		f = compressedFile{f, c}
	}
	return f, err
}

type compressedFile struct {
	vfs.File
	disk *compressing
}

func (compressedFile) Preallocate(int64, int64) error { return errors.ErrUnsupported }

func (f compressedFile) WriteAt(data []byte, offset int64) (int, error) {
	defer f.disk.written.Add(int64(len(data)))
	end := offset + int64(len(data))
	if offset%(16<<20) != 0 && end != ballastBytes {
		return len(data), nil // the test need not fill a real disk
	}
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid
	_, err := io.Copy(packer, bytes.NewReader(data))
	if err := errors.Join(err, packer.Close()); err != nil {
		return 0, err
	}
	f.disk.sampled.Add(int64(len(data)))
	f.disk.stored.Add(int64(packed.Len()))
	return f.File.WriteAt(data, offset)
}

func TestTheBallastTakesRoomOnADiskThatCompresses(t *testing.T) {
	t.Parallel()
	for name, foundBytes := range map[string]int64{"a new one": 0, "in place of a hole": ballastBytes} {
		t.Run(name, func(t *testing.T) {
			dir, disk := t.TempDir(), &compressing{gauge: gauge{FS: vfs.Default}}
			disk.free.Store(2 * lowBytes) // too little for a ballast
			o := Options{Dir: dir, FS: disk, Machine: &shelf{}}
			check(t, openWith(t, o).Close())
			path := filepath.Join(dir, ballastFile)
			check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, foundBytes)))

			disk.free.Store(1 << 30)
			openWith(t, o)
			waitUntil(t, "the ballast is written", func() bool { return disk.written.Load() >= ballastBytes })
			if stored, sampled := disk.stored.Load(), disk.sampled.Load(); stored < sampled {
				t.Errorf("%d bytes of the ballast take only %d", sampled, stored)
			}
		})
	}
}
