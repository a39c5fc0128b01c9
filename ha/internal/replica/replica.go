// Package replica is one member of a cluster as plain state: etcd's Raft, and the rules around it
// for forming, joining, changing the members, elections, the witness, remote members and the floor.
//
// It has no sockets, goroutines or clock. Its owner feeds it ticks, messages and finished disk
// jobs, calls Flush, and carries out what it asks of the Host. The same inputs give the same
// outputs, which is what lets the simulator replay a seed.
package replica

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// ApplyJobBytes is how much a disk may apply before it reports. One that is long silent counts as stalled.
const ApplyJobBytes = 2 << 20

const (
	maxAppendBytes   = 1 << 20
	maxInflightBytes = 32 << 20
	maxInflight      = 512
	maxApplyingBytes = 16 << 20
)

// Config is what every member is told at start.
type Config struct {
	Name string
	// Roster gives this member its role. It is the member list only until the member has a cluster.
	Roster
	// FailureTimeout is the silence after which a member counts as gone. Zero is the default.
	FailureTimeout time.Duration
	// ForbidSolo confirms nothing that only one data node holds.
	ForbidSolo bool
	// LogBudget is how many bytes of applied entries are kept for a member that is away.
	LogBudget uint64
	Rand      *rand.Rand
	Logger    raft.Logger
}

// Host is the world of a Replica. No method may call back into it, and only ReadEntries may block.
type Host interface {
	// Send queues a message, and reports false if it had to drop it.
	Send(to string, m Message) bool
	// SendSnapshot streams the applied state, with m ahead of it once WithCheckpoint has made m
	// describe that state. It ends any earlier stream to that member. The owner reports the outcome
	// of each to SnapshotSent.
	SendSnapshot(to string, m Message)
	// Submit queues a job. Jobs run in order, and each is handed back to Done in that order.
	Submit(job *Job)
	// ReadEntries returns stored entries from lo up to but not including hi.
	ReadEntries(lo, hi uint64) ([]*pb.Entry, error)
}

// Replica is one member. It is not safe for concurrent use.
type Replica struct {
	cfg   Config
	host  Host
	id    uint64
	raft  *raft.RawNode
	state raft.BasicStatus // as of the last call of observe
	log   *logView
	// members is the membership that Raft uses. It runs ahead of log.members, which is on disk.
	members   Membership
	outdated  bool    // it was started with another list than members has
	revisions int     // how often members has been set
	known     []*peer // everyone that is listed or has made contact
	peers     []*peer // those of them that vote, or are meant to by the roster in force
	backups   []Seat  // the other data nodes that vote beside a witness

	timing   timing
	now      int64     // in ticks
	clock    time.Time // see SetClock
	election electionTimer
	lead     *leadership // nil unless this node leads
	disk     diskWatch
	// payloadTerm is that of the last entry with a payload that this process has applied.
	payloadTerm uint64

	standalone bool // holds data that belongs to no cluster
	mayFound   bool
	founding   bool
	leaving    bool
	announced  headline
	err        error
}

// New resumes a member from what its disk holds.
func New(cfg Config, host Host, s Stored) *Replica {
	r := &Replica{cfg: cfg, host: host, id: s.ID, mayFound: !s.Retired}
	r.timing = newTiming(cmp.Or(cfg.FailureTimeout, DefaultFailureTimeout))
	r.members.Roster = cfg.Roster // until it has a stored one
	r.resume(s)
	// Time enough to hear from a sitting leader, if there is one.
	r.hurry(2*heartbeatTicks + r.stagger(""))
	return r
}

