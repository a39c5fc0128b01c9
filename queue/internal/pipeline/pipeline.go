// Package pipeline is group commit. Records gather under a ticket while the commit of the ticket
// before runs. Whatever must wait for the disk notes a ticket, and goes on once that is durable, or
// once it is released, which means applied as well.
//
//	gathering --Take--> syncing --Confirm--> durable --Release--> released
//
// While some commit is durable but not released, the pipeline is behind. Mostly that is for an
// instant. But one message to thousands of subscriptions takes long to apply, and the small commits
// that follow it are then confirmed without waiting for that.
//
// Invariants:
//   - Tickets become durable in order, and are released in order. In a cluster several may be syncing.
//   - The ticket that Barrier returns covers every record made so far, by anyone.
//   - The records made inside Atomically share an entry. Cutting one there panics.
//   - What a record is about stays in memory (see Pin) until the ledger has applied that record.
//   - Every spell of being behind ends, since only so much work is taken during one. See spell.
//
// A commit is bounded by the work of applying it as well as by its bytes, at three levels:
//
//	full      producers and scans wait, except a client that has been sending little
//	overfull  that client waits too
//	jammed    dispatch waits too, since it settles and moves messages
//
// The first level keeps a commit to a few milliseconds. A bystander then waits for the commit that
// is running and for its own, however much others have in their sockets.
package pipeline

import (
	"github.com/stompd/stompd/queue/internal/fifo"
	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
	"github.com/stompd/stompd/queue/internal/timers"
)

// The levels. Costs are those of record.Cost.
const (
	fullCost     = 4_000_000
	lightCost    = fullCost / 16 // what a client may add to a commit and still count as sending little
	overfullCost = 3 * fullCost
	jammedCost   = 64 * fullCost

	// OverfullBytes and JammedBytes are the same levels in bytes.
	OverfullBytes = 8 << 20
	JammedBytes   = 64 << 20
	// JammedWeight is the last level in slots, of the runs that are pinned.
	JammedWeight = 512 << 10
)

// SettleWaitMs is how long acks that nobody waits for may gather. A sync of their own would make
// the next send wait for two.
const SettleWaitMs = 5

// Pinned is a part of the index that a record is about.
type Pinned interface {
	Weight() int
	Drop()
}

// Pipeline holds the records that are not yet durable. Its Builder's methods make them.
type Pipeline struct {
	record.Builder
	clock *timers.Clock

	ticket    uint64 // that of the gathering commit
	durable   uint64
	released  uint64
	position  uint64 // of the journal, as far as it is durable
	gathering commit
	taken     fifo.List[commit] // and not yet released
	spare     commit            // for its memory
	spell     spell
	turn      uint64 // the last ticket that had room for scans whatever was in flight: see endSpell
	atomic    bool

	waiters     scheduler.Waiters // for the gathering commit to be taken, or for a spell to end
	wakings     uint64
	settleAlarm timers.Alarm
}

type commit struct {
	pinned []Pinned
	weight int
	then   []func()

	awaited     bool
	settleBytes int // how much of it only settles messages

	// These are set when it is taken.
	cost     int
	position uint64
}

// spell adds up the commits that were syncing when the pipeline last caught up, and those taken
// since. From overfullCost on, only clients that send little go on. When those have added as much
// again twice over, nothing more is taken.
type spell struct {
	cost, dearest int
	weight        int
}

// commitCost is the least that a commit counts as in a spell.
const commitCost = 20_000

// MaxTaken is the most commits that are ever taken and not released.
const MaxTaken = 2*overfullCost/commitCost + 1

func (s *spell) add(c *commit) {
	s.cost += commitCost + c.cost
	s.dearest = max(s.dearest, c.cost)
	s.weight += c.weight
}

func (s *spell) full() bool { return s.cost >= overfullCost }

func (s *spell) overfull() bool {
	return s.cost-s.dearest >= 2*overfullCost || s.weight >= JammedWeight
}

