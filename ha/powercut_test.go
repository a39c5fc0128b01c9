package ha

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/stompd/stompd/ha/internal/replica"
	"github.com/stompd/stompd/internal/journal"
)

func TestAReceiptOutlivesAPowerCutAndTheLiveNode(t *testing.T) {
	c := newLockstep(t)
	c.form()
	c.confirm(c.a, "order")
	c.cutPower(c.machines...)

	c.start(c.b, c.w)
	c.await("b takes over", c.b.live)
	c.expectNothingLost(c.b)
}

func TestASoloReceiptBarsTheBackupAfterAPowerCut(t *testing.T) {
	c := newLockstep(t)
	c.form()
	c.cutPower(c.b)
	c.confirm(c.a, "order")
	c.cutPower(c.a, c.w)

	c.start(c.b, c.w)
	if c.runUntil(c.b.live) {
		c.expectNothingLost(c.b)
	}
	c.start(c.a)
	c.await("a is live again", c.a.live)
	c.expectNothingLost(c.a)
}

// A backup that forgot the last change of membership would need the vote of the founder.
func TestFailoverReadyOutlivesAPowerCut(t *testing.T) {
	c := newLockstep(t)
	c.form()
	c.cutPower(c.machines...)

	c.start(c.b, c.w)
	if !c.runUntil(c.b.live) {
		t.Fatalf("a said that a failover would work, but b cannot take over: its membership is %+v", c.storedIn(c.b.remnant).Members)
	}
}

// A vote changes the stored term, the stored vote or both, and each alone must be synced.
func TestNobodyVotesTwiceAcrossAPowerCut(t *testing.T) {
	t.Run("a new term and a new vote", func(t *testing.T) {
		c := newLockstep(t)
		c.form()
		c.expectOneWinner(c.bothStand())
	})
	t.Run("a new term and the same vote", func(t *testing.T) {
		c := newLockstep(t)
		c.form()
		c.cutPower(c.machines...)
		c.form() // in which w votes for a
		c.expectOneWinner(c.bothStand())
	})
	t.Run("the same term and a new vote", func(t *testing.T) {
		c := newLockstep(t)
		c.form()
		fromA, fromB := c.bothStand()
		// The witness learns the term from a request that it refuses, since that shows an empty log.
		hopeless := fromB
		hopeless.Raft = proto.CloneOf(fromB.Raft)
		hopeless.Raft.Index, hopeless.Raft.LogTerm = nil, nil
		c.deliver(hopeless)
		c.w.replica.Flush()
		c.w.hearDisk()
		c.wire = nil
		c.expectOneWinner(fromA, fromB)
	})
}

// bothStand restarts the cluster with a and b cut off from each other. It returns their requests for
// the witness's vote in one term, neither of which has arrived.
func (c *lockstep) bothStand() (fromA, fromB envelope) {
	c.cutPower(c.machines...)
	c.start(c.machines...)
	requests := map[*machine]envelope{}
	c.drops = func(e envelope) bool {
		isRequest := e.Raft.GetType() == pb.MsgVote
		if isRequest && e.to == c.w {
			requests[e.from] = e
		}
		return isRequest || e.from != c.w && e.to != c.w
	}
	c.await("a and b ask for votes in one term", func() bool {
		return len(requests) == 2 && requests[c.a].Raft.GetTerm() == requests[c.b].Raft.GetTerm()
	})
	return requests[c.a], requests[c.b]
}

// expectOneWinner cuts the witness's power between two requests for its vote.
func (c *lockstep) expectOneWinner(fromA, fromB envelope) {
	c.t.Helper()
	c.deliver(fromA)
	c.await("a is elected", c.a.replica.Leads)
	c.a.paused = true
	c.wire = nil
	c.cutPower(c.w)

	c.start(c.w)
	c.wire = append(c.wire, fromB)
	answered := false
	c.drops = func(e envelope) bool {
		answered = answered || e.Raft.GetType() == pb.MsgVoteResp && e.Raft.GetTerm() == fromB.Raft.GetTerm()
		return false
	}
	c.await("w answers b", func() bool { return answered })
	if c.b.replica.Leads() {
		c.t.Fatalf("the witness voted twice: a and b both lead term %d", fromB.Raft.GetTerm())
	}
}

