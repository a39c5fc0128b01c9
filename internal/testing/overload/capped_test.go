//go:build overload && linux

package overload

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
)

func run(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// capped is a node that is killed if it takes more memory than its cap, which fails the test.
type capped struct {
	*process.Node
	live *process.Node // whose log has the refusals
	t    *testing.T
	rest usage // before any client came
}

type usage struct{ goroutines, descriptors, residentMiB int }

// confine caps a node at 1 GiB from its next launch on.
func confine(t *testing.T, n *process.Node) *capped {
	n.MemoryCap = 1024 * mib
	earlier := n.MemoryKills()
	t.Cleanup(func() {
		if n.MemoryKills() > earlier {
			t.Errorf("the broker at %s was killed for taking more than %d MiB", n.Addr, n.MemoryCap/mib)
		}
	})
	return &capped{Node: n, live: n, t: t}
}

func startCapped(t *testing.T, args ...string) *capped {
	c := confine(t, process.New(t, args...))
	c.Launch()
	c.noteRest()
	return c
}

func (c *capped) noteRest() {
	c.WaitReady()
	c.rest = c.usage()
}

func (c *capped) proc(file string) string { return fmt.Sprintf("/proc/%d/%s", c.PID(), file) }

func (c *capped) read(file string) string {
	c.t.Helper()
	text, err := os.ReadFile(c.proc(file))
	if err != nil {
		c.t.Fatalf("the broker has ended, perhaps killed for its memory: %v", err)
	}
	return string(text)
}

func (c *capped) numberAfter(label, text string) int {
	c.t.Helper()
	var n float64
	_, rest, _ := strings.Cut(text, "\n"+label)
	if _, err := fmt.Sscan(rest, &n); err != nil {
		c.t.Fatalf("no %q in %.200q", label, text)
	}
	return int(n)
}

func (c *capped) kib(field string) int { return c.numberAfter(field+":", c.read("status")) }

// cpuTime is in the kernel's ticks of 10 ms.
func (c *capped) cpuTime() (total time.Duration) {
	for _, field := range strings.Fields(c.read("stat"))[13:15] {
		ticks, err := strconv.Atoi(field)
		check(c.t, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

func (c *capped) metric(name string) int {
	c.t.Helper()
	_, metrics := c.Get("/metrics")
	return c.numberAfter(name+" ", metrics)
}

func (c *capped) usage() usage {
	descriptors, err := os.ReadDir(c.proc("fd"))
	check(c.t, err)
	return usage{c.metric("go_goroutines"), len(descriptors), c.kib("VmRSS") >> 10}
}

// What a node keeps once it has been used. Storing fills its memtables and caches, and opens tables.
var (
	afterTalking = usage{goroutines: 4, descriptors: 4, residentMiB: 64}
	afterStoring = usage{goroutines: 8, descriptors: 32, residentMiB: 224}
	// The destinations remain, each with its message and duplicate id.
	afterDeclaring = usage{goroutines: 8, descriptors: 32, residentMiB: 224 + 100_000*2>>10}
)

// recovers waits until the node is back to where it was, give or take what it keeps.
func (c *capped) recovers(kept usage) {
	c.t.Helper()
	start := time.Now()
	for ; ; time.Sleep(100 * time.Millisecond) {
		patient := time.Since(start) < process.Patience/2
		if patient && c.kib("VmRSS")>>10 > c.rest.residentMiB+kept.residentMiB {
			continue // to ask for metrics so often would keep it busy
		}
		now := c.usage()
		report := fmt.Sprintf("peak %d MiB; %+v at the start, and %+v after %v",
			c.kib("VmHWM")>>10, c.rest, now, time.Since(start).Round(100*time.Millisecond))
		if now.goroutines <= c.rest.goroutines+kept.goroutines && now.descriptors <= c.rest.descriptors+kept.descriptors &&
			now.residentMiB <= c.rest.residentMiB+kept.residentMiB {
			c.t.Log(report)
			return
		} else if !patient {
			c.t.Fatal("no recovery: " + report)
		}
	}
}
