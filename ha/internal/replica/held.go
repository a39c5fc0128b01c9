package replica

import pb "go.etcd.io/raft/v3/raftpb"

// heldAppends is the appends that the leader keeps back, joined into one for each name: entries for
// witnesses and remote members, and notices for the others. Raft's limit on what is in flight bounds it.
//
// Holding back is safe, since Raft allows for any delay. So is sending a part: any run of the leader's
// log, with the position before it, is an append that Raft could have made itself.
type heldAppends map[string]*pb.Message

// add puts an append's entries behind those that wait, stripped of their payload for a witness. If it
// does not continue them, Raft has started again from elsewhere, and they are dropped.
func (held heldAppends) add(to *peer, m *pb.Message) {
	h := held[to.name]
	if h == nil || h.GetTo() != m.GetTo() || lastIndex(h) != m.GetIndex() {
		h = &pb.Message{Type: m.Type, From: m.From, To: m.To, Term: m.Term, Index: m.Index, LogTerm: m.LogTerm}
		held[to.name] = h
	}
	h.Commit = m.Commit
	for _, e := range m.GetEntries() {
		if to.witness && e.GetType() == pb.EntryNormal {
			e = &pb.Entry{Index: e.Index, Term: e.Term}
		}
		h.Entries = append(h.Entries, e)
	}
}

// take returns an append with the entries up to limit that wait for a peer, or nil if none is due.
func (held heldAppends) take(to *peer, limit uint64) *pb.Message {
	m := held[to.name]
	if m == nil || m.GetIndex() > limit || m.GetIndex() == limit && len(m.Entries) > 0 {
		return nil
	}
	delete(held, to.name)
	if m.GetTo() != to.ID { // it has been wiped
		return nil
	}
	if n := limit - m.GetIndex(); n < uint64(len(m.Entries)) {
		before := m.Entries[n-1]
		held[to.name] = &pb.Message{
			Type: m.Type, From: m.From, To: m.To, Term: m.Term, Commit: m.Commit,
			Index: before.Index, LogTerm: before.Term, Entries: m.Entries[n:],
		}
		m.Entries = m.Entries[:n:n]
	}
	return m
}

// dropUnseated forgets what waits for ids that have lost their seat.
func (held heldAppends) dropUnseated(members Membership) {
	for name, m := range held {
		if !members.votes(m.GetTo()) && !members.learns(m.GetTo()) {
			delete(held, name)
		}
	}
}

func lastIndex(m *pb.Message) uint64 { return m.GetIndex() + uint64(len(m.GetEntries())) }
