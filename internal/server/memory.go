package server

import (
	"context"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"
)

// tuneCollector sets what GOGC and GOMEMLIMIT have not, until ctx ends.
func tuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		go paceCollector(ctx)
	}
	if limit := memoryLimit(os.DirFS("/")); limit < math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 10 * heapTenths)
	}
}

// heapTenths is Go's share of a memory limit. The rest is for the binary and socket buffers.
const heapTenths = 8

// fitMemory makes the defaults follow the memory that the process may take.
func (s *server) fitMemory() {
	limitMiB := statedMiB(memoryLimit(os.DirFS("/")), debug.SetMemoryLimit(-1)) // -1 only asks
	fit := s.cfg.FitMemory(limitMiB)
	if isWitness(s.cfg) { // it holds no messages
		return
	}
	if fit.Lowered != "" {
		s.log.Info().Int64("limit_mib", limitMiB).Str("settings", fit.Lowered).Msg("defaults are lowered to fit the memory limit")
	}
	for _, warning := range fit.Warnings {
		s.log.Warn().Msg(warning)
	}
}

// statedMiB is the tighter of the control group's limit and the one that Go's heap limit is a share
// of, to the nearest MiB. So GOMEMLIMIT states a limit where no control group does.
func statedMiB(groupBytes, heapBytes int64) int64 {
	const mib = 1 << 20
	limit := min(float64(groupBytes), float64(heapBytes)/heapTenths*10)
	return int64(math.Round(limit / mib))
}

func paceCollector(ctx context.Context) {
	for last := 0; ; {
		if percent := garbagePercent(runtimeBytes("/gc/heap/live:bytes"), runtimeBytes("/gc/scan/heap:bytes")); percent != last {
			debug.SetGCPercent(percent)
			last = percent
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// garbagePercent is how far the heap may grow between collections. Most of it is memtables, bodies
// and duplicate ids, which hold no pointers and so cost little to collect around. Go's default
// would keep as much again in garbage.
func garbagePercent(live, withPointers uint64) int {
	const spareBytes = 40 << 20
	return int(min(max(100*(spareBytes+withPointers/2)/max(live, 1), 10), 50))
}

// memoryLimit is the tightest limit on the process's control group and those above it, as a
// container or systemd's MemoryMax sets them. It is math.MaxInt64 if there is none.
func memoryLimit(root fs.FS) int64 {
	least := int64(math.MaxInt64)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(groups)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		file, known := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Clean("/" + group); known; known, group = group != "/", path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, file)) // a container sees only its own
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				least = min(least, limit)
			}
		}
	}
	return least
}

// returnMemory gives the system back what a burst has left behind, until ctx ends. Go collects as
// it allocates, so a broker that has gone quiet would keep that for minutes.
func returnMemory(ctx context.Context) {
	const (
		interval    = time.Second
		quietBytes  = 4 << 20  // allocated in an interval
		burstBytes  = 16 << 20 // allocated since memory was last returned
		restFactor  = 20       // keeps this to a small share of the time
		longestRest = 5 * time.Second
	)
	var before, returnedAt uint64
	var goroutines int // the most since memory was last returned
	for rest := interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		now, running := runtimeBytes("/gc/heap/allocs:bytes"), runtime.NumGoroutine()
		quiet := now-before < quietBytes
		before, goroutines, rest = now, max(goroutines, running), interval
		if quiet && (now-returnedAt > burstBytes || running < goroutines) {
			start := time.Now()
			runtime.GC() // pools are emptied only by the second collection
			debug.FreeOSMemory()
			returnedAt, goroutines, rest = now, running, min(max(interval, restFactor*time.Since(start)), longestRest)
		}
	}
}

func runtimeBytes(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
