package replica

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// To Raft the witness is a voter like any other. What makes it a witness is this filter on the
// leader's messages to it, which removes payloads and holds appends back.
//
// A voter refuses a candidate whose log is older than its own, so a witness that ran ahead of the
// backup would keep the backup from being elected. While the two data nodes are paired it is
// therefore told only what they have committed between them. When the backup is away the leader
// goes solo: it commits with the witness, which from then on rightly refuses the stale backup.
// In no mode does the witness get what the leader has not synced, or a crash could leave it ahead
// of every node that can lead.
//
// A joint change may have two witnesses, or a witness on one side only. The rule is the same for each
// witness, and the backup is whichever data node trails furthest on a side that has one.

// Mode is how the leader of a pair commits.
type Mode string

// The modes. A cluster without a witness has none.
const (
	Paired    Mode = "paired"    // with the backup, which could take over
	Solo      Mode = "solo"      // with the witness
	Rejoining Mode = "rejoining" // with the backup, which still lacks something
)

// pairing is the leader's state for the witness and the backup.
type pairing struct {
	solo bool
	sent uint64 // the highest index that this term has sent a witness

	round     round
	lastRound int64 // how many ticks the round before took
	throttled bool
	match     uint64 // the backup's, and when it last rose
	matchAt   int64

	probe   uint64 // the round trip to the witness that is awaited, or 0
	probeAt int64
}

// pairedRoundBytes is about what one full commit holds. See startRound.
const pairedRoundBytes = 2 << 20

// round times the backup: it ends when the backup holds what the leader had at its start.
type round struct {
	from, target uint64
	startedAt    int64
}

// hasWitness reports whether a witness votes, or is meant to by the roster in force.
func (r *Replica) hasWitness() bool {
	return r.findPeer(func(p *peer) bool { return p.witness }) != nil
}

func (r *Replica) mode() Mode {
	l := r.lead
	_, hasBackup := r.backup()
	switch {
	case !r.hasWitness():
		return ""
	case l.solo, !hasBackup: // as after force-promote
		return Solo
	case r.backupMatch() < max(l.first, l.sent, r.state.GetCommit()):
		return Rejoining
	default:
		return Paired
	}
}

func (r *Replica) witnessLimit() uint64 {
	if r.lead.solo {
		return r.synced()
	}
	return min(r.synced(), r.state.GetCommit())
}

// backup returns the voting data node that trails furthest. A pair has two only while a
// backup is being replaced, and none before it has formed.
func (r *Replica) backup() (seat Seat, ok bool) {
	for _, s := range r.backups {
		if !ok || r.lead.progress[s.ID].Match < r.lead.progress[seat.ID].Match || r.replaced(s) {
			seat, ok = s, true
		}
		if r.replaced(seat) {
			break
		}
	}
	return seat, ok
}

func (r *Replica) backupMatch() uint64 {
	if seat, ok := r.backup(); ok {
		return r.lead.progress[seat.ID].Match
	}
	return r.lead.last
}

// startRound gives a paired backup no more than one commit's worth. It lacks only what is in flight,
// and how much that is depends on the producers. They must wait for a slow link or disk, and not
// cost the pair its second copy.
func (r *Replica) startRound() {
	from, target := r.backupMatch(), r.lead.last
	if from < target && r.mode() == Paired {
		target = min(target, max(from+1, r.log.firstAfter(from, pairedRoundBytes)))
	}
	r.lead.round = round{from: from, target: target, startedAt: r.now}
}

func (r *Replica) steerPairing() {
	l := r.lead
	if !r.hasWitness() {
		l.pairing = pairing{sent: l.sent, round: round{startedAt: r.now}} // the cluster may become a pair later
		return
	}
	if match := r.backupMatch(); match != l.match {
		l.match = match
		l.matchAt = r.now
	}
	if l.match >= l.round.target {
		r.finishRound()
	}
	if l.solo || !r.backupOverdue() {
		l.probe = 0
	} else if r.witnessAnswers() {
		l.solo = true
		l.probe = 0
		l.lastRound = 0
	}
	// Otherwise no commit waits for the witness, so a tick's worth of appends share one sync there.
	if l.solo {
		r.releaseToWitness(r.witnessLimit())
	}
}

