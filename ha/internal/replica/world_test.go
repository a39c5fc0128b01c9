package replica

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// tickInterval is that of the default failure timeout.
const tickInterval = 25 * time.Millisecond

// world is a cluster on simulated machines. One seed decides everything that happens in it.
type world struct {
	rand   *rand.Rand
	cfg    Config
	nodes  []*node
	now    time.Duration
	events eventQueue
	serial int

	cut     map[link]bool
	arrival map[link]time.Duration // of the last message, which keeps a link in order
	delay   time.Duration          // the most that a message takes
	loss    float64
	load    float64 // the chance that the live node proposes at a tick

	snapshotTime time.Duration // the least that a snapshot takes

	asking bool // for a change of members

	history history
	// lossExpected is set by a script that destroys more than a cluster promises to survive.
	lossExpected bool
	sabotage     func(*world, *Replica)
	trace        func(string)
	digest       uint64 // of every message sent
}

type link struct{ from, to string }

// violation is a broken invariant. It unwinds the simulation as a panic.
type violation string

type event struct {
	at     time.Duration
	serial int
	run    func()
}

type eventQueue []event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

var quiet = &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)}

// newWorld makes machines with empty disks, and starts none. A member named w is the witness,
// and one named r is remote.
func newWorld(seed uint64, names ...string) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0)), cfg: Config{LogBudget: 8 << 10, Logger: quiet},
		cut: map[link]bool{}, arrival: map[link]time.Duration{}, delay: 2 * time.Millisecond, load: 0.3,
		history: newHistory(),
	}
	for _, name := range names {
		role := cmp.Or(map[string]Role{"w": Witness, "r": Remote}[name], Data)
		w.cfg.Roster = w.cfg.with(name, name+":1", role)
	}
	for _, name := range names {
		w.addMachine(name, w.cfg.Roster)
	}
	return w
}

func (w *world) addMachine(name string, flags Roster) {
	n := &node{world: w, name: name, flags: flags, exports: map[string]*Message{}}
	n.wipe()
	w.nodes = append(w.nodes, n)
}

func (w *world) failf(format string, args ...any) {
	panic(violation(fmt.Sprintf("at %v: ", w.now) + fmt.Sprintf(format, args...)))
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		w.trace(fmt.Sprintf("%9.3f ", w.now.Seconds()) + fmt.Sprintf(format, args...))
	}
}

// clock is the time of day, which is the same on every machine.
func (w *world) clock() time.Time { return time.Unix(1_800_000_000, 0).Add(w.now) }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func (w *world) after(d time.Duration, run func()) {
	w.serial++
	heap.Push(&w.events, event{at: w.now + d, serial: w.serial, run: run})
}

// runUntil simulates until done or for the time given, and reports whether done came true.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	end := w.now + limit
	for !done() {
		if len(w.events) == 0 || w.events[0].at > end {
			w.now = end
			return false
		}
		e := heap.Pop(&w.events).(event)
		w.now = e.at
		e.run()
	}
	return true
}

func (w *world) run(d time.Duration) { w.runUntil(d, func() bool { return false }) }

func (w *world) node(name string) *node {
	for _, n := range w.nodes {
		if n.name == name {
			return n
		}
	}
	panic(name)
}

// live returns the running node that is live in the highest epoch, or nil.
func (w *world) live() (live *node) {
	for _, n := range w.nodes {
		if n.replica != nil && n.replica.Epoch() != 0 && (live == nil || n.replica.Epoch() > live.replica.Epoch()) {
			live = n
		}
	}
	return live
}

// node is a machine: a disk, and perhaps a process.
type node struct {
	*world
	name      string
	flags     Roster   // what it is started with, which nobody brings up to date
	dismissed bool     // it has been removed, and has given up its data
	replica   *Replica // nil while it is down
	condemned bool     // it may not be started
	exit      error    // why the process last ended by itself

	written, synced image
	unsynced        []*Job
	incoming        *image              // the snapshot being offered to the replica
	exports         map[string]*Message // the snapshot being sent to each member
	diskFreeAt      time.Duration
	slowSync        time.Duration // the most that a busy disk adds to a sync
	perEntry        time.Duration // what each entry adds to a write
	perApplied      time.Duration // what it takes to apply an entry
	pausedUntil     time.Duration
	backlog         []func() // what has arrived during a pause

	proposals []proposal // not yet confirmed
}

