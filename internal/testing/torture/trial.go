package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/internal/testing/torture/history"
)

// patience is how long a set-up may take to recover once every fault is undone.
const patience = process.Patience

// plan says what to run.
type plan struct {
	setUp    setUp
	seed     uint64
	duration time.Duration // of the faults
	rate     int           // messages a second
	binaries binaries
	aim      *aim
	disks    bool   // the nodes get disks whose power can be cut
	dir      string // empty, for the data and the logs
}

// trial is rounds of faults on one set-up. A round starts with the set-up whole, strikes a few times,
// undoes it all, and demands that every client makes progress again.
type trial struct {
	rig
	totals
	binaries binaries
	aim      *aim
	ctx      context.Context
	fail     context.CancelCauseFunc
	rand     *rand.Rand
	load     *load
	journal  io.Writer

	epochEnds []history.EpochEnd
	ends      time.Time     // after which rounds and sieges are cut short
	startTime time.Duration // that a node needs, roughly
	holdout   *node         // that stays on the first release until the format is to be raised
	live      *node         // when the round began
	change    *change       // that this round has asked for
	during    string        // the moment that is on as the next fault strikes, if any
	calm      bool          // nothing has struck in this round
	silent    bool          // something has that only a timeout reveals
	skewed    bool          // a clock is wrong
}

// run returns an error if a guarantee was broken, or the broker hung, crashed or refused a client.
func (p plan) run(ctx context.Context) (done totals, err error) {
	journal, err := os.Create(filepath.Join(p.dir, "faults.log"))
	if err != nil {
		return done, err
	}
	defer journal.Close()
	t := &trial{rig: rig{setUp: p.setUp}, totals: newTotals(), binaries: p.binaries, aim: p.aim, journal: journal}
	t.rand = rand.New(rand.NewPCG(p.seed, 0))
	t.ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)
	t.load = newLoad(p.rate, t.fail)
	t.load.history.CountBeforeDelivery = p.seed%4 == 0
	defer func() { err = errors.Join(err, t.close()) }()
	if err := t.build(t.ctx, p, t.settings(p), t.fail); err != nil {
		return done, err
	}
	t.load.nodes = only(t.machines, (*node).holdsMessages)
	if t.upgrades {
		t.holdout = pick(t.rand, t.nodes)
		t.load.history.Upgraded = math.MaxInt64
		t.load.pioneerMayGo.Store(true)
	}
	t.torture(p)
	if err = t.judge(); err != nil {
		eachAtOnce(t.nodes, (*node).dumpAndKill)
		err = errors.Join(err, t.saveHistory(filepath.Join(p.dir, "history.log")))
	}
	return t.totals, err
}

func (t *trial) settings(p plan) []string {
	return []string{
		"--persist-delivery-count-before-delivery=" + strconv.FormatBool(t.load.history.CountBeforeDelivery),
		"--id-cache-size", strconv.Itoa(max(20_000, 6*p.rate)), // half a minute, which outlasts any fault
		"--redelivery-delay", (backOff / 8).String(), "--max-redelivery-delay", backOff.String(), "--max-delivery-attempts", "0",
		"--ack-timeout", "30m", // which only a jump of the clock could reach
		"--catch-up-size", pick(t.rand, []string{"64KiB", "64KiB", "1MiB", "16MiB"}),
	}
}

func (t *trial) torture(p plan) {
	t.recover()
	t.startTime = min(t.load.now(), time.Second)
	t.forEach(durables, t.load.declare)

	clients, stopClients := context.WithCancel(t.ctx)
	t.load.start(clients, p.seed)
	t.recover()
	t.playRounds(p)
	t.awaitConsumers()
	stopClients()
	t.load.hangUp()
	t.load.running.Wait()
	t.load.workers = nil
	if t.ctx.Err() != nil {
		return
	}
	// No connection survives this, so nothing more is stored behind the drain's back.
	t.say("the last restart")
	eachAtOnce(t.nodes, (*node).kill)
	t.setClocks(2 * maxSkew) // by which every delay is over
	t.load.history.Skews = append(t.load.history.Skews, history.Span{From: t.load.now(), To: math.MaxInt64})
	t.recover()
	if remote := only(t.nodes, (*node).isRemote); len(remote) > 0 && p.seed%2 == 1 {
		t.promoteRemote(remote[0])
		t.recover()
	}
	t.forEach(queues, t.load.drain)
}

// playRounds has at least one round before the change of format, and one after it.
func (t *trial) playRounds(p plan) {
	began := time.Now()
	t.ends = began.Add(p.duration)
	inFormat1 := p.duration / 8
	if t.upgrades {
		inFormat1 = p.duration / 2
	}
	rounds := uint64(0)
	playUntil := func(end time.Time) {
		for more := true; more; more = time.Now().Before(end) && t.ctx.Err() == nil {
			rounds++
			t.rand = rand.New(rand.NewPCG(p.seed, rounds)) // so that timing in one round cannot change the next
			t.round()
		}
	}
	playUntil(began.Add(inFormat1))
	t.raiseFormat()
	playUntil(t.ends)
}

