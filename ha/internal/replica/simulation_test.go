package replica

import (
	"flag"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	seeds     = flag.Uint64("seeds", 100, "how many seeds the simulation tries")
	firstSeed = flag.Uint64("first-seed", 1, "the first of those seeds")
	replay    = flag.Uint64("seed", 0, "the one seed to simulate, with a trace")
)

// simulate injects faults, heals them, and demands that the cluster recovers. The invariants are
// checked all along.
func simulate(seed uint64, prepare func(*world)) (w *world, err error) {
	shapes := [][]string{{"a", "b", "w"}, {"w", "a", "b"}, {"a", "b", "c"}, {"a", "b", "w", "r"}, {"a", "w", "b"}, {"r", "a", "b", "c"}, {"a", "b", "w"}, {"a", "b", "c", "d", "e"}}
	w = newWorld(seed, shapes[seed%uint64(len(shapes))]...)
	w.cfg.ForbidSolo = w.cfg.Witness != "" && w.rand.IntN(5) == 0
	reshapes := w.rand.IntN(2) == 0
	prepare(w)
	return w, w.try(func() {
		if w.rand.IntN(4) == 0 {
			w.node("b").holdStandaloneData()
		}
		for _, n := range w.nodes {
			w.after(w.upTo(time.Second), n.start)
		}
		for range 16 {
			w.run(w.upTo([]time.Duration{50 * time.Millisecond, time.Second, 3 * time.Second}[w.rand.IntN(3)]))
			if reshapes && w.rand.IntN(2) == 0 {
				w.changeAtRandom()
				w.run(w.upTo([]time.Duration{100 * time.Millisecond, 600 * time.Millisecond}[w.rand.IntN(2)])) // so that the fault strikes amid it
			}
			w.injectFault()
		}
		w.run(5 * time.Second) // for the faults that strike late
		w.heal()
		w.awaitReady()
		w.awaitReceipt()
		w.checkLiveAppliesAll()
		last := w.history.receipts[len(w.history.receipts)-1]
		w.expect(w.runUntil(recoveryLimit, func() bool { return w.remotesCaughtUp(last) }), "the remote members catch up")
	})
}

// try turns a broken invariant, or a panic in Raft, into an error.
func (w *world) try(run func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("%s", p)
		default:
			err = fmt.Errorf("at %v: panic: %v\n%s", w.now, p, debug.Stack())
		}
	}()
	run()
	return nil
}

func (n *node) holdStandaloneData() {
	p := proposal{epoch: 7, index: 40, payload: "standalone " + n.name}
	n.written.Floor, n.written.Applied, n.written.Hard = Position{Index: p.index}, p.index, HardState{Term: p.epoch, Commit: p.index}
	n.written.state = &applied{index: p.index, payload: p.payload}
	n.synced = n.written
	n.history.receipts, n.history.lastEpoch = append(n.history.receipts, p), p.epoch
}

func (w *world) injectFault() {
	n, other := w.nodes[w.rand.IntN(len(w.nodes))], w.nodes[w.rand.IntN(len(w.nodes))]
	if live := w.live(); live != nil && w.rand.IntN(3) == 0 {
		n = live
	}
	lasts := w.upTo(5 * time.Second)
	faults := []struct {
		name   string
		inject func()
	}{
		{"kill", func() { n.crash(true); w.after(lasts, n.start) }},
		{"quick restart", func() { n.crash(false); n.start() }},
		{"power loss", func() { n.crash(false); w.after(lasts, n.start) }},
		{"power loss everywhere", func() { w.restartAll() }},
		{"pause", func() { n.pause(lasts) }},
		{"disk stall", func() { n.diskFreeAt = max(n.diskFreeAt, w.now+2*lasts) }},
		{"slow disk", func() { n.slowSync = lasts / 10; w.after(2*lasts, func() { n.slowSync = 0 }) }},
		{"disk stall into power loss", func() {
			n.diskFreeAt = max(n.diskFreeAt, w.now+lasts)
			w.after(w.upTo(lasts), func() { n.crash(true); n.start() })
		}},
		{"one-way cut to " + other.name, func() { w.cutFor(lasts, n, other) }},
		{"cut from " + other.name, func() { w.cutFor(lasts, n, other); w.cutFor(lasts, other, n) }},
		{"isolation", func() { w.isolate(n, lasts) }},
		{"bad network", func() { w.degrade(lasts) }},
		{"handover", func() { n.later(0, func(r *Replica) { _, _ = r.HandOver("") }) }},
		{"clean stop", func() { n.stop(lasts) }},
		{"wipe", func() { w.wipeIfSurvivable(n, lasts) }},
		{"wipe", func() { w.wipeIfSurvivable(n, lasts/10) }},
		{"drill", func() { w.drill(n) }},
		{"healing", w.heal},
	}
	fault := faults[w.rand.IntN(len(faults))]
	w.logf("FAULT %s: %s, for %v", n.name, fault.name, lasts)
	fault.inject()
}

