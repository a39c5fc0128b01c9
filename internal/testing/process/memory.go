package process

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// watchdog stands in for a container's memory limit, and needs no container engine. It kills a
// process whose peak resident size has passed a cap. The kernel keeps that peak, so a burst
// between two looks is seen at the second. Unlike a container, it does not count socket buffers.
type watchdog struct {
	process  *os.Process
	capBytes int

	mu        sync.Mutex
	peakBytes int
}

// statedLimit tells a broker about its cap. In a container it would read the cap from its control
// group, and give Go this same share of it.
func statedLimit(capBytes int) string { return fmt.Sprint("GOMEMLIMIT=", capBytes/10*8) }

func (w *watchdog) watch(exited <-chan struct{}) {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-exited:
			return
		case <-ticker.C:
			w.look()
		}
	}
}

// look returns the peak. Once the process has ended, that is the last one that was seen.
func (w *watchdog) look() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.process.Pid)) // it may have ended
	_, field, _ := strings.Cut(string(status), "\nVmHWM:")
	var kib int
	_, _ = fmt.Sscan(field, &kib) // likewise

	w.mu.Lock()
	defer w.mu.Unlock()
	w.peakBytes = max(w.peakBytes, kib<<10)
	if w.peakBytes > w.capBytes {
		_ = w.process.Kill() // likewise
	}
	return w.peakBytes
}

// watchMemory starts the watchdog of the process that has just been launched.
func (n *Node) watchMemory() {
	w := &watchdog{process: n.cmd.Process, capBytes: n.MemoryCap}
	n.watchdogs = append(n.watchdogs, w)
	go w.watch(n.exited)
}

// PeakMemory is the most bytes that the latest process has had resident. It is 0 for a node that
// has never had a MemoryCap.
func (n *Node) PeakMemory() int {
	if len(n.watchdogs) == 0 {
		return 0
	}
	w := n.watchdogs[len(n.watchdogs)-1]
	if n.Running() {
		return w.look()
	}
	return w.peak()
}

func (w *watchdog) peak() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.peakBytes
}

// MemoryKills counts the node's processes that were killed for passing their MemoryCap.
func (n *Node) MemoryKills() (count int) {
	n.PeakMemory() // a last look at one that runs
	for _, w := range n.watchdogs {
		if w.peak() > w.capBytes {
			count++
		}
	}
	return count
}
