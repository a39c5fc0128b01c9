package main

import (
	"math"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/internal/testing/torture/history"
)

// maxSkew is the most by which a clock is set wrong.
const maxSkew = 400 * 24 * time.Hour

// fault is something that goes wrong, and stays so until the round ends.
type fault struct {
	weight int
	strike func()
}

// inject draws a fault that fits. Some are only safe, or only make sense, as the opening of a round,
// when the set-up is whole.
func (t *trial) inject(opening bool) {
	faults := []fault{
		{6, t.kill}, {2, t.killAll}, {3, t.killInRecovery}, {3, t.stop}, {1, t.stopAll},
		{3, t.pause}, {1, t.pauseAll}, {2, t.jumpClock}, {1, t.dropClients},
	}
	if t.hasDisks() {
		faults = append(faults, fault{5, t.cutPower}, fault{2, t.cutAllPower})
	}
	if t.clustered {
		faults = append(faults, fault{4, t.isolate}, fault{3, t.cutLink}, fault{3, t.cutOneWay}, fault{2, t.slowLink})
	}
	if t.clustered && opening {
		faults = append(faults, fault{4, t.handOver}, fault{3, t.wipe}, fault{15, t.spoilSnapshot}, fault{100, t.spoilJoining})
	}
	if len(t.spares) > 0 && opening {
		faults = append(faults, fault{300, t.changeMembers})
	}
	if t.holdout != nil && opening {
		faults = append(faults, fault{100, t.swapVersion})
	}
	var deck []func()
	for _, f := range faults {
		deck = append(deck, slices.Repeat([]func(){f.strike}, f.weight)...)
	}
	pick(t.rand, deck)()
}

// victim is the node that was live when the round began, or as often any node.
func (t *trial) victim() *node {
	if n := pick(t.rand, t.nodes); t.rand.IntN(2) == 0 {
		return n
	}
	return t.live
}

// liveEpoch returns the epoch that n runs, or 0 if it runs none or an earlier fault leaves doubt.
func (t *trial) liveEpoch(n *node) uint64 {
	if t.calm {
		if s := n.status(); s.Role == "live" {
			return s.Epoch
		}
	}
	return 0
}

func (t *trial) kill() { t.killNode(t.victim(), "kill") }

func (t *trial) killNode(n *node, kind string) {
	if !n.running() {
		return
	}
	t.noteCrash(n)
	t.note(kind, n)
	n.kill()
}

// noteCrash records that n's epoch is about to end in a crash, if it surely runs one.
func (t *trial) noteCrash(n *node) {
	if epoch := t.liveEpoch(n); epoch != 0 {
		t.epochEnds = append(t.epochEnds, history.EpochEnd{Node: n.name, Epoch: epoch, At: t.load.now(), Crash: true})
	}
}

func (t *trial) cutPower() { t.cutPowerOf("power cut", t.victim()) }

func (t *trial) cutAllPower() { t.cutPowerOf("power cut of all", t.nodes...) }

// cutPowerOf kills the nodes, and any that share their disks, and drops what those have not committed.
func (t *trial) cutPowerOf(kind string, nodes ...*node) {
	users := map[*process.Disk][]*node{}
	for _, n := range nodes {
		users[n.disk] = only(t.nodes, func(other *node) bool { return other.disk == n.disk })
	}
	if t.clustered && len(nodes) == 1 || len(t.nodes) == 1 {
		t.noteCrash(nodes[0])
	}
	t.note(kind, nodes...)
	var all sync.WaitGroup
	for disk, nodes := range users {
		all.Go(func() {
			eachAtOnce(nodes, (*node).kill)
			if err := disk.CutPower(); err != nil {
				t.fail(err)
			}
		})
	}
	all.Wait()
}

func (t *trial) killAll() {
	t.note("kill all", t.nodes...)
	eachAtOnce(t.nodes, (*node).kill)
}

// killInRecovery kills a node again while it starts.
func (t *trial) killInRecovery() {
	n := t.victim()
	t.killNode(n, "kill")
	n.launch()
	t.wait(0, t.startTime)
	t.killNode(n, "kill in recovery")
}

func (t *trial) stop() {
	if n := t.victim(); n.running() {
		t.endInOrder("stop", n, n.stop)
	}
}

func (t *trial) stopAll() {
	t.note("stop all", t.nodes...)
	eachAtOnce(t.nodes, (*node).stop)
}

func (t *trial) handOver() {
	t.endInOrder("handover", t.live, func() {
		// It may be refused, as when the machine is so busy that the live node has just changed.
		asked := pick(t.rand, t.nodes)
		_ = process.Prepare(t.ctx, asked.binary, []string{"cluster", "handover", "--http", asked.http}).Run()
	})
}