func (w *world) restartAll() {
	for _, n := range w.nodes {
		n.crash(false)
		w.after(w.upTo(time.Second), n.start)
	}
}

func (n *node) stop(down time.Duration) {
	n.later(0, func(r *Replica) {
		r.Leave()
		_, _ = r.HandOver("")
	})
	n.later(200*time.Millisecond, func(r *Replica) {
		n.after(0, func() {
			if n.replica == r {
				n.crash(true)
				n.after(down, n.start)
			}
		})
	})
}

func (w *world) cutFor(d time.Duration, from, to *node) {
	l := link{from.name, to.name}
	w.cut[l] = true
	if w.rand.IntN(3) == 0 {
		from.dial(to) // the cut resets connections
	}
	w.after(d, func() {
		delete(w.cut, l)
		from.dial(to)
	})
}

func (w *world) isolate(n *node, d time.Duration) {
	for _, other := range w.nodes {
		w.cutFor(d, n, other)
		w.cutFor(d, other, n)
	}
}

func (w *world) degrade(d time.Duration) {
	w.delay, w.loss = time.Millisecond+w.upTo(400*time.Millisecond), w.rand.Float64()*0.3
	w.after(d, func() { w.delay, w.loss = 2*time.Millisecond, 0 })
}

// wipeIfSurvivable empties a disk unless that is more than the cluster promises to survive: while
// an earlier wipe is being made good, or when the disk holds the only copy of something.
func (w *world) wipeIfSurvivable(victim *node, down time.Duration) {
	members := w.history.members
	role := members.role(victim.name)
	if (role == Data || role == Witness) && !w.survivesWipe(members, victim) || role == Outsider {
		return
	}
	w.logf("%s is wiped", victim.name)
	victim.wipe()
	w.after(down, victim.start)
}

func (w *world) survivesWipe(members Membership, victim *node) bool {
	if !members.Formed || members.joint() {
		return false
	}
	paired := members.Roster.Witness != "" || members.target().Witness != ""
	for _, n := range w.named(without(members.names(), append(slices.Clone(members.Roster.Remote), victim.name)...)) {
		seated := members.votes(n.synced.ID) || n.name == members.newcomer() && members.learns(n.synced.ID)
		if !seated || n.synced.Members.Index != members.Index {
			return false
		}
		if paired && n.role() == Data && victim.role() == Data && !victim.copiedBy(n) {
			return false
		}
	}
	// A change that makes a learner a voter may be on its way.
	return !members.learns(victim.synced.ID) || victim.synced.last().Index == 0 || victim.name == members.newcomer()
}

// copiedBy reports whether other has all that n has, or has let the witness be told of.
func (n *node) copiedBy(other *node) bool {
	return other.synced.asNewAs(n.synced) || n.saysReady()
}

// drill takes failover_ready at its word: if it is claimed, a node is killed and stays down until
// another has given a receipt.
func (w *world) drill(victim *node) {
	live := w.live()
	if live == nil || !live.saysReady() || w.cfg.ForbidSolo || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.replica == nil || n.replica.leaving }) {
		return
	}
	w.logf("%s is killed for a drill", victim.name)
	victim.crash(w.rand.IntN(2) == 0)
	victim.condemned = true
	w.heal()
	w.awaitReceipt()
	victim.condemned = false
	victim.start()
}

func (w *world) heal() {
	clear(w.cut)
	w.delay, w.loss = 2*time.Millisecond, 0
	for _, n := range w.nodes {
		if n.retired() {
			w.failf("%s retired, though its disk is sound: %v", n.name, n.exit)
		}
		n.start()
		for _, other := range w.nodes {
			n.dial(other)
		}
	}
}

const recoveryLimit = 30 * time.Second // stalled disks and pauses take their time to end

