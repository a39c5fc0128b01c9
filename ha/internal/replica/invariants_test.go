package replica

import (
	"cmp"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

// image is the content of a simulated disk. Copies of it share nothing that changes.
type image struct {
	Stored
	entries []*pb.Entry // above the floor
	state   *applied
}

// applied is the state machine: the payloads applied so far, newest first.
type applied struct {
	index   uint64
	payload string
	before  *applied
}

func (d image) stored() Stored {
	s := d.Stored
	for _, e := range d.entries {
		s.Tail = append(s.Tail, EntryInfo{Term: e.GetTerm(), Size: uint64(len(e.GetData()))})
	}
	return s
}

func (d image) position(index uint64) Position {
	if index == d.Floor.Index {
		return d.Floor
	}
	return Position{Index: index, Term: d.entries[index-d.Floor.Index-1].GetTerm()}
}

func (d image) last() Position { return d.position(d.Floor.Index + uint64(len(d.entries))) }

func (d image) checkpoint() Checkpoint {
	return Checkpoint{Position: d.position(d.Applied), Members: d.Members}
}

func (d image) asNewAs(other image) bool { return !newer(other.last(), d.last()) }

// newer compares the ends of two logs as a voter does.
func newer(a, b Position) bool {
	return cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.Index, b.Index)) > 0
}

// holds reports whether the disk has a receipted message, applied or still in its log.
func (d image) holds(p proposal) bool {
	if p.index > d.Applied {
		return p.index <= d.last().Index && string(d.entries[p.index-d.Floor.Index-1].GetData()) == p.payload
	}
	s := d.state
	for s != nil && s.index > p.index {
		s = s.before
	}
	return s != nil && s.payload == p.payload
}

// after returns the disk as job leaves it.
func (d image) after(n *node, job *Job, incoming *image) image {
	if job.Reset != nil {
		d.Floor, d.Applied, d.Members, d.entries = job.Reset.Position, job.Reset.Index, job.Reset.Members, nil
	}
	if job.Install {
		d.state = incoming.state
	}
	if job.Hard != nil {
		if job.Hard.Term < d.Hard.Term {
			n.failf("%s went back from term %d to %d", n.name, d.Hard.Term, job.Hard.Term)
		}
		d.Hard = *job.Hard
	}
	if len(job.Append) > 0 {
		d.entries = slices.Concat(d.entries[:job.Append[0].GetIndex()-d.Floor.Index-1], job.Append)
	}
	for _, e := range job.Append {
		n.checkStored(e)
	}
	for _, e := range job.Apply {
		d = d.apply(n, e)
	}
	if job.Members != nil {
		d.Members = *job.Members
	}
	if job.Floor != nil {
		d.entries, d.Floor = d.entries[job.Floor.Index-d.Floor.Index:], *job.Floor
	}
	if d.Floor.Index > d.Applied || d.Applied > d.Hard.Commit || d.Hard.Commit > d.last().Index {
		n.failf("%s stored floor %d, applied %d, commit %d and last %d", n.name, d.Floor.Index, d.Applied, d.Hard.Commit, d.last().Index)
	}
	if n.role() == Remote && (d.Hard.Commit < d.last().Index || d.Hard.Vote != 0) {
		n.failf("%s is remote, but stored vote %x, and entry %d with commit %d", n.name, d.Hard.Vote, d.last().Index, d.Hard.Commit)
	}
	return d
}

// checkStored demands that all data nodes store the same at a position, so never a stripped entry.
func (n *node) checkStored(e *pb.Entry) {
	if n.role() == Witness {
		return
	}
	at, data := Position{e.GetIndex(), e.GetTerm()}, string(e.GetData())
	if earlier, ok := n.history.stored[at]; ok && earlier != data {
		n.failf("%s stored %q at %v, where another stored %q", n.name, data, at, earlier)
	}
	n.history.stored[at] = data
}

