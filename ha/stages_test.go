package ha

import (
	"bytes"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/ha/internal/replica"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/process"
)

// beginEpoch gives a live machine the epoch that its loop would.
func (m *machine) beginEpoch() *epoch {
	m.ctx = m.cluster.t.Context()
	m.inbox = make(chan func(), 1)
	m.epoch = &epoch{node: m.Node, number: m.replica.Epoch(), over: m.ctx}
	return m.epoch
}

func (f *flight) has(stage int) bool {
	select {
	case <-f.reached[stage]:
		return true
	default:
		return false
	}
}

// The entries are too large to travel together, and b is kept from the second for a while. So the
// first is committed and applied long before the flight is durable.
func TestAFlightReachesAStageOnlyOnceAllItsEntriesHave(t *testing.T) {
	c := newLockstep(t)
	c.form()
	e := c.a.beginEpoch()
	payloads := [][]byte{bytes.Repeat([]byte("1"), 600<<10), bytes.Repeat([]byte("2"), 600<<10)}
	started, err := e.Start(payloads)
	c.check(err)
	f := started.(*flight)
	(<-c.a.inbox)()
	last := c.a.disk.store.Last().Index + uint64(len(payloads))
	c.a.propose()
	c.a.replica.Flush()

	follow := func() {
		e.flights.follow(c.a.replica)
		if f.has(stageDurable) && c.b.disk.store.Last().Index < last {
			t.Fatal("the flight is durable before the backup has all of it")
		}
		if f.has(stageApplied) && c.a.disk.store.Applied().Index < last {
			t.Fatal("the flight is applied before the ledger has all of it")
		}
	}
	c.drops = func(m envelope) bool {
		return m.to == c.b && m.Raft.GetIndex()+uint64(len(m.Raft.GetEntries())) >= last
	}
	c.await("the first entry is applied", func() bool {
		follow()
		return c.a.replica.Applied() == last-1
	})
	c.drops = func(envelope) bool { return false }
	c.await("the flight is applied", func() bool {
		follow()
		return f.has(stageApplied)
	})
}

// The links go by this node's format when they keep an entry from a member that cannot read it.
func TestTheLiveNodeRaisesItsFormatBeforeItProposesThat(t *testing.T) {
	c := newLockstep(t)
	c.form()
	_, err := c.a.beginEpoch().Start([][]byte{journal.RaiseEntry(2)})
	c.check(err)
	if format := c.a.disk.store.Format(); format != 2 {
		t.Errorf("the entry can leave while the live node is in format %d", format)
	}
}

func TestEveryMemberThatStoresAChangeOfMembersIsInTheNewFormat(t *testing.T) {
	c := newLockstep(t)
	c.form()
	for _, m := range c.machines {
		stored := c.storedIn(m.remnant)
		stored.Members.Revised = true
		reset := replica.Checkpoint{Position: replica.Position(m.disk.store.Last()), Members: stored.Members}
		c.check(m.disk.do(job{Job: &replica.Job{Reset: &reset, Hard: &stored.Hard}}, true))
		if format := m.disk.store.Format(); format != rosterFormat {
			t.Errorf("%s has a changed member list in format %d, which the first release would open", m.name, format)
		}
	}
}

func TestAMemberThatHasNotBeenHeardKeepsTheFormatDown(t *testing.T) {
	members := []string{"a=" + process.Address(t), "b=" + process.Address(t), "w=" + process.Address(t)}
	n, err := Open(Config{Node: "a", Members: members, Witness: "w", Secret: "s"}, smallStore(vfs.NewMem(), hoarder{}))
	if err != nil {
		t.Fatal(err)
	}
	defer n.listener.Close()
	defer n.disk.store.Close()
	if err := n.MayRaiseFormat(2); err == nil || !strings.Contains(err.Error(), "has not heard from member b") {
		t.Errorf("with b unheard, the answer is %v", err)
	}
}
