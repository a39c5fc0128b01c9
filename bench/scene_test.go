package bench_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stompd/stompd/internal/testing/process"
)

// scene is one load of BenchmarkNeighbours, on a broker of its own. It has three phases, each with
// its own deadline: the set-up, the action that is measured, and the check.
type scene struct {
	*testing.B
	node       *node
	deadline   time.Time
	peers      []*loader
	bystanders []*bystander
	figures    []string
}

func play(b *testing.B, run func(*scene, size), z size) {
	s := &scene{B: b, node: process.New(b)}
	s.node.Binary = *binary
	if *binary == "released" {
		s.node.Binary = process.Released(b)
	}
	defer func() {
		s.node.Kill()
		if b.Failed() { // and so prints no metrics
			b.Log(strings.Join(s.figures, "  "))
		}
	}()
	run(s, z)
}

// start launches the broker, and begins the set-up.
func (s *scene) start(args ...string) {
	process.Build(s, "bench/bystander") // before any deadline runs
	s.node.Args = args
	s.node.Restart()
	s.beginPhase()
}

func (s *scene) beginPhase() {
	s.deadline = time.Now().Add(*patience)
	for _, p := range s.peers {
		_ = p.SetDeadline(s.deadline) // fails only for one that has hung up
	}
}

func (s *scene) report(value float64, unit string) {
	s.ReportMetric(value, unit)
	s.figures = append(s.figures, fmt.Sprintf("%.1f %s", value, unit))
}

func (s *scene) reportMillis(d time.Duration, unit string) { s.report(d.Seconds()*1000, unit) }

// measure runs the action beside a bystander. work is how many things the action asks of the broker.
func (s *scene) measure(work int, action func()) {
	unix.Sync()               // the last load has deleted gigabytes, which the disk would else work off during this one
	s.awaitQuiet(time.Minute) // or the compactions that the set-up has caused would count as the action's
	s.beginPhase()
	s.addBystander("", "receipt", "/queue/bystander")
	start, cpuBefore := time.Now(), s.cpu()
	defer func() { // also if the action gives up
		s.reportMillis(time.Since(start), "action-ms")
		s.awaitQuiet(2 * time.Second) // what the action left for the background counts too
		cpu := s.cpu() - cpuBefore
		for _, by := range s.bystanders {
			by.finish(s)
		}
		s.reportMillis(cpu, "cpu-ms")
		s.report(float64(cpu)/float64(work), "cpu-ns/work")
		s.report(peakMiB(s.B, s.node), "peak-MiB")
		s.beginPhase()
	}()
	action()
}

func (s *scene) cpu() time.Duration { return cpuTime(s.B, s.node) }

// cpuTime is the time that all of a broker's threads have run.
func cpuTime(b *testing.B, n *node) time.Duration {
	clock := int32(^n.PID()<<3 | 2) // what Linux's clock_getcpuclockid returns
	var spent unix.Timespec
	err := unix.ClockGettime(clock, &spent)
	if err != nil {
		b.Fatalf("reading the broker's CPU time, which needs Linux and a broker that runs: %v", err)
	}
	return time.Duration(spent.Nano())
}

// awaitQuiet waits until the broker uses under a fifth of a core, or until the limit.
func (s *scene) awaitQuiet(limit time.Duration) {
	const interval = 100 * time.Millisecond
	for range limit / interval {
		before := s.cpu()
		time.Sleep(interval)
		if s.cpu()-before < interval/5 {
			return
		}
	}
}

// await polls until a condition holds, and fails at the phase's deadline.
func (s *scene) await(what string, holds func() bool) {
	for !holds() {
		if time.Now().After(s.deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// metric scrapes the broker, and returns a series that has no labels.
func (s *scene) metric(name string) int {
	code, page := s.node.Get("/metrics")
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if code != http.StatusOK || err != nil {
		s.Fatalf("no %s in the scrape: status %d, %.200s", name, code, page)
	}
	return int(value)
}

// bystander is a process of bench/bystander.
type bystander struct {
	prefix string // of its figures
	cmd    *exec.Cmd
	input  io.Closer
	output *bufio.Scanner
	stderr strings.Builder
}

// addBystander returns once the bystander has had its first answer. It runs until the action ends.
func (s *scene) addBystander(prefix, mode, queue string) {
	by := &bystander{prefix: prefix}
	by.cmd = process.Prepare(s.Context(), process.Build(s, "bench/bystander"), []string{s.node.Addr, mode, queue})
	by.cmd.Stderr = &by.stderr
	input, err := by.cmd.StdinPipe()
	s.must(err)
	output, err := by.cmd.StdoutPipe()
	s.must(err)
	by.input, by.output = input, bufio.NewScanner(output)
	s.must(by.cmd.Start())

	giveUp := time.AfterFunc(time.Until(s.deadline), func() { input.Close() })
	defer giveUp.Stop()
	if !by.output.Scan() {
		err := by.cmd.Wait()
		s.Fatalf("the bystander got no first %s: %v: %s", mode, err, &by.stderr)
	}
	s.bystanders = append(s.bystanders, by)
}

func (by *bystander) finish(s *scene) {
	by.input.Close()
	var waits []time.Duration
	for by.output.Scan() {
		nanoseconds, err := strconv.ParseInt(by.output.Text(), 10, 64)
		s.must(err)
		waits = append(waits, time.Duration(nanoseconds))
	}
	err := by.cmd.Wait()
	if err != nil {
		s.Errorf("%v: %s", err, &by.stderr)
	}
	worst := s.reportWaits(by.prefix, waits)
	if *maxWait > 0 && worst >= *maxWait {
		s.Errorf("%sworst-ms must stay under %v, and is %v", by.prefix, *maxWait, worst)
	}
}

func (s *scene) reportWaits(prefix string, waits []time.Duration) (worst time.Duration) {
	if len(waits) == 0 {
		s.Fatal("no wait was measured")
	}
	slices.Sort(waits)
	worst = waits[len(waits)-1]
	s.reportMillis(worst, prefix+"worst-ms")
	s.reportMillis(waits[len(waits)/2], prefix+"median-ms")
	return worst
}

func (s *scene) must(err error) {
	if err != nil {
		s.Helper()
		s.Fatal(err)
	}
}