func (w *world) awaitReady() {
	ready := func() bool {
		unready := func(n *node) bool { return n.replica == nil || n.replica.obstacle() != "" }
		return !w.asking && w.history.members.Next == nil && !slices.ContainsFunc(w.named(w.roster().Names), unready)
	}
	for end := w.now + recoveryLimit; !ready() || w.live() == nil || !w.live().saysReady(); w.run(tickInterval) {
		if w.now > end {
			w.failf("the cluster did not become ready:%s", w.describe())
		}
	}
}

// awaitReceipt runs until a message proposed from now on is confirmed, and returns how long that took.
func (w *world) awaitReceipt() time.Duration {
	start, serial := w.now, w.serial
	fresh := func() bool {
		receipts := w.history.receipts
		return len(receipts) > 0 && receipts[len(receipts)-1].serial > serial && w.live() != nil
	}
	if !w.runUntil(recoveryLimit, fresh) {
		w.failf("nothing was confirmed:%s", w.describe())
	}
	return w.now - start
}

func (w *world) describe() string {
	var b strings.Builder
	for _, n := range w.nodes {
		if n.replica == nil {
			fmt.Fprintf(&b, "\n%s is down: %v", n.name, n.exit)
		} else {
			fmt.Fprintf(&b, "\n%s: %v at %v, %+v: %s", n.name, n.replica.state.RaftState, n.written.last(), n.replica.members, n.replica.obstacle())
		}
	}
	return b.String()
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and has no concurrency")
	}
}

func TestSimulatedFaultsLoseNothing(t *testing.T) {
	skipIfShort(t)
	if *replay != 0 {
		if _, err := simulate(*replay, func(w *world) { w.trace = func(line string) { t.Log(line) } }); err != nil {
			t.Fatal(err)
		}
		return
	}
	trySeeds(t, *firstSeed, *seeds)
}

func trySeeds(t *testing.T, first, count uint64) {
	var receipts, epochs, snapshots, solos, changes, failures int
	for seed := first; seed < first+count && failures < 5; seed++ {
		w, err := simulate(seed, func(*world) {})
		if err != nil {
			failures++
			t.Errorf("%v\nreplay with: go test ./ha/internal/replica -run SimulatedFaults -seed %d", err, seed)
		}
		receipts, epochs, snapshots = receipts+len(w.history.receipts), epochs+len(w.history.leaders), snapshots+w.history.snapshots
		changes += w.history.changes
		if w.history.wentSolo {
			solos++
		}
	}
	t.Logf("%d seeds: %d receipts, %d leaders, %d snapshots, %d runs that went solo, %d changes of members", count, receipts, epochs, snapshots, solos, changes)
	if n := int(count); receipts < 10*n || epochs < 2*n || snapshots < n || solos < n/10 || changes < n/2 {
		t.Error("the faults exercise too little")
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	skipIfShort(t)
	for seed := uint64(1); seed <= 8; seed++ {
		first, _ := simulate(seed, func(*world) {})
		second, _ := simulate(seed, func(*world) {})
		if first.digest != second.digest {
			t.Errorf("seed %d sent different messages the second time", seed)
		}
	}
}

func TestSimulatorCatchesABrokenWitnessRule(t *testing.T) {
	skipIfShort(t)
	// As soloUpTo, this silences the check that would otherwise be the first to notice all three.
	endOfTime := Position{Term: math.MaxUint64}
	for want, sabotage := range map[string]func(*world, *Replica){
		// The witness gets entries that the leader has not synced.
		"is ahead of every data node": func(w *world, r *Replica) {
			w.history.soloUpTo = endOfTime
			r.releaseToWitness(math.MaxUint64)
		},
		// The witness gets entries that the backup lacks, and the leader admits it.
		"could not take over, though nobody went solo": func(_ *world, r *Replica) { r.releaseToWitness(r.synced()) },
		// The witness gets entries that the backup lacks, while the pair counts as paired.
		"says that a failover would work": func(w *world, r *Replica) {
			w.history.soloUpTo = endOfTime
			sent := r.lead.sent
			r.releaseToWitness(r.synced())
			r.lead.sent = sent
		},
	} {
		caught := false
		for seed := uint64(1); seed <= 50 && !caught; seed++ {
			_, err := simulate(seed, func(w *world) { w.sabotage = sabotage })
			caught = err != nil && strings.Contains(err.Error(), want)
		}
		if !caught {
			t.Errorf("no seed found that %q", want)
		}
	}
}
