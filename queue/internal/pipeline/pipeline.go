// Package pipeline is group commit. Records gather under a ticket while the commit of the ticket
// before runs. Whatever must wait for the disk notes a ticket, and goes on once that is durable.
//
//	gathering --Take--> syncing --Release--> durable
//
// Invariants:
//   - At most one commit is syncing, and tickets become durable in order.
//   - The ticket that Barrier returns covers every record made so far, by anyone.
//   - The records made inside Atomically share an entry. Cutting one there panics.
//   - What a record is about stays in memory (see Pin) until the ledger has applied that record.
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
	gathering commit
	syncing   commit
	atomic    bool

	waiters     scheduler.Waiters // for the gathering commit to be taken
	settleAlarm timers.Alarm
}

type commit struct {
	pinned []Pinned
	weight int
	then   []func()

	awaited     bool
	settleBytes int // how much of it only settles messages
}

// New returns an empty pipeline.
func New(clock *timers.Clock) *Pipeline {
	p := &Pipeline{clock: clock, ticket: 1}
	p.settleAlarm.Fire = func() { p.Barrier() }
	return p
}

// Ticket returns the ticket under which records are gathering.
func (p *Pipeline) Ticket() uint64 { return p.ticket }

// Durable returns the last ticket that has been released.
func (p *Pipeline) Durable() uint64 { return p.durable }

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
func (p *Pipeline) Full() bool { return p.over(fullCost) || p.overfull() }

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
}

// FullFor reports whether a client must wait before it stores more.
func (p *Pipeline) FullFor(s *Share) bool {
	if s.ticket+1 >= p.ticket && s.cost >= lightCost {
		return p.Full()
	}
	return p.overfull()
}

// Credit adds to a client's share what the commit's cost has risen by since it was costBefore, and
// returns what it is now.
func (p *Pipeline) Credit(s *Share, costBefore int) (cost int) {
	if s.ticket != p.ticket {
		*s = Share{ticket: p.ticket}
	}
	cost = p.Cost().Total
	s.cost += cost - costBefore
	return cost
}

// AwaitRoom wakes w when the gathering commit has been taken.
func (p *Pipeline) AwaitRoom(w scheduler.Waiter) {
	p.gathering.awaited = true
	p.waiters.Add(w)
}

// Due reports whether the gathering commit should be taken now. If it can wait, an alarm ends the wait.
func (p *Pipeline) Due() bool {
	size := p.Size()
	if size == 0 || p.gathering.awaited || size > p.gathering.settleBytes {
		return size > 0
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
func (p *Pipeline) After(f func()) {
	switch p.Barrier() {
	case p.durable:
		f()
	case p.ticket:
		p.gathering.then = append(p.gathering.then, f)
	default:
		p.syncing.then = append(p.syncing.then, f)
	}
}

// Take starts a commit. Unless it returns nothing, Release must follow.
func (p *Pipeline) Take() [][]byte {
	p.checkCut()
	entries := p.Builder.Take()
	if len(entries) > 0 {
		p.gathering, p.syncing = p.syncing, p.gathering
		p.ticket++
		p.waiters.WakeAll()
	}
	return entries
}

// Release goes on from a commit that is durable and applied. It calls learn first, and then, if
// that returns true, what After was given.
func (p *Pipeline) Release(learn func() (goOn bool)) {
	p.durable++
	if learn() {
		for _, f := range p.syncing.then {
			f()
		}
	}
	for _, held := range p.syncing.pinned {
		held.Drop()
	}
	clear(p.syncing.pinned)
	clear(p.syncing.then)
	p.syncing = commit{pinned: p.syncing.pinned[:0], then: p.syncing.then[:0]}
}