func (d image) apply(n *node, e *pb.Entry) image {
	if d.Applied++; e.GetIndex() != d.Applied {
		n.failf("%s applied entry %d in place of %d", n.name, e.GetIndex(), d.Applied)
	}
	if term, ok := n.history.committed[d.Applied]; ok && term != e.GetTerm() {
		n.failf("entry %d was applied with terms %d and %d", d.Applied, term, e.GetTerm())
	}
	n.history.committed[d.Applied] = e.GetTerm()
	if e.GetType() == pb.EntryNormal && len(e.GetData()) > 0 {
		d.state = &applied{index: d.Applied, payload: string(e.GetData()), before: d.state}
	}
	return d
}

// history is what an observer of all the nodes has seen.
type history struct {
	stored    map[Position]string
	committed map[uint64]uint64   // the term applied at each index
	leaders   map[uint64]*Replica // the process that led each term
	receipts  []proposal
	lastEpoch uint64
	soloUpTo  Position   // the newest entry that a leader had while it was solo, or changing the members
	members   Membership // the newest on any disk
	discarded []image    // the disks of members that were removed

	snapshots int
	changes   int // of the roster
	wentSolo  bool
}

func newHistory() history {
	return history{stored: map[Position]string{}, committed: map[uint64]uint64{}, leaders: map[uint64]*Replica{}}
}

// receipt records a confirmed message, which enough disks must have synced.
func (n *node) receipt(p proposal) {
	n.history.receipts = append(n.history.receipts, p)
	copies := 0
	for _, other := range n.nodes {
		if other.role() == Data && other.synced.holds(p) {
			copies++
		}
	}
	for _, disk := range n.history.discarded {
		if slices.Contains(p.voters, disk.ID) && disk.holds(p) {
			copies++
		}
	}
	need := n.leastCopies()
	if n.replica.mode() == Paired {
		need = 2
	}
	if p.membersIndex != n.replica.members.Index { // either membership may have committed it
		need = min(need, p.copies)
	}
	if need -= n.wipesUnseenBy(p); copies < need && !n.lossExpected {
		n.failf("%s confirmed %q with %d synced copies", n.name, p.payload, copies)
	}
}

// leastCopies is what a receipt means at the least, by the leader's membership.
func (n *node) leastCopies() int {
	switch m := n.replica.members; {
	case !n.replica.hasWitness():
		return majority(len(m.Voters))
	case n.cfg.ForbidSolo:
		return 2
	default:
		return 1
	}
}

// wipesUnseenBy counts the disks that acknowledged p, and were wiped before the receipt was given.
func (n *node) wipesUnseenBy(p proposal) (wipes int) {
	for _, s := range n.replica.members.Seats {
		if n.replica.members.votes(s.ID) && n.node(s.Name).synced.ID != s.ID && n.replica.lead.progress[s.ID].Match >= p.index {
			wipes++
		}
	}
	return wipes
}

func (w *world) checkStripped(m Message) {
	for _, e := range m.Raft.GetEntries() {
		if e.GetType() == pb.EntryNormal && len(e.GetData()) > 0 {
			w.failf("the payload of entry %d was sent to the witness", e.GetIndex())
		}
	}
}

func (n *node) checkProcess() {
	r, h := n.replica, &n.history
	if r.lead == nil {
		return
	}
	if n.role() != Data {
		n.failf("%s leads", n.role().Noun())
	}
	if earlier, ok := h.leaders[r.term()]; ok && earlier != r {
		n.failf("term %d has two leaders", r.term())
	}
	if n.synced.Hard.Term < r.term() || n.synced.last().Index < r.synced() {
		n.failf("%s leads term %d up to entry %d, but has synced term %d and %v", n.name, r.term(), r.synced(), n.synced.Hard.Term, n.synced.last())
	}
	h.leaders[r.term()] = r
	h.wentSolo = h.wentSolo || r.lead.solo
	if last := (Position{Index: r.lead.last, Term: r.term()}); (r.mode() == Solo || r.members.Next != nil) && newer(last, h.soloUpTo) {
		h.soloUpTo = last
	}
	if r.Epoch() > h.lastEpoch {
		h.lastEpoch = r.Epoch()
		n.checkApplied(h.receipts)
	}
	if n.saysReady() {
		n.checkAnyoneCouldDie()
	}
}