func (r *Replica) resume(s Stored) {
	r.setMembers(s.Members)
	if r.Founded() {
		s.Members = r.members // with a roster, even if the first release wrote it
	}
	r.standalone = s.Members.Cluster == 0 && s.Applied > 0
	r.log = newLogView(r.host, s)
	node, err := raft.NewRawNode(&raft.Config{
		ID:                        r.id,
		ElectionTick:              int(r.timing.failure),
		HeartbeatTick:             heartbeatTicks,
		Storage:                   r.log,
		Applied:                   s.Applied,
		AsyncStorageWrites:        true,
		MaxSizePerMsg:             maxAppendBytes,
		MaxCommittedSizePerReady:  maxApplyingBytes,
		MaxInflightMsgs:           maxInflight,
		MaxInflightBytes:          maxInflightBytes,
		CheckQuorum:               true,
		PreVote:                   true,
		StepDownOnRemoval:         true,
		DisableProposalForwarding: true,
		Logger:                    r.cfg.Logger,
	})
	if err != nil {
		panic(err) // NewRawNode itself panics on a bad configuration, and returns no error
	}
	r.raft = node
	r.state = node.BasicStatus()
}

// Err is why this member cannot go on, or nil. Once it is set the member sends and stores nothing.
func (r *Replica) Err() error { return r.err }

// RetiredError says that a member's id must never be used again.
type RetiredError struct{ Reason string }

func (e *RetiredError) Error() string { return e.Reason }

func (r *Replica) retire(format string, args ...any) {
	r.err = &RetiredError{Reason: fmt.Sprintf(format, args...)}
}

// Tick advances time by TickInterval.
func (r *Replica) Tick() {
	r.now++
	r.observe()
	if r.lead != nil {
		r.raft.Tick()
		r.observe()
	}
	if r.lead != nil {
		r.tickLeader()
	} else {
		r.tickElection()
	}
	r.maybeFound()
	r.watchDisk()
	r.raiseFloor()
	r.forgetGuests()
	if r.now%heartbeatTicks == 0 {
		r.announce()
	}
}

// Receive takes a message from the named member.
func (r *Replica) Receive(from string, m Message) {
	if from == r.cfg.Name || r.err != nil {
		return
	}
	p := r.meet(from)
	p.heardAt = r.now
	if m.Beacon != nil {
		r.receiveBeacon(p, *m.Beacon)
	}
	if m.Raft == nil || !r.admits(p, m) {
		return
	}
	if m.Raft.GetType() == pb.MsgHeartbeat && m.Raft.GetCommit() > r.log.last() {
		// A leader names no commit beyond what this id has acknowledged as synced.
		r.retire("%s knows that this node stored entry %d, but its journal ends at %d: the directory is damaged, or an old copy",
			from, m.Raft.GetCommit(), r.log.last())
		return
	}
	if m.Raft.GetType() == pb.MsgSnap {
		r.members.Cluster = m.Cluster // an empty node listens to no other cluster from here on
	}
	_ = r.raft.Step(m.Raft) // it fails only for a reply from a node that has since been removed
	r.observe()
	r.noteContact(m.Raft)
}

// admits keeps from Raft whatever is meant for another id or cluster, or breaks a member's role.
func (r *Replica) admits(from *peer, m Message) bool {
	stranger := r.members.Cluster != 0 && m.Cluster != 0 && m.Cluster != r.members.Cluster
	if m.Raft.GetTo() != r.id || stranger || r.standalone || r.founding {
		return false
	}
	switch m.Raft.GetType() {
	case pb.MsgApp, pb.MsgSnap:
		return !from.isWitness() && m.Stripped == r.isWitness()
	case pb.MsgVote, pb.MsgPreVote:
		return !from.isWitness() && !r.empty() && r.role() != Remote
	case pb.MsgTimeoutNow:
		return r.role() == Data && !r.leaving
	case pb.MsgHeartbeat, pb.MsgHeartbeatResp, pb.MsgAppResp, pb.MsgVoteResp, pb.MsgPreVoteResp:
		return true
	default:
		return false
	}
}

// Flush hands the Host whatever the inputs since the last call have led to.
func (r *Replica) Flush() {
	for r.err == nil {
		r.observe()
		if r.lead != nil {
			r.steer()
		}
		if !r.raft.HasReady() {
			break
		}
		r.carryOut(r.raft.Ready())
	}
	if r.headline() != r.announced {
		r.announce()
	}
}