func TestAReplacedLiveNodeConfirmsNothingAfterAPowerCutOnTheWitness(t *testing.T) {
	c := newLockstep(t)
	c.form()
	c.a.paused = true
	c.await("b is elected", c.b.replica.Leads)
	c.b.paused = true
	c.wire = nil
	c.cutPower(c.w)

	c.a.paused = false
	c.start(c.w)
	if c.send(c.a, "order") {
		t.Fatal("two nodes lead: a confirmed a message in its old epoch, after b was elected")
	}
}

// promises is what a member may have told the others, going by the jobs reported to it.
type promises struct {
	Term, Vote uint64
	Last       replica.Position
	Members    string
}

// add returns the kind of the job, if that is one which must outlive a power cut.
func (p *promises) add(j *replica.Job) (kind string) {
	if j.Hard != nil {
		if j.Hard.Term != p.Term || j.Hard.Vote != p.Vote {
			kind = "vote"
		}
		p.Term, p.Vote = j.Hard.Term, j.Hard.Vote
	}
	switch {
	case j.Reset != nil:
		p.Last, p.Members = j.Reset.Position, string(j.Reset.Members.Encode())
		if j.Install {
			return "snapshot"
		}
		return "reset"
	case len(j.Append) > 0:
		last := j.Append[len(j.Append)-1]
		p.Last = replica.Position{Index: last.GetIndex(), Term: last.GetTerm()}
		return "append"
	case j.Members != nil:
		p.Members = string(j.Members.Encode())
		return "membership"
	}
	return kind
}

func promisesIn(s replica.Stored) promises {
	p := promises{Term: s.Hard.Term, Vote: s.Hard.Vote, Last: s.Floor, Members: string(s.Members.Encode())}
	for _, e := range s.Tail {
		p.Last = replica.Position{Index: p.Last.Index + 1, Term: e.Term}
	}
	return p
}

func TestEachKindOfJobOutlivesAPowerCutOnceItIsReported(t *testing.T) {
	c := newLockstep(t)
	made := map[*machine]*promises{c.a: {}, c.b: {}, c.w: {}}
	tried := map[string]bool{}
	c.onReport = func(m *machine, report diskReport) {
		var kinds []string
		for _, j := range report.jobs {
			kind := made[m].add(j.Job)
			if kind != "" {
				kinds = append(kinds, kind)
				tried[kind] = true
			}
		}
		// A directory with no membership promises nothing, since it takes a new id at each start.
		if len(kinds) == 0 || made[m].Members == "" {
			return
		}
		kept := promisesIn(c.storedIn(report.remnant))
		if kept != *made[m] {
			t.Fatalf("a power cut makes %s forget %q:\nit keeps  %+v\nbut wrote %+v", m.name, kinds, kept, *made[m])
		}
	}
	c.form()
	c.confirm(c.a, "order")
	c.a.paused = true
	c.await("b takes over", c.b.live)
	for _, kind := range []string{"reset", "snapshot", "append", "membership", "vote"} {
		if !tried[kind] {
			t.Errorf("no job was of the kind %q", kind)
		}
	}
}

// storedIn returns what a member would start from, and leaves the remnant as it is.
func (c *lockstep) storedIn(remnant *vfs.MemFS) replica.Stored {
	store, err := journal.Open(smallStore(remnant.CrashClone(vfs.CrashCloneCfg{}), hoarder{}))
	c.check(err)
	defer store.Close()
	_, stored, err := readMember(store)
	c.check(err)
	return stored
}
