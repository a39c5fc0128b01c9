package journal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const entryBytes = 256 << 10

// fill appends held entries, four at a time, and returns their indexes.
func fill(t testing.TB, s *Store, log Log, bytes int) (indexes []uint64) {
	payload := make([]byte, entryBytes)
	rand.Read(payload)
	payload[0] = 'h'
	for range bytes / entryBytes / 4 {
		check(t, log.Append([][]byte{payload, payload, payload, payload}))
		last := s.Last().Index
		indexes = append(indexes, last-3, last-2, last-1, last)
	}
	return indexes
}

func drain(t testing.TB, m *shelf, log Log, indexes []uint64) {
	for ; len(indexes) > 0; indexes = indexes[4:] {
		for _, index := range indexes[:4] {
			if data, err := m.src.ReadEntry(index); len(data) != entryBytes {
				t.Fatalf("entry %d has %d bytes, %v", index, len(data), err)
			}
		}
		check(t, log.Append([][]byte{drop(indexes[:4]...)}))
	}
}

func tableBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // files come and go
		if err == nil && filepath.Ext(path) == ".sst" {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

func TestSpaceComesBackAfterADrain(t *testing.T) {
	t.Parallel()
	m, dir := &shelf{}, t.TempDir()
	s := openWith(t, Options{Dir: dir, Machine: m})
	log := goAlone(t, s)
	indexes := fill(t, s, log, 3*slackBytes)
	check(t, s.db.Flush())
	if used := tableBytes(dir); used < 3*slackBytes {
		t.Fatalf("the backlog takes only %d bytes", used)
	}
	drain(t, m, log, indexes[4:])
	waitUntil(t, "the space is back", func() bool { return tableBytes(dir) < slackBytes+8*entryBytes })
	drain(t, m, log, indexes[:4])
}

func TestTheJanitorDeletesWhatTidyReleases(t *testing.T) {
	t.Parallel()
	m := &shelf{evict: 2}
	goAlone(t, openWith(t, Options{Dir: testDir, FS: vfs.NewMem(), Machine: m}), []byte("held"), []byte("held"))
	waitUntil(t, "the entry is gone", func() bool { return !m.has(2) })
	if !m.has(3) {
		t.Error("its neighbour is gone too")
	}
}

// gauge is the real disk with its free space set by the test.
type gauge struct {
	vfs.FS
	free atomic.Uint64
}

func (g *gauge) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: g.free.Load(), TotalBytes: 1 << 40}, nil
}

func TestFullAndTheBallastFollowFreeSpace(t *testing.T) {
	t.Parallel()
	disk := &gauge{FS: vfs.Default}
	o := Options{Dir: t.TempDir(), FS: disk, Machine: &shelf{}, MinFreeBytes: 256 << 20}
	if _, err := Open(o); err == nil {
		t.Fatal("opened on a disk with no room at all")
	}
	disk.free.Store(1 << 30)
	s := openWith(t, o)
	log := goAlone(t, s)
	for _, step := range []struct {
		free          uint64
		full, ballast bool
	}{{1 << 30, false, true}, {255 << 20, true, true}, {lowBytes - 1, true, false}, {257 << 20, false, false}, {1 << 30, false, true}} {
		disk.free.Store(step.free)
		check(t, log.Append([][]byte{drop()}))
		waitUntil(t, "the store has noticed", func() bool {
			f, err := disk.Open(s.dir.join(ballastFile))
			if errors.Is(err, fs.ErrNotExist) {
				return s.Full() == step.full && !step.ballast
			}
			check(t, err)
			defer f.Close()
			return s.Full() == step.full && step.ballast && allocatedBytes(f) >= ballastBytes
		})
	}
}

// BenchmarkBacklog fills the journal with 2 GiB and drains it.
func BenchmarkBacklog(b *testing.B) {
	const backlog = 2 << 30
	defer debug.SetGCPercent(debug.SetGCPercent(50)) // as the server does
	for b.Loop() {
		m, dir := &shelf{}, b.TempDir()
		s := openWith(b, Options{Dir: dir, Machine: m})
		log := goAlone(b, s)
		start := time.Now()
		indexes := fill(b, s, log, backlog)
		filled := time.Now()
		drain(b, m, log, indexes)
		drained := time.Now()
		waitUntil(b, "the space is back", func() bool { return tableBytes(dir) < 2*slackBytes })

		total := s.db.Metrics().Total()
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		b.ReportMetric(backlog/1e6/filled.Sub(start).Seconds(), "fill-MB/s")
		b.ReportMetric(backlog/1e6/drained.Sub(filled).Seconds(), "drain-MB/s")
		b.ReportMetric(time.Since(drained).Seconds(), "reclaim-s")
		b.ReportMetric(float64(total.TableBytesCompacted)/backlog, "rewritten/backlog")
		b.ReportMetric(float64(usage.Maxrss), "max-rss")
	}
}

// BenchmarkLaggingConsumer passes 1 GiB through a backlog of 256 MiB.
func BenchmarkLaggingConsumer(b *testing.B) {
	const backlog, traffic, step = 256 << 20, 1 << 30, 1 << 20
	for b.Loop() {
		m := &shelf{}
		s := openWith(b, Options{Dir: b.TempDir(), Machine: m})
		log := goAlone(b, s)
		indexes := fill(b, s, log, backlog)
		for range (traffic - backlog) / step {
			indexes = append(indexes, fill(b, s, log, step)...)
			drain(b, m, log, indexes[:step/entryBytes])
			indexes = indexes[step/entryBytes:]
		}
		b.ReportMetric(float64(s.db.Metrics().Total().TableBytesCompacted)/traffic, "rewritten/traffic")
	}
}