type proposal struct {
	epoch, index uint64
	payload      string
	serial       int
	copies       int // the fewest that the membership at the time could have promised
	membersIndex uint64
	voters       []uint64
}

func (n *node) role() Role { return n.flags.Role(n.name) }

func (n *node) wipe() {
	n.crash(true)
	n.written = image{Stored: Stored{ID: n.rand.Uint64()>>1 | 1}}
	n.synced, n.unsynced = n.written, nil
}

func (n *node) start() {
	if n.replica != nil || n.condemned {
		return
	}
	cfg := n.cfg
	cfg.Roster = n.flags
	cfg.Name, cfg.Rand = n.name, rand.New(rand.NewPCG(n.rand.Uint64(), 0))
	n.replica, n.exit = New(cfg, n, n.written.stored()), nil
	n.logf("%s starts as %x", n.name, n.written.ID)
	n.later(n.upTo(n.replica.TickInterval()), n.tick)
	for _, other := range n.nodes {
		if other != n {
			n.dial(other)
			other.dial(n)
		}
	}
}

// dial tells this node, a little later, whether its link to other works.
func (n *node) dial(other *node) {
	n.later(n.upTo(20*time.Millisecond), func(r *Replica) {
		if other.replica == nil || n.cut[link{n.name, other.name}] {
			r.LinkLost(other.name)
		} else {
			r.LinkUp(other.name)
		}
	})
}

// crash ends the process, and loses some of what it had not synced. The others see their links
// close, unless the machine goes silent.
func (n *node) crash(linksClose bool) {
	if n.replica == nil {
		return
	}
	n.replica, n.proposals, n.backlog, n.pausedUntil, n.diskFreeAt = nil, nil, nil, 0, 0
	for _, job := range n.unsynced[:n.rand.IntN(len(n.unsynced)+1)] {
		n.synced = n.synced.after(n, job, nil)
	}
	n.written, n.unsynced = n.synced, nil
	clear(n.exports)
	for _, other := range n.nodes {
		if linksClose {
			other.dial(n)
		}
	}
}

// later gives an input to the process that runs now, if it still does by then.
func (n *node) later(d time.Duration, input func(*Replica)) {
	r := n.replica
	if r == nil {
		return
	}
	n.after(d, func() {
		if n.replica == r && (n.now < n.pausedUntil || len(n.backlog) > 0) {
			n.backlog = append(n.backlog, func() { n.feed(r, input) })
		} else {
			n.feed(r, input)
		}
	})
}

func (n *node) pause(d time.Duration) {
	n.pausedUntil = max(n.pausedUntil, n.now+d)
	n.after(d, func() {
		for len(n.backlog) > 0 && n.now >= n.pausedUntil {
			next := n.backlog[0]
			n.backlog = n.backlog[1:]
			next()
		}
	})
}

func (n *node) feed(r *Replica, input func(*Replica)) {
	if n.replica != r {
		return
	}
	before := r.headline()
	input(r)
	if n.rand.IntN(8) == 0 && r.Err() == nil {
		n.later(0, func(*Replica) {}) // the owner may gather inputs before it flushes
		return
	}
	n.flush(before)
}

func (n *node) flush(before headline) {
	r := n.replica
	r.Flush()
	if n.sabotage != nil && r.lead != nil {
		n.sabotage(n.world, r)
	}
	if h := r.headline(); h != before {
		n.logf("%s: term %d, last %d, %+v", n.name, r.term(), r.log.last(), h)
	}
	if err := r.Err(); err != nil {
		n.logf("%s exits: %v", n.name, err)
		n.crash(true)
		n.exit = err
		n.rejoinIfRemoved()
		return
	}
	n.collectReceipt()
	n.checkProcess()
}

func (n *node) retired() bool { return errors.As(n.exit, new(*RetiredError)) }

func (n *node) tick(r *Replica) {
	n.later(r.TickInterval(), n.tick)
	r.Tick()
	r.SetClock(n.clock())
	n.propose(r)
}

// maxProposals is how many of the engine's commits the simulator lets overlap.
const maxProposals = 4

