// Command torture runs real stompd processes under a mixed load and random faults, and checks what
// the clients were told against the guarantees. See docs/testing.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
)

// The bounds of one trial, whose history is kept in memory. A longer run is several trials.
const (
	maxTrialTime = 2 * time.Minute
	maxRate      = 50_000
)

// campaign is one run of the command. Each set-up has one trial after another, until the time has
// passed and the goals are reached, or any trial fails.
type campaign struct {
	plan                   // of the first trials, but with the whole duration
	faultGoal, messageGoal int

	mu       sync.Mutex
	totals   totals
	failures []error
}

func main() {
	c := &campaign{totals: newTotals()}
	names := flag.String("set-ups", strings.Join(setUpNames(), ","), "the set-ups to run, side by side")
	flag.Uint64Var(&c.seed, "seed", 1+rand.Uint64N(1e9), "decides the faults and the load")
	flag.DurationVar(&c.duration, "duration", 40*time.Second, "how long faults go on, at the least")
	flag.IntVar(&c.rate, "rate", 3000, "messages a second, for each set-up")
	flag.IntVar(&c.faultGoal, "faults", 0, "go on until all set-ups together have had this many faults")
	flag.IntVar(&c.messageGoal, "messages", 0, "go on until all set-ups together have stored this many messages")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := c.torture(ctx, strings.Split(*names, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "torture:", err)
		os.Exit(1)
	}
}

func (c *campaign) torture(ctx context.Context, names []string) error {
	if c.rate < 100 || c.rate > maxRate || c.duration <= 0 || flag.NArg() > 0 {
		return fmt.Errorf("give a -rate from 100 to %d, a -duration above 0, and flags only", maxRate)
	}
	chosen, err := chooseSetUps(names)
	if err != nil {
		return err
	}
	if c.binaries, err = buildBrokers(slices.ContainsFunc(chosen, func(s setUp) bool { return s.upgrades })); err != nil {
		return err
	}
	err = tryDisk()
	if err != nil {
		fmt.Println("This run has no power cuts:", err)
	}
	c.disks = err == nil
	if slices.ContainsFunc(chosen, func(s setUp) bool { return s.clustered }) {
		c.aim = new(aim)
	}

	began := time.Now()
	var all sync.WaitGroup
	for _, s := range chosen {
		all.Go(func() { c.runTrials(ctx, s) })
	}
	all.Wait()
	fmt.Printf("In %v, the trials that passed had %s\n%s\n", time.Since(began).Round(time.Second), c.totals.headline(), c.totals.details())
	return errors.Join(c.failures...)
}

// binaries are builds of stompd with a clock that can be set and links that can be diverted.
type binaries struct{ current, released string }

func buildBrokers(releasedToo bool) (b binaries, err error) {
	b.current, err = process.Compile("cmd/stompd", "torture")
	if err == nil && releasedToo {
		b.released, err = process.CompileReleased("torture")
	}
	return b, err
}

// tryDisk returns why this machine cannot cut a disk's power, or nil if it can.
func tryDisk() error {
	dir, err := os.MkdirTemp("", "torture-disk-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	disk, err := process.NewDisk(filepath.Join(dir, "disk"))
	if err != nil {
		return err
	}
	return errors.Join(disk.CutPower(), disk.Unmount())
}

func (c *campaign) runTrials(ctx context.Context, s setUp) {
	p := c.plan
	p.setUp = s
	for left := c.duration; c.goesOn(left); left -= maxTrialTime {
		p.duration = maxTrialTime
		if left > 0 {
			p.duration = min(left, maxTrialTime)
		}
		done, err := runInNewDir(ctx, p)
		c.report(p, done, err)
		p.seed++
	}
}

func (c *campaign) goesOn(left time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.failures) == 0 && (left > 0 || c.totals.faults.sum() < c.faultGoal || c.totals.Messages < c.messageGoal)
}

func (c *campaign) report(p plan, done totals, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		fmt.Printf("%s, seed %d: failed\n", p.setUp.name, p.seed)
		c.failures = append(c.failures, err)
		return
	}
	fmt.Printf("%s, seed %d: no violation in %s\n", p.setUp.name, p.seed, done.headline())
	c.totals.add(done)
}

// runInNewDir keeps the directory of a trial that fails.
func runInNewDir(ctx context.Context, p plan) (done totals, err error) {
	if p.dir, err = os.MkdirTemp("", fmt.Sprintf("torture-%s-%d-", p.setUp.name, p.seed)); err != nil {
		return done, err
	}
	if done, err = p.run(ctx); err != nil {
		return done, fmt.Errorf("%s, seed %d: %w\nThe logs, the history and the data are in %s\n"+
			"To try it again: go run ./internal/testing/torture -set-ups %[1]s -seed %[2]d -duration %[5]v -rate %d",
			p.setUp.name, p.seed, err, p.dir, p.duration, p.rate)
	}
	return done, os.RemoveAll(p.dir)
}