// endInOrder records an orderly end of the epoch, unless the node may have given up on one.
func (t *trial) endInOrder(kind string, n *node, end func()) {
	const inTime = 2 * time.Second
	epoch := t.liveEpoch(n)
	began := t.load.now()
	t.note(kind, n)
	end()
	handedOver := n.log.last(handsOver).After(t.load.began.Add(began))
	if epoch != 0 && t.load.now()-began < inTime && (!t.clustered || handedOver) {
		t.epochEnds = append(t.epochEnds, history.EpochEnd{Node: n.name, Epoch: epoch, At: began})
	}
}

func (t *trial) pause() {
	if n := t.victim(); n.running() {
		t.note("pause", n)
		n.signal(syscall.SIGSTOP)
		t.silent = true
	}
}

func (t *trial) pauseAll() {
	t.note("pause all", t.nodes...)
	eachAtOnce(t.nodes, func(n *node) { n.signal(syscall.SIGSTOP) })
}

func (t *trial) jumpClock() {
	n := t.victim()
	offset := pick(t.rand, []time.Duration{10 * time.Second, time.Hour, maxSkew}) * time.Duration(1-2*t.rand.IntN(2))
	t.note("clock jump", n)
	t.say("  to %v from the true time", offset)
	if !t.skewed {
		t.skewed = true
		t.load.amend(func(h *history.History) {
			h.Skews = append(h.Skews, history.Span{From: t.load.now(), To: math.MaxInt64})
		})
	}
	n.setClock(offset)
}

// setClocks gives every machine the same offset.
func (t *trial) setClocks(offset time.Duration) {
	for _, n := range t.machines {
		n.setClock(offset)
	}
}

// endSkew records that the clocks are right again. Call it once every node has answered since they were set.
func (t *trial) endSkew() {
	const toNotice = time.Second // a node looks at its offset twenty times in that
	if t.skewed {
		t.skewed = false
		t.load.amend(func(h *history.History) { h.Skews[len(h.Skews)-1].To = t.load.now() + toNotice })
	}
}

func (t *trial) dropClients() {
	t.note("drop clients")
	t.load.hangUp()
}

// cut breaks the connections that one node makes to another: in silence, or with resets.
func (t *trial) cut(from, to *node, silently bool) {
	p := t.proxy(from, to)
	t.silent = true
	if silently {
		p.out.held.Store(true)
		p.back.held.Store(true)
	} else {
		p.refuse()
	}
}

func (t *trial) proxy(from, to *node) *proxy {
	return t.proxies[slices.IndexFunc(t.proxies, func(p *proxy) bool { return p.from == from && p.to == to })]
}

func (t *trial) isolate() {
	n, silently := t.victim(), t.rand.IntN(2) == 0
	t.note("full partition", n)
	for _, other := range t.others(n) {
		t.cut(n, other, silently)
		t.cut(other, n, silently)
	}
}

func (t *trial) cutLink() {
	a, silently := t.victim(), t.rand.IntN(2) == 0
	b := pick(t.rand, t.others(a))
	t.note("partial partition", a, b)
	t.cut(a, b, silently)
	t.cut(b, a, silently)
}

// cutOneWay leaves a node deaf or dumb, to one other or to both. Either connections cannot be made
// in that direction, or no byte travels in it.
func (t *trial) cutOneWay() {
	n, deaf, how := t.victim(), t.rand.IntN(2) == 0, t.rand.IntN(3)
	t.note("one-way partition", n)
	for _, other := range t.others(n)[t.rand.IntN(2):] {
		from, to := n, other
		if deaf {
			from, to = other, n
		}
		t.say("  from %s to %s", from.name, to.name)
		if how == 2 {
			t.proxy(from, to).out.held.Store(true)
			t.proxy(to, from).back.held.Store(true)
		} else {
			t.cut(from, to, how == 0)
		}
	}
	t.silent = true
}

func (t *trial) slowLink() {
	n, delay := t.victim(), between(t.rand, 5*time.Millisecond, 400*time.Millisecond)
	t.note("slow links", n)
	for _, other := range t.others(n)[t.rand.IntN(2):] {
		for _, p := range []*proxy{t.proxy(n, other), t.proxy(other, n)} {
			p.out.delay.Store(int64(delay))
			p.back.delay.Store(int64(delay))
		}
	}
	t.silent = true
}

func (t *trial) wipe() { t.wipeNode(t.victim()) }

func (t *trial) wipeNode(n *node) {
	t.killNode(n, "wipe")
	if err := n.erase(); err != nil {
		t.fail(err)
	}
}