func (n *node) propose(r *Replica) {
	if len(n.proposals) == maxProposals || r.Epoch() == 0 || r.Throttled() || n.rand.Float64() >= n.load {
		return
	}
	n.serial++
	payload := fmt.Sprint("message ", n.serial)
	index, err := r.Propose([][]byte{[]byte(payload)})
	if err != nil {
		return
	}
	n.proposals = append(n.proposals, proposal{
		epoch: r.Epoch(), index: index, payload: payload, serial: n.serial,
		copies: n.leastCopies(), membersIndex: r.members.Index, voters: r.members.Voters,
	})
	if n.rand.IntN(4) == 0 {
		n.later(time.Duration(n.rand.IntN(2000))*time.Microsecond, n.propose)
	}
}

// collectReceipt does what the engine's flights do.
func (n *node) collectReceipt() {
	for len(n.proposals) > 0 {
		p := n.proposals[0]
		isLive := n.replica.Epoch() == p.epoch
		if isLive && n.replica.Confirmed() < p.index {
			return
		}
		n.proposals = n.proposals[1:]
		if isLive {
			n.receipt(p)
		}
	}
}

func (n *node) Send(to string, m Message) bool {
	n.digest = n.digest*1099511628211 ^ uint64(n.now) ^ uint64(m.Raft.GetType())<<40 ^ m.Raft.GetIndex()<<48
	l, target := link{n.name, to}, n.node(to)
	if target.role() == Witness && m.Raft.GetTo() == target.written.ID {
		n.checkStripped(m)
	}
	if n.cut[l] || n.rand.Float64() < n.loss {
		return true
	}
	at := n.now + n.upTo(n.delay)
	if n.loss == 0 || n.rand.IntN(20) > 0 { // a link that is made anew may overtake the old one
		at = max(at, n.arrival[l])
		n.arrival[l] = at
	}
	target.later(at-n.now, func(r *Replica) { r.Receive(n.name, m) })
	return target.replica != nil
}

func (n *node) SendSnapshot(to string, asked Message) {
	if earlier := n.exports[to]; earlier != nil {
		n.later(0, func(r *Replica) { r.SnapshotSent(*earlier, false) })
	}
	n.exports[to] = &asked
	replaced := func() bool { return n.exports[to] != nil && n.exports[to] != &asked }
	n.later(n.upTo(50*time.Millisecond), func(*Replica) {
		state, target := n.written, n.node(to)
		m, err := asked.WithCheckpoint(state.checkpoint())
		ok := err == nil && !n.cut[link{n.name, to}] && n.rand.Float64() >= n.loss
		takes := n.snapshotTime + n.upTo(300*time.Millisecond)
		if ok {
			n.history.snapshots++
			target.later(takes, func(r *Replica) {
				if replaced() {
					return
				}
				target.incoming = &state
				r.Receive(n.name, m)
				r.Flush()
				target.incoming = nil
			})
		}
		n.later(takes+n.upTo(n.delay), func(r *Replica) {
			if n.exports[to] == &asked {
				delete(n.exports, to)
				r.SnapshotSent(asked, ok && target.replica != nil)
			}
		})
	})
}

func (n *node) Submit(job *Job) {
	takes := 100*time.Microsecond + time.Duration(len(job.Append))*n.perEntry
	takes += time.Duration(len(job.Apply)) * n.perApplied
	if job.Sync {
		takes += n.upTo(8*time.Millisecond + n.slowSync)
	}
	n.diskFreeAt = max(n.now, n.diskFreeAt) + takes
	incoming, r := n.incoming, n.replica
	n.after(n.diskFreeAt-n.now, func() {
		if n.replica != r {
			return
		}
		n.written = n.written.after(n, job, incoming)
		n.history.noteMembers(n.written.Members)
		if n.unsynced = append(n.unsynced, job); job.Sync {
			n.synced, n.unsynced = n.written, nil
			n.checkDisks()
		}
		n.later(50*time.Microsecond, func(r *Replica) { r.Done(job) })
	})
}

func (n *node) ReadEntries(lo, hi uint64) ([]*pb.Entry, error) {
	floor := n.written.Floor.Index
	return append([]*pb.Entry(nil), n.written.entries[lo-floor-1:hi-floor-1]...), nil
}
