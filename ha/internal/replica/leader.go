package replica

import (
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// leadership is what a node knows only as the leader of one term.
type leadership struct {
	term        uint64
	first       uint64 // this term's first entry
	last        uint64 // the last entry proposed
	lastChange  uint64 // the last change of membership proposed
	unsettledAt int64  // when some voter last lacked that
	progress    map[uint64]tracker.Progress
	held        heldAppends
	handover    *handover
	served      bool // this term has been an epoch
	start       Start

	firstFloor uint64
	snapshots  map[uint64]transfer // by id, the last one sent
	needed     uint64

	pairing
}

type handover struct{ deadline int64 }

// ErrNotLive is returned for what only the live node can do.
var ErrNotLive = errors.New("this node is not live")

func (r *Replica) takeLead() {
	l := &leadership{
		term:        r.term(),
		progress:    map[uint64]tracker.Progress{},
		unsettledAt: r.now,
		held:        heldAppends{},
		firstFloor:  r.log.floor.Index,
		snapshots:   map[uint64]transfer{},
	}
	r.lead = l
	r.readProgress()
	l.first = r.synced() + 1
	l.last = l.first
	r.startRound()
}

func (r *Replica) readProgress() {
	clear(r.lead.progress)
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { r.lead.progress[id] = p })
}

// synced is the last entry that the leader's own disk is sure to hold. Raft starts it at the end of
// the log, all of which was synced before this node asked for votes.
func (r *Replica) synced() uint64 { return r.lead.progress[r.id].Match }

// steer acts on whatever has changed for the leader.
func (r *Replica) steer() {
	r.readProgress()
	r.reseat()
	r.steerPairing()
	if r.members.Formed && min(r.Confirmed(), r.log.applied) >= r.lead.first {
		r.lead.served = true
	}
}

func (r *Replica) tickLeader() {
	r.readProgress()
	if h := r.lead.handover; h != nil && r.now >= h.deadline {
		r.Resign()
		return
	}
	r.lead.held.dropUnseated(r.members)
	r.releaseToWitness(r.witnessLimit())
	r.releaseToRemotes()
	r.releaseNotices()
}

// Epoch is the term in which this node is live, or 0. A live node has applied every entry of the
// earlier terms.
func (r *Replica) Epoch() uint64 {
	if r.err != nil || r.lead == nil || !r.lead.served || r.lead.handover != nil {
		return 0
	}
	return r.lead.term
}

// Leads reports whether this node is Raft's leader, live or not.
func (r *Replica) Leads() bool { return r.lead != nil }

// Propose appends an entry for each payload, and returns the index of the last. They have taken
// effect once Confirmed reaches it in the same epoch. If the epoch ends first, nobody can tell.
func (r *Replica) Propose(payloads [][]byte) (uint64, error) {
	if r.Epoch() == 0 {
		return 0, ErrNotLive
	}
	if len(payloads) == 0 {
		return r.lead.last, nil
	}
	entries := make([]*pb.Entry, len(payloads))
	for i, data := range payloads {
		entries[i] = &pb.Entry{Data: data}
	}
	if err := r.raft.Step(&pb.Message{Type: pb.MsgProp.Enum(), From: new(r.id), Entries: entries}); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotLive, err)
	}
	r.lead.last += uint64(len(entries))
	return r.lead.last, nil
}

// Synced is the last entry that the leader has on its own disk.
func (r *Replica) Synced() uint64 {
	if r.lead == nil {
		return 0
	}
	return r.synced()
}

// Applied is the last entry that this member has applied.
func (r *Replica) Applied() uint64 { return r.log.applied }

// Confirmed is the last entry for which the leader may give a receipt: it is committed, and on the
// leader's own disk. It need not be applied, since whoever leads next applies it before it serves.
func (r *Replica) Confirmed() uint64 {
	if r.lead == nil {
		return 0
	}
	committed := min(r.state.GetCommit(), r.synced())
	if !r.cfg.ForbidSolo {
		return committed
	}
	var copied uint64
	for _, p := range r.peers {
		if !p.witness {
			copied = max(copied, r.lead.progress[p.ID].Match)
		}
	}
	return min(committed, copied)
}

// Successor returns the member that HandOver would choose: the one named, or else the data node
// that has the most.
func (r *Replica) Successor(name string) (string, error) {
	switch {
	case r.lead == nil:
		return "", ErrNotLive
	case name == r.cfg.Name:
		return "", fmt.Errorf("%s is the live node already", name)
	case name == "":
	case r.members.role(name) == Outsider:
		return "", fmt.Errorf("no member is called %q: the members are %q", name, r.members.names())
	case r.members.role(name) == Witness:
		return "", fmt.Errorf("%s is the witness, which holds no messages: name a data node", name)
	case r.members.role(name) == Remote:
		return "", fmt.Errorf("%s is a remote member, which has no vote: name a data node, or see stompd cluster force-promote", name)
	case !r.members.Roster.Has(name):
		return "", fmt.Errorf("no node can take over now: %s is still joining", name)
	}
	var best *peer
	var objection string
	for _, p := range r.peers {
		if p.witness || name != "" && p.name != name {
			continue
		}
		if why := r.unfit(p); why != "" {
			objection = why
		} else if best == nil || r.lead.progress[p.ID].Match > r.lead.progress[best.ID].Match {
			best = p
		}
	}
	if best == nil {
		return "", fmt.Errorf("no node can take over now: %s", objection)
	}
	return best.name, nil
}

// HandOver ends this node's epoch, and asks its successor to stand at once.
func (r *Replica) HandOver(name string) (string, error) {
	name, err := r.Successor(name)
	if err != nil {
		return "", err
	}
	r.transferTo(r.peer(name))
	return name, nil
}

func (r *Replica) transferTo(p *peer) {
	r.lead.handover = &handover{deadline: r.now + r.timing.failure}
	r.raft.TransferLeader(p.ID)
}

// Resign ends this node's term, and stands for the next. An epoch that has ended cannot be
// resumed, so this is the way on after a handover that failed.
func (r *Replica) Resign() {
	if r.lead == nil {
		return
	}
	// Raft has no call for this, but any message from a later term has the effect.
	_ = r.raft.Step(&pb.Message{Type: pb.MsgAppResp.Enum(), From: new(r.id), To: new(r.id), Term: new(r.term() + 1)})
	r.observe()
	r.hurry(0)
}