func (t *trial) beginRound() {
	t.wait(0, 100*time.Millisecond)
	if !t.clustered { // it has few moments, and recovers so fast that its faults would outnumber the clusters'
		t.await(func() bool { return !t.aim.behind() }, func() bool { return time.Now().After(t.ends) }, 20*time.Millisecond)
	}
	t.calm = true
	t.silent = false
	t.load.troubled.Store(true)
}

func (t *trial) round() {
	t.beginRound()
	for i := range 1 + t.rand.IntN(4) {
		t.inject(i == 0)
		if t.clustered && t.aim.behind() || time.Now().After(t.ends) {
			break
		}
		if t.silent && t.clustered && t.rand.IntN(2) == 0 {
			t.outlastTimeouts()
		} else {
			t.wait(0, 200*time.Millisecond)
		}
		if t.rand.IntN(3) == 0 {
			pick(t.rand, t.nodes).launch()
		}
	}
	t.recover()
	if t.rand.IntN(3) == 0 {
		t.awaitConsumers()
	}
}

// outlastTimeouts waits long enough for an election, or for going solo.
func (t *trial) outlastTimeouts() {
	t.wait(time.Second, 2500*time.Millisecond)
	t.silent = false
}

// recover undoes the faults, and waits until the set-up is whole and serves every client.
func (t *trial) recover() {
	t.say("heal")
	if t.skewed {
		t.setClocks(0)
	}
	t.heal()
	t.finishChange()
	t.load.troubled.Store(false)
	healed := t.load.now()
	t.eventually(func() error {
		stalled := t.load.stalled(healed)
		if stalled != nil && t.load.now()-healed < patience/2 {
			return stalled // asking the nodes would only slow them
		}
		live, err := t.whole()
		if err = errors.Join(stalled, err); err == nil {
			t.live = live
			t.say("whole, with %s live", live.name)
		}
		return err
	})
	t.endSkew()
}

// awaitConsumers waits, with no fault in force, until all that has been confirmed so far is consumed.
func (t *trial) awaitConsumers() {
	asked := t.load.now()
	t.eventually(func() error { return t.load.starved(asked) })
	t.say("the consumers have caught up")
}

// forEach does something with each queue on the live node, all at once, until it has worked for all.
func (t *trial) forEach(queues []*history.Queue, do func(context.Context, *node, *history.Queue) error) {
	t.eventually(func() error {
		live, err := t.whole()
		if err != nil {
			return err
		}
		var group errgroup.Group
		for _, q := range queues {
			group.Go(func() error { return do(t.ctx, live, q) })
		}
		return group.Wait()
	})
}

func (t *trial) eventually(try func() error) {
	for deadline := time.Now().Add(patience); t.ctx.Err() == nil; sleep(t.ctx, 25*time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.fail(fmt.Errorf("no recovery within %v: %w", patience, err))
		}
	}
}

func (t *trial) judge() error {
	t.load.history.EpochEnds = t.epochEnds
	if err := context.Cause(t.ctx); err != nil {
		return err
	}
	verdict := t.load.history.Check()
	t.Traffic = verdict.Traffic
	if len(verdict.Violations) > 0 {
		return fmt.Errorf("violations: %v\n%s", verdict.Violations, strings.Join(verdict.Examples, "\n"))
	}
	return nil
}

func (t *trial) saveHistory(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(t.load.history.Write(file), file.Close())
}

// note counts a fault that is about to strike.
func (t *trial) note(kind string, nodes ...*node) {
	t.faults[kind]++
	t.calm = false
	if slices.ContainsFunc(t.nodes, func(n *node) bool { return n.binary == t.binaries.released }) {
		t.mixed++
	}
	for _, n := range nodes {
		kind += " " + n.name
	}
	t.aim.note(t.during)
	if t.during != "" {
		t.moments[t.during]++
		kind += ", during " + t.during
	}
	t.say("%s", kind)
}

// say gives both the time of the nodes' logs and that of the history.
func (t *trial) say(format string, args ...any) {
	fmt.Fprintf(t.journal, "%s %8.3fs %s\n", time.Now().Format("15:04:05.000"), t.load.now().Seconds(), fmt.Sprintf(format, args...))
}

func (t *trial) wait(least, most time.Duration) { sleep(t.ctx, between(t.rand, least, most)) }

func eachAtOnce(nodes []*node, do func(*node)) {
	var all sync.WaitGroup
	for _, n := range nodes {
		all.Go(func() { do(n) })
	}
	all.Wait()
}