// checkLiveAppliesAll demands that the live node soon has every receipted message in its state. Those
// of its own epoch are confirmed first and applied after.
func (w *world) checkLiveAppliesAll() {
	live := w.live()
	receipts := w.history.receipts
	last := receipts[len(receipts)-1]
	w.expect(w.runUntil(time.Second, func() bool { return live.written.Applied >= last.index }), "the live node applies what it has confirmed")
	live.checkApplied(receipts)
}

func (n *node) checkApplied(receipts []proposal) {
	have := map[string]bool{}
	for s := n.written.state; s != nil; s = s.before {
		have[s.payload] = true
	}
	for _, p := range receipts {
		if !have[p.payload] {
			n.failf("%s is live without %q, which was confirmed in epoch %d", n.name, p.payload, p.epoch)
		}
	}
}

// checkDisks looks only at members. So it also shows that none has left with what the others need.
func (w *world) checkDisks() {
	members := w.history.members
	if members.Roster.Witness == "" || w.lossExpected {
		return
	}
	witness := w.node(members.Roster.Witness)
	keepsUp := func(n *node) bool { return members.role(n.name) == Data && n.synced.asNewAs(witness.synced) }
	if !slices.ContainsFunc(w.nodes, keepsUp) {
		w.failf("the witness, at %v, is ahead of every data node", witness.synced.last())
	}
	if newer(witness.synced.last(), w.history.soloUpTo) {
		w.checkEitherCouldLead(witness)
	}
}

// checkEitherCouldLead demands that the witness would vote for each data node. Only going solo may
// cost a pair that. It does not ask what the leader says, since a leader that let the witness run
// ahead would truthfully say that no failover would work.
func (w *world) checkEitherCouldLead(witness *node) {
	for _, n := range w.nodes {
		if w.history.members.Roster.Role(n.name) == Data && n.synced.Members.votes(n.synced.ID) && !n.synced.asNewAs(witness.synced) {
			w.failf("%s could not take over, though nobody went solo: it is at %v, and the witness at %v", n.name, n.synced.last(), witness.synced.last())
		}
	}
}

// saysReady reports whether this node claims failover_ready as leader, with nothing having
// happened that it cannot know of yet: a wipe, or a later term.
func (n *node) saysReady() bool {
	r := n.replica
	if r == nil || r.lead == nil || r.lead.solo || n.lossExpected {
		return false
	}
	for _, other := range n.nodes {
		meantToVote := other.role() != Remote && r.members.Roster.Has(other.name)
		if meantToVote && !r.members.votes(other.synced.ID) || other.written.Hard.Term > r.term() {
			return false
		}
	}
	return r.obstacle() == ""
}

// checkAnyoneCouldDie demands that, whichever node is lost, another has the last receipt on its
// disk, knows the membership, and would win the votes of a majority.
func (n *node) checkAnyoneCouldDie() {
	voters := append(make([]*node, 0, maxVoters), n)
	for _, p := range n.replica.peers {
		voters = append(voters, n.node(p.name))
	}
	electable := func(candidate, victim *node) bool {
		votes := 0
		for _, voter := range voters {
			if voter != victim && candidate.synced.asNewAs(voter.synced) {
				votes++
			}
		}
		receipts := n.history.receipts
		return candidate != victim && candidate.role() == Data && votes > len(voters)/2 &&
			candidate.synced.Members.Index == n.replica.members.Index &&
			(len(receipts) == 0 || candidate.synced.holds(receipts[len(receipts)-1]))
	}
	for _, victim := range voters {
		if !slices.ContainsFunc(voters, func(c *node) bool { return electable(c, victim) }) {
			n.failf("%s says that a failover would work, but nobody could follow %s", n.name, victim.name)
		}
	}
}
