package replica

import (
	"math"

	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// After each commit Raft sends a notice: an append with no entries, which tells a backup the commit
// index. With its answer that doubles the messages of a commit, and no receipt depends on it. So a
// notice waits for the next tick, and under load the next append makes it needless.

// sendAppend sends a data node an append, unless that is a notice.
func (r *Replica) sendAppend(p *peer, m *pb.Message) {
	if r.lead == nil || r.lead.term != m.GetTerm() {
		r.transmit(p, m, false)
		return
	}
	delete(r.lead.held, p.name)
	if len(m.GetEntries()) == 0 && r.lead.progress[p.ID].State == tracker.StateReplicate {
		r.lead.held.add(p, m)
		return
	}
	r.transmit(p, m, false)
}

func (r *Replica) releaseNotices() {
	for _, p := range r.known {
		if p.witness || p.listed == Remote || r.err != nil {
			continue
		}
		if m := r.lead.held.take(p, math.MaxUint64); m != nil {
			r.transmit(p, m, false)
		}
	}
}
