package replica

import (
	"fmt"
	"strings"

	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// maybeFound starts a cluster if this node is the one to. Founding is one synced write, and all
// that follows is ordinary joining, so a crash at any point is safe.
func (r *Replica) maybeFound() {
	if r.members.Cluster != 0 || r.founding || r.disk.pending > 0 {
		return
	}
	if founder, _ := r.founder(); founder != r.cfg.Name {
		return
	}
	// With the floor above zero a newcomer cannot be served from the log, so it gets a snapshot,
	// and with it the membership and whatever a standalone directory held.
	at := Position{Index: r.log.last() + 1, Term: r.term() + 1}
	members := Founding(r.cfg.Rand.Uint64()|1, at.Index, Seat{ID: r.id, Name: r.cfg.Name})
	r.founding = true
	r.submit(&Job{
		Reset: &Checkpoint{Position: at, Members: members},
		Hard:  &HardState{Term: at.Term, Commit: at.Index},
		Sync:  true,
	})
}

// Founded reports whether this member belongs to a cluster.
func (r *Replica) Founded() bool { return r.members.Cluster != 0 }

func (r *Replica) finishFounding(job *Job) {
	r.founding = false
	r.resume(Stored{Hard: *job.Hard, Floor: job.Reset.Position, Applied: job.Reset.Index, Members: job.Reset.Members})
	r.hurry(0)
}

// founder names the member that is to found the cluster, or else says why none can yet.
func (r *Replica) founder() (name, obstacle string) {
	var absent, holders, retired []string
	note := func(name string, standalone, hasRetired bool) {
		if standalone {
			holders = append(holders, name)
		}
		if hasRetired {
			retired = append(retired, name)
		}
	}
	note(r.cfg.Name, r.standalone, !r.mayFound)
	for _, p := range r.peers {
		switch {
		case !r.hears(p):
			absent = append(absent, p.name)
		case p.Cluster != 0 && r.standalone:
			return "", fmt.Sprintf("%s already belongs to a cluster, and %s holds data of its own: %s", p.name, r.cfg.Name, strangerCure)
		case p.Cluster != 0:
			return "", fmt.Sprintf("%s is empty, and waits for a live node to let it join", r.cfg.Name)
		default:
			note(p.name, p.Standalone, p.Retired)
		}
	}
	switch {
	case len(holders) > 1:
		return "", fmt.Sprintf("%s each hold data of their own: %s", strings.Join(holders, " and "), strangerCure)
	case len(absent) > 0:
		return "", fmt.Sprintf("waiting to meet %s: a cluster is founded only when all its members have met", strings.Join(absent, " and "))
	case len(holders) == 1:
		return holders[0], ""
	case len(retired) > 0:
		return "", fmt.Sprintf("every member is empty, but %s has set data aside: restore that, or remove it to start a cluster with no messages", retired[0])
	case r.cfg.Names[0] == r.cfg.Witness:
		return r.cfg.Names[1], ""
	default:
		return r.cfg.Names[0], ""
	}
}

const strangerCure = "they cannot be merged, so stop the one whose data you do not want, move its data directory away, and start it again"

// reseat takes the next step towards a membership in which each name's present id votes.
func (r *Replica) reseat() {
	l := r.lead
	if r.log.applied < max(l.first, l.lastChange) || l.handover != nil {
		return
	}
	if change := r.nextChange(); change != nil && r.raft.ProposeConfChange(change) == nil {
		l.last++
		l.lastChange = l.last
	}
}

func (r *Replica) nextChange() *pb.ConfChangeV2 {
	if r.members.joint() {
		return &pb.ConfChangeV2{} // leaves the joint configuration
	}
	for _, p := range r.peers {
		if !r.hears(p) || r.stranger(p) || r.members.votes(p.ID) {
			continue
		}
		switch learner := r.members.find(p.name, r.members.Learners); {
		case learner != 0 && learner != p.ID: // wiped again before it could vote
			return &pb.ConfChangeV2{Changes: []*pb.ConfChangeSingle{single(pb.ConfChangeRemoveNode, learner)}}
		case learner == 0 && p.Last == 0:
			return &pb.ConfChangeV2{Changes: []*pb.ConfChangeSingle{single(pb.ConfChangeAddLearnerNode, p.ID)}, Context: []byte(p.name)}
		}
	}
	return r.promotion()
}

// promotion makes voters of the learners that follow the log, each in place of its old self. It
// waits until that leaves no name without a voter: a part of a cluster is frailer than one node.
func (r *Replica) promotion() *pb.ConfChangeV2 {
	var changes []*pb.ConfChangeSingle
	for _, p := range r.peers {
		old := r.members.find(p.name, r.members.Voters)
		progress := r.lead.progress[p.ID]
		follows := r.hears(p) && progress.State == tracker.StateReplicate && progress.Match >= r.members.Index
		if !r.members.learns(p.ID) || !follows {
			if old == 0 {
				return nil
			}
			continue
		}
		changes = append(changes, single(pb.ConfChangeAddNode, p.ID))
		if old != 0 {
			changes = append(changes, single(pb.ConfChangeRemoveNode, old))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return &pb.ConfChangeV2{Transition: pb.ConfChangeTransitionJointExplicit.Enum(), Changes: changes}
}

func single(kind pb.ConfChangeType, id uint64) *pb.ConfChangeSingle {
	return &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(id)}
}

// replaced reports whether a seat's name now answers with another id.
func (r *Replica) replaced(s Seat) bool {
	p := r.peer(s.Name)
	if p == nil {
		return s.ID != r.id
	}
	return p.ID != 0 && p.ID != s.ID && !r.stranger(p)
}
