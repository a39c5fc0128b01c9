package queue

import (
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// commits is group commit. Records gather in out under a ticket while the commit of the ticket
// before runs. Whatever must wait for the disk notes a ticket, and goes on once that is durable.
type commits struct {
	out     record.Builder
	ticket  uint64 // that of out
	durable uint64
	open    commit // that of out
	syncing commit

	position uint64 // the last number given to a message
	released uint64 // messages up to this number are durable, and may be dispatched

	settleAlarm alarm

	gated      []*client // those with a notice that waits for a ticket
	congestion []*client // those that wait for out to be taken
}

// commit is what to do once a ticket is durable.
type commit struct {
	runs     []*run // to let go of: until then the ledger is behind memory
	weight   int    // of those runs
	then     []func()
	position uint64 // of its last message

	awaited     bool
	settleBytes int // how much of it only settles messages
}

// What may gather during a sync, which can take for ever.
const (
	maxUncommittedBytes  = 8 << 20   // then producers and scans wait
	maxUncommittedCost   = 8_000_000 // the same, by the work of applying it: see record.Cost
	maxDispatchBytes     = 64 << 20  // then dispatch waits too, since it moves expired messages
	maxUncommittedWeight = 512 << 10 // in slots, of the runs that records keep in memory; then all wait
)

func (c *core) congested() bool {
	cost := c.out.Cost()
	return cost.Total-cost.Widest >= max(maxUncommittedCost, cost.Widest/2) || c.out.Size() >= maxUncommittedBytes || c.jammed()
}

// jammed reports that dispatch must wait. Consumers that ask for no receipts would otherwise go
// through a whole backlog, and leave all that is known of it in memory.
func (c *core) jammed() bool {
	return c.open.weight >= maxUncommittedWeight || c.out.Size() >= maxDispatchBytes || c.out.Cost().Total >= 32*maxUncommittedCost
}

// settleWaitMs is how long acks that nobody waits for may rest in out. A sync of their own would
// make the next send wait for two.
const settleWaitMs = 5

// commitDue reports whether out should be taken now. If it can wait, an alarm ends the wait.
func (c *core) commitDue() bool {
	size := c.out.Size()
	if size == 0 || c.open.awaited || size > c.open.settleBytes {
		return size > 0
	}
	c.alarms.setBy(&c.settleAlarm, c.now+settleWaitMs)
	return false
}

// barrier returns the ticket that covers everything decided so far, and so makes its commit due.
func (c *core) barrier() uint64 {
	if c.out.Size() > 0 {
		c.open.awaited = true
		return c.ticket
	}
	return c.ticket - 1
}

// afterCommit calls f once everything decided so far is durable and released.
func (c *core) afterCommit(f func()) {
	switch c.barrier() {
	case c.durable:
		f()
	case c.ticket:
		c.open.then = append(c.open.then, f)
	default:
		c.syncing.then = append(c.syncing.then, f)
	}
}

// takeEntries starts a commit. Unless it returns nothing, release must follow.
func (c *core) takeEntries() [][]byte {
	entries := c.out.Take()
	if len(entries) > 0 {
		c.open, c.syncing = c.syncing, c.open
		c.syncing.position = c.position
		c.ticket++
		c.congestion = retryAll(c.congestion)
	}
	return entries
}

// release goes on from a commit that is durable and applied.
func (c *core) release() {
	c.durable++
	c.budget = stepBudget
	if c.active() {
		c.ledger.Tell(c.learn)
		for _, f := range c.syncing.then {
			f()
		}
	} else {
		c.released = c.syncing.position // for the last receipts
	}
	for _, r := range c.syncing.runs {
		r.drop()
	}
	c.syncing = commit{runs: emptied(c.syncing.runs), then: emptied(c.syncing.then)}
	c.openGates()
}

func (c *core) learn(news *ledger.News) {
	c.released = news.Position
	for _, fresh := range news.Runs {
		c.arrive(c.queuesByID[fresh.Key.Queue], fresh)
	}
	for _, ref := range news.Superseded {
		c.dropSuperseded(ref)
	}
}

// arrive makes the messages of a new run available.
func (c *core) arrive(q *queue, fresh ledger.FreshRun) {
	expires := int64(never)
	for i := range fresh.Len() {
		s := fresh.Slot(i)
		q.pending.remove(s.Size)
		q.stored.add(s.Size)
		if s.Expires != 0 {
			expires = min(expires, s.Expires)
		}
	}
	c.watchExpiry(q, expires)
	rank := fresh.Key.Rank
	if rank >= record.Priorities {
		c.watchDue(q, int64(rank))
		return
	}
	lane := &q.lanes[rank]
	if lane.messages == 0 {
		lane.head = fresh.Key.First
	}
	lane.messages += int64(fresh.Len())
	var r *run
	for _, v := range q.views {
		if !v.keepsUp(fresh.Key, c.feedLimit()) {
			continue
		}
		if r == nil {
			r = q.adoptFresh(fresh)
			c.bodies.put(fresh.Entry())
		}
		v.push(r)
	}
	if r != nil {
		r.drop()
	}
	c.markDirty(q)
}

// touch keeps a run in memory until the record that was just made about it is applied.
func (c *core) touch(r *run) {
	if r.ticket != c.ticket {
		r.ticket = c.ticket
		r.hold()
		c.open.runs = append(c.open.runs, r)
		c.open.weight += r.weight()
	}
}
