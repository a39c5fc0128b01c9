package main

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
	limit := memoryLimit(os.DirFS("/"))
	if limit < math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 10 * heapTenths)
	}
}

// heapTenths is Go's share of a memory limit. The rest is for the binary and socket buffers.
const heapTenths = 8

// memoryLimitMiB is the memory that the process may take.
func memoryLimitMiB() int64 {
	heapBytes := debug.SetMemoryLimit(-1) // -1 only asks
	return max(statedMiB(memoryLimit(os.DirFS("/")), heapBytes), 1)
}

// statedMiB is the tighter of the control group's limit and the one that Go's heap limit is a share
// of, to the nearest MiB. So GOMEMLIMIT states a limit where no control group does.
func statedMiB(groupBytes, heapBytes int64) int64 {
	const mib = 1 << 20
	limit := min(float64(groupBytes), float64(heapBytes)/heapTenths*10)
	return int64(math.Round(limit / mib))
}

// paceCollector keeps the collector's target in step with the heap, until ctx ends.
func paceCollector(ctx context.Context) {
	last := 0
	for {
		percent := garbagePercent(runtimeBytes("/gc/heap/live:bytes"), runtimeBytes("/gc/scan/heap:bytes"))
		if percent != last {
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
		least = min(least, groupLimit(root, controller, path.Clean("/"+group)))
	}
	return least
}

// limitFiles names the file that holds a limit, for version 2 of control groups and for version 1.
var limitFiles = map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}

// groupLimit is the tightest limit of one controller, on a group and those above it.
func groupLimit(root fs.FS, controller, group string) int64 {
	file, known := limitFiles[controller]
	if !known {
		return math.MaxInt64
	}
	text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, file)) // a container sees only its own
	limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		limit = math.MaxInt64
	}
	if group == "/" {
		return limit
	}
	return min(limit, groupLimit(root, controller, path.Dir(group)))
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
	rest := interval
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		now := runtimeBytes("/gc/heap/allocs:bytes")
		running := runtime.NumGoroutine()
		quiet := now-before < quietBytes
		before = now
		goroutines = max(goroutines, running)
		rest = interval
		if quiet && (now-returnedAt > burstBytes || running < goroutines) {
			start := time.Now()
			runtime.GC() // pools are emptied only by the second collection
			debug.FreeOSMemory()
			returnedAt = now
			goroutines = running
			rest = min(max(interval, restFactor*time.Since(start)), longestRest)
		}
	}
}

func runtimeBytes(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