// carryOut sends and stores. Raft lists its messages to other nodes ahead of those to the disk.
func (r *Replica) carryOut(ready raft.Ready) {
	// Raft would have requests for votes sent at once. But the others' votes can be a majority, and
	// a leader whose term is not yet synced could crash, and lead that term again with other entries.
	var voteRequests []*pb.Message
	for _, m := range ready.Messages {
		switch m.GetType() {
		case pb.MsgVote:
			voteRequests = append(voteRequests, m)
		case pb.MsgStorageAppend:
			m.Responses = append(m.Responses, voteRequests...)
			r.store(m, ready.MustSync)
		case pb.MsgStorageApply:
			r.apply(m)
		default:
			r.send(m)
		}
	}
}

// observe notices what Raft has become.
func (r *Replica) observe() {
	before := r.state
	r.state = r.raft.BasicStatus()
	leads := r.state.RaftState == raft.StateLeader
	if r.lead != nil && (!leads || r.lead.term != r.term()) {
		r.lead = nil
	}
	if leads && r.lead == nil {
		r.takeLead()
	}
	if r.term() != before.GetTerm() || r.state.RaftState != before.RaftState {
		r.noteTransition(before)
	}
}

func (r *Replica) send(m *pb.Message) {
	p := r.peerWithID(m.GetTo())
	switch {
	case r.err != nil:
	case p == nil, p.listed == Outsider && (m.GetType() == pb.MsgApp || m.GetType() == pb.MsgSnap):
		r.undelivered(m)
	case p.witness:
		r.sendToWitness(p, m)
	case p.listed == Remote && m.GetType() == pb.MsgApp:
		r.holdBack(p, m)
	case m.GetType() == pb.MsgSnap:
		if r.lead != nil {
			r.lead.snapshots[m.GetTo()] = transfer{request: m}
		}
		r.host.SendSnapshot(p.name, Message{Cluster: r.members.Cluster, Raft: m})
	case m.GetType() == pb.MsgApp:
		r.sendAppend(p, m)
	default:
		r.transmit(p, m, false)
	}
}

// holdBack keeps an append for later, unless it is left over from a term that has ended.
func (r *Replica) holdBack(p *peer, m *pb.Message) {
	if r.lead != nil && r.lead.term == m.GetTerm() {
		r.lead.held.add(p, m)
	}
}

func (r *Replica) transmit(p *peer, m *pb.Message, stripped bool) {
	if !r.host.Send(p.name, Message{Cluster: r.members.Cluster, Raft: m, Stripped: stripped}) {
		r.undelivered(m)
	}
}

func (r *Replica) undelivered(m *pb.Message) {
	if r.lead == nil {
		return
	}
	r.raft.ReportUnreachable(m.GetTo())
	if m.GetType() == pb.MsgSnap {
		r.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFailure)
	}
}

// SnapshotSent reports how the stream that SendSnapshot was asked for with m has ended. Only the
// latest to a member counts: Raft would take the end of the one that it replaced for its own.
func (r *Replica) SnapshotSent(m Message, ok bool) {
	if r.lead == nil || r.lead.snapshots[m.Raft.GetTo()].request != m.Raft {
		return
	}
	status := raft.SnapshotFailure
	if ok {
		status = raft.SnapshotFinish
	}
	r.raft.ReportSnapshot(m.Raft.GetTo(), status)
}

// Leave tells the others that this member is about to stop, so that none waits for it.
func (r *Replica) Leave() { r.leaving = true }

// EpochBegun reports whether this member has seen the live node commit a payload in this term.
func (r *Replica) EpochBegun() bool { return r.payloadTerm == r.term() }

func (r *Replica) term() uint64    { return r.state.GetTerm() }
func (r *Replica) role() Role      { return r.cfg.Role(r.cfg.Name) }
func (r *Replica) isWitness() bool { return r.cfg.Name == r.cfg.Witness }

// empty reports whether the disk holds nothing but an id.
func (r *Replica) empty() bool { return r.log.last() == 0 }
