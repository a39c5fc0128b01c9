package main

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/ha"
)

// A siege strikes again and again while something delicate is under way, and heals in between so
// that it can go on. A fault counts as striking during a moment only if that was still on just before.

// The names of the moments.
const (
	inSnapshot = "a snapshot"
	inJoin     = "a join"
	inRaise    = "a change of format"
	inRemoval  = "a removal"
)

var delicateMoments = []string{inSnapshot, inJoin, inRaise}

// lookPause is the time between two looks for a moment that takes a request to see.
const lookPause = 4 * time.Millisecond

// moment is something delicate that a set-up goes through.
type moment struct {
	name string
	on   func() bool
}

// aim counts the faults of all set-ups as they strike. Moments are harder to hit on a busy machine, so
// while too few faults have hit one, the trials hold back those that could not.
type aim struct{ faults, hits atomic.Int64 }

// aimedPercent leaves a margin above a third.
const aimedPercent = 38

// behind is false for nil, which is the aim of a run with no cluster.
func (a *aim) behind() bool { return a != nil && 100*a.hits.Load() < aimedPercent*a.faults.Load() }

func (a *aim) note(during string) {
	if a == nil {
		return
	}
	a.faults.Add(1)
	if slices.Contains(delicateMoments, during) {
		a.hits.Add(1)
	}
}

// snapshotSince is on from when a node logs that it sends a snapshot, until any node logs the end of one.
func (t *trial) snapshotSince(since time.Time) moment {
	return moment{inSnapshot, func() bool {
		began := t.lastLogged(sendsSnapshot)
		return began.After(since) && began.After(t.lastLogged(endsSnapshot))
	}}
}

// joinOf is on while an empty member knows the live node, and has no vote yet.
func joinOf(n *node) moment {
	return moment{inJoin, func() bool {
		s := n.clusterStatus()
		return s.Live != "" && slices.ContainsFunc(s.Members, func(m ha.MemberStatus) bool { return m.Name == n.name && m.State == "joining" })
	}}
}

// spoilSnapshot strikes while a member that has been away gets a snapshot.
func (t *trial) spoilSnapshot() {
	n := pick(t.rand, only(t.nodes, (*node).holdsMessages))
	t.killNode(n, "kill")
	t.wait(300*time.Millisecond, 600*time.Millisecond)
	t.besiege(n, nil, n.failoverReady)
}

// spoilJoining strikes while an empty member takes the place of its old self.
func (t *trial) spoilJoining() {
	n := t.victim()
	t.wipeNode(n)
	t.besiege(n, []moment{joinOf(n)}, n.failoverReady)
}

// besiege strikes during snapshots and the given moments, often at n, until over says that none will come.
func (t *trial) besiege(n *node, moments []moment, over func() bool) {
	began := time.Now()
	for range 3 + t.rand.IntN(6) {
		snapshot := t.snapshotSince(time.Now())
		t.heal()
		all := append([]moment{snapshot}, moments...)
		if time.Now().After(t.ends) || !t.await(func() bool { return firstOn(all) != "" }, over, lookPause) {
			return
		}
		if n.log.last(installsSnapshot).Before(began) && t.rand.IntN(2) == 0 {
			t.await(snapshot.on, over, lookPause)
		}
		t.wait(0, 15*time.Millisecond)
		t.strikeDuring(all, n)
	}
}

// await reports whether something was reached before all was over, or ten seconds had passed.
func (t *trial) await(reached, over func() bool, pause time.Duration) bool {
	deadline := time.Now().Add(10 * time.Second)
	for look := 1; !reached(); look++ {
		if t.ctx.Err() != nil || time.Now().After(deadline) || look%8 == 0 && over() {
			return false
		}
		sleep(t.ctx, pause)
	}
	return true
}

// firstOn returns the name of the first moment that is on, or nothing.
func firstOn(moments []moment) string {
	for _, m := range moments {
		if m.on() {
			return m.name
		}
	}
	return ""
}

// strikeDuring injects one fault, perhaps on n, and leaves it in force for a while. It does nothing
// if none of the moments is on any more.
func (t *trial) strikeDuring(moments []moment, n *node) {
	deck := []func(){t.kill, t.killAll, t.pause, func() { t.killNode(n, "kill") }}
	if t.clustered {
		deck = append(deck, t.isolate, t.cutLink, t.cutOneWay)
	}
	if t.hasDisks() {
		deck = append(deck, t.cutPower, t.cutAllPower, func() { t.cutPowerOf("power cut", n) })
	}
	t.during = firstOn(moments)
	if t.during == "" {
		return
	}
	t.calm = false // so that nothing is asked of a node before the fault strikes
	t.silent = false
	pick(t.rand, deck)()
	t.during = ""
	if t.silent && t.clustered && t.rand.IntN(6) == 0 {
		t.outlastTimeouts()
	} else {
		t.wait(0, 50*time.Millisecond)
	}
}