// finishRound ends solo if the backup is close behind, and slows producers if it is not gaining.
func (r *Replica) finishRound() {
	l := r.lead
	took := r.now - l.round.startedAt
	switch {
	case !l.solo:
	case took <= r.timing.rejoin && !r.backupGone():
		l.solo = false
		l.throttled = false
	case l.lastRound > 0 && took > l.lastRound*3/4:
		l.throttled = true
	}
	l.lastRound = took
	r.startRound()
}

// Throttled reports whether proposals should wait, so that a backup which is catching up gets
// through two bytes for each new one. A backup that makes no headway holds nobody up.
func (r *Replica) Throttled() bool {
	l := r.lead
	if l == nil || !l.throttled || r.now-l.matchAt > r.timing.failure/2 {
		return false
	}
	added := r.log.sizeAt(l.last) - r.log.sizeAt(l.round.target)
	return added > (r.log.sizeAt(l.match)-r.log.sizeAt(l.round.from))/2
}

// backupGone reports whether the backup is known not to be worth waiting for.
func (r *Replica) backupGone() bool {
	seat, ok := r.backup()
	return ok && (r.replaced(seat) || r.peer(seat.Name).Leaving)
}

// backupOverdue reports whether an entry has waited too long for the backup. It goes by
// acknowledgements, since a node with a hung disk still answers heartbeats.
func (r *Replica) backupOverdue() bool {
	l := r.lead
	seat, ok := r.backup()
	if !ok || l.match >= l.last {
		return false
	}
	if r.leaving {
		// What is left to write is the record of this stop, or has no receipt yet. That is not
		// worth barring the backup for, with the only other data node about to go.
		return false
	}
	if r.cfg.ForbidSolo || r.replaced(seat) {
		// Only the witness can help vote a wiped backup out. Confirmed still waits for two copies.
		return r.replaced(seat)
	}
	p := r.peer(seat.Name)
	// Time without a word counts too, or a takeover would wait for the dead node twice.
	waited := r.now - min(l.round.startedAt, p.heardAt)
	if p.Leaving {
		return p.lost || waited > r.timing.rejoin // until its link closes, it still acknowledges
	}
	return waited > r.timing.failure || p.lost && !l.served
}

// witnessAnswers asks each witness for a round trip, and reports whether it has been made. A leader
// that is being cut off from both must not leave appends on their way to the witness: arriving
// late, they would bar the backup.
func (r *Replica) witnessAnswers() bool {
	l := r.lead
	if l.probe == 0 || r.now-l.probeAt > r.timing.failure/2 {
		l.probe = r.cfg.Rand.Uint64() | 1
		l.probeAt = r.now
	}
	silent := func(w *peer) bool {
		return w.witness && (w.Echo != l.probe || w.Term != l.term || !r.members.votes(w.ID))
	}
	return r.findPeer(silent) == nil
}

func (r *Replica) sendToWitness(w *peer, m *pb.Message) {
	leads := r.lead != nil && r.lead.term == m.GetTerm()
	switch m.GetType() {
	case pb.MsgTimeoutNow:
	case pb.MsgApp:
		r.holdBack(w, m)
	case pb.MsgSnap:
		// It describes applied entries, which are committed and synced here, and carries no state.
		if leads {
			r.lead.sent = max(r.lead.sent, m.GetSnapshot().GetMetadata().GetIndex())
			r.transmit(w, m, true)
			r.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFinish)
		}
	default:
		r.transmit(w, m, false)
	}
}

// releaseToWitness sends each witness the held entries up to limit.
func (r *Replica) releaseToWitness(limit uint64) {
	l := r.lead
	for _, w := range r.known {
		if !w.witness || r.err != nil {
			continue
		}
		if m := l.held.take(w, limit); m != nil {
			l.sent = max(l.sent, lastIndex(m))
			r.transmit(w, m, true)
		}
	}
}
