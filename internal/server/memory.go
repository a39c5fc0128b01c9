package server

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// tuneCollector sets what GOGC and GOMEMLIMIT have not.
//
// Most of the heap is memtables and message bodies, which hold no pointers and so cost little to
// collect around. Go's default would keep as much again in garbage.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	if limit, ok := containerMemory(); ok && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 10 * 8) // the rest is for the binary and socket buffers
	}
}

// containerMemory is the limit of the container that the process is in, if it has one.
func containerMemory() (int64, bool) {
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if text, err := os.ReadFile(path); err == nil {
			limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			return limit, err == nil
		}
	}
	return 0, false
}