// New returns an empty pipeline.
func New(clock *timers.Clock) *Pipeline {
	p := &Pipeline{clock: clock, ticket: 1}
	p.settleAlarm.Fire = func() { p.Barrier() }
	return p
}

// Ticket returns the ticket under which records are gathering.
func (p *Pipeline) Ticket() uint64 { return p.ticket }

// Durable returns the last ticket that has been confirmed.
func (p *Pipeline) Durable() uint64 { return p.durable }

// DurablePosition returns how far the commits that have been confirmed take the journal.
func (p *Pipeline) DurablePosition() uint64 { return p.position }

// Released returns the last ticket that has been released.
func (p *Pipeline) Released() uint64 { return p.released }

// Behind reports whether some commit is durable but not released.
func (p *Pipeline) Behind() bool { return p.durable > p.released }

// Atomically runs f, whose records take effect together or not at all.
func (p *Pipeline) Atomically(f func()) {
	outer := p.atomic
	p.atomic = true
	f()
	p.atomic = outer
}

// Boundary lets the entry end here, before records of about nextBytes.
func (p *Pipeline) Boundary(nextBytes int) {
	p.checkCut()
	p.Builder.Boundary(nextBytes)
}

// BoundaryBefore lets the entry end here, before a message for these queues.
func (p *Pipeline) BoundaryBefore(messageBytes int, queues []uint64) {
	p.checkCut()
	p.Builder.BoundaryBefore(messageBytes, queues)
}

func (p *Pipeline) checkCut() {
	if p.atomic {
		panic("pipeline: an entry would be cut inside Atomically")
	}
}

// Settle records that a message is gone. That alone does not make a commit due at once.
func (p *Pipeline) Settle(ref record.Ref) {
	before := p.Size()
	p.Builder.Settle(ref)
	p.gathering.settleBytes += p.Size() - before
}

// Pin drops what the caller has just taken a hold on, once the gathering commit is applied.
func (p *Pipeline) Pin(held Pinned) {
	p.gathering.pinned = append(p.gathering.pinned, held)
	p.gathering.weight += held.Weight()
}

// over compares the gathering commit with a level. The runs that its widest message started are
// not counted, and buy room for more messages that use them.
func (p *Pipeline) over(level int) bool {
	cost := p.Cost()
	return cost.Total-cost.Widest >= level+cost.Widest/2
}

// Full reports whether scans, and clients that send much, must wait.
func (p *Pipeline) Full() bool {
	return p.over(fullCost) || p.overfull() || p.spell.full() && p.turn != p.ticket
}

func (p *Pipeline) overfull() bool {
	return p.over(overfullCost) || p.Size() >= OverfullBytes || p.gathering.weight >= JammedWeight
}

// Jammed reports whether dispatch must wait. Consumers that ask for no receipts would otherwise go
// through a whole backlog while the disk stalls, and leave all that is known of it in memory.
func (p *Pipeline) Jammed() bool {
	return p.gathering.weight >= JammedWeight || p.Size() >= JammedBytes || p.Cost().Total >= jammedCost
}

// Share is what one client has lately added to commits.
type Share struct {
	ticket uint64 // of the last that it added to
	cost   int    // there
	heavy  uint64 // the last ticket under which it added more than a little
}

// FullFor reports whether a client must wait before it stores more.
func (p *Pipeline) FullFor(s *Share) bool {
	if s.heavy != 0 && (s.heavy+1 >= p.ticket || s.heavy > p.released) {
		return p.Full()
	}
	return p.overfull()
}

// Credit adds to a client's share what the commit's cost has risen by since it was costBefore, and
// returns what it is now.
func (p *Pipeline) Credit(s *Share, costBefore int) (cost int) {
	if s.ticket != p.ticket {
		s.ticket = p.ticket
		s.cost = 0
	}
	cost = p.Cost().Total
	s.cost += cost - costBefore
	if s.cost >= lightCost {
		s.heavy = p.ticket
	}
	return cost
}

// AwaitRoom wakes w when there may be room in the gathering commit.
func (p *Pipeline) AwaitRoom(w scheduler.Waiter) {
	p.gathering.awaited = true
	p.waiters.Add(w)
}

// AwaitCatchUp wakes w when the pipeline, which is behind, may no longer be.
func (p *Pipeline) AwaitCatchUp(w scheduler.Waiter) { p.waiters.Add(w) }

// Wakings changes whenever those who wait are woken, so that a caller can tell if it is still listed.
func (p *Pipeline) Wakings() uint64 { return p.wakings + 1 }

func (p *Pipeline) wakeWaiters() {
	p.wakings++
	p.waiters.WakeAll()
}

// Due reports whether the gathering commit should be taken now. If it can wait, an alarm ends the wait.
func (p *Pipeline) Due() bool {
	size := p.Size()
	if size == 0 || p.gathering.awaited || size > p.gathering.settleBytes {
		return size > 0 && !p.spell.overfull()
	}
	p.clock.SetBy(&p.settleAlarm, p.clock.Now+SettleWaitMs)
	return false
}

// Barrier returns the ticket that covers everything decided so far, and so makes its commit due.
func (p *Pipeline) Barrier() uint64 {
	if p.Size() > 0 {
		p.gathering.awaited = true
		return p.ticket
	}
	return p.ticket - 1
}

// After calls f once everything decided so far is durable and released, which may be at once.
func (p *Pipeline) After(f func()) { p.afterTicket(p.Barrier(), f) }

// AfterDurable calls f once everything that is durable now is released, which may be at once.
func (p *Pipeline) AfterDurable(f func()) { p.afterTicket(p.durable, f) }

func (p *Pipeline) afterTicket(ticket uint64, f func()) {
	switch ticket {
	case p.released:
		f()
	case p.ticket:
		p.gathering.then = append(p.gathering.then, f)
	default:
		c := p.commitOf(ticket)
		c.then = append(c.then, f)
	}
}

// commitOf returns a commit that is taken and not released.
func (p *Pipeline) commitOf(ticket uint64) *commit { return &p.taken.All()[ticket-p.released-1] }

// Take starts a commit. Unless it returns nothing, Release must follow.
func (p *Pipeline) Take() [][]byte {
	p.checkCut()
	if p.Size() == 0 || p.spell.overfull() {
		return nil
	}
	p.settleAlarm.Stop() // or it would cut short the wait of later acks
	p.gathering.cost = p.Cost().Total
	p.gathering.position = p.Position()
	p.spell.add(&p.gathering)
	p.taken.Push(p.gathering)
	p.gathering = p.spare
	p.spare = commit{}
	p.ticket++
	p.wakeWaiters()
	return p.Builder.Take()
}

// Confirm notes that the oldest commit which was syncing is durable.
func (p *Pipeline) Confirm() {
	p.durable++
	p.position = p.commitOf(p.durable).position
}

// Release goes on from the oldest commit, which is applied, and confirms it if need be. It calls
// learn first, and then, if that returns true, what After was given.
func (p *Pipeline) Release(learn func() (goOn bool)) {
	if !p.Behind() {
		p.Confirm()
	}
	c := p.taken.Pop()
	p.released++
	if !p.Behind() {
		p.endSpell() // before learn wakes others, which would else pass those who have waited, every time
	}
	if learn() {
		for _, f := range c.then {
			f()
		}
	}
	for _, held := range c.pinned {
		held.Drop()
	}
	clear(c.pinned)
	clear(c.then)
	p.spare = commit{pinned: c.pinned[:0], then: c.then[:0]}
}

func (p *Pipeline) endSpell() {
	p.spell = spell{}
	taken := p.taken.All()
	for i := range taken {
		p.spell.add(&taken[i])
	}
	// Small commits can keep a long link full for good. So once in each round trip, one has room for all.
	if len(taken) > 1 && p.released >= p.turn {
		p.turn = p.ticket
	}
	p.wakeWaiters()
}
