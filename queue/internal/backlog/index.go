// Package backlog is the part of the ledger's index that is in memory: which messages a queue has,
// in which order, and which of them are taken. It knows nothing of consumers, selectors or bodies.
//
// A queue has a lane for each priority, and a lane is a list of runs. Almost all of them stay on
// disk. A run is read when a Cursor or a Walk comes to it, and dropped when nothing holds it:
//
//	       on disk           | the tail
//	[run] [run] [run] [run]  | [run] [run] [run]  <- Arrive
//	        ^ a slow cursor          ^ a cursor that keeps up
//
// The tail is the newest runs, kept so that consumers who keep up never read the index. A message
// that is put back behind a cursor is noted once, in the queue's list of returns, which each cursor
// reads when it is next used. So neither an arrival nor a return costs anything for each cursor.
//
// Invariants:
//   - A queue has at most one copy of each run. Whatever keeps a pointer to a slot holds its run,
//     and so does each record about it until that is applied.
//   - A run that is not in memory has no message that is Aside or Out.
//   - Every run from a lane's tailFrom on that has a waiting message is in the tail.
//   - A Ready message lies ahead of each cursor, or is among the returns that the cursor has yet to
//     pass, or has been passed by it since it last became Ready.
//   - No run is read that is not released, although the ledger may already have it.
package backlog

import (
	"github.com/stompd/stompd/queue/internal/fifo"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

// Bounds for one queue, in slots.
const (
	// MaxTailWeight bounds the tail of a lane.
	MaxTailWeight = 8 << 10
	// MaxReturns bounds the list of returns. A cursor that misses some starts over.
	MaxReturns = 128 << 10
)

// Disk is the part of ledger.Reader that has the index.
type Disk interface {
	Runs(from, to record.RunKey) ([]*ledger.Run, error)
	Run(record.RunKey) (*ledger.Run, error)
}

// Shared is what the indexes of all queues have in common.
type Shared struct {
	Disk   Disk
	Budget *scheduler.Scheduler
	OK     func(error) bool // is told of every read
	// Released is the number up to which messages are durable, and may be read.
	Released uint64

	// Weight is that of all runs in memory. Past MaxWeight, lists of returns keep few.
	Weight, MaxWeight int
	// ReadAhead is the weight of the runs in tails and in cursors, once for each. Past MaxReadAhead
	// those keep as little as they can.
	ReadAhead, MaxReadAhead int

	Published Published
}

// Tally counts messages.
type Tally struct{ Messages, Bytes int64 }

// Add counts one more.
func (t *Tally) Add(size uint32) {
	t.Messages++
	t.Bytes += int64(size)
}

// Remove counts one less.
func (t *Tally) Remove(size uint32) {
	t.Messages--
	t.Bytes -= int64(size)
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(more Tally) Tally { return Tally{t.Messages + more.Messages, t.Bytes + more.Bytes} }

// Index is the messages of one queue. It must not be copied after Init.
type Index struct {
	Queue  uint64 // the queue's id, once it has one
	Stored Tally  // durable and unsettled
	Out    Tally  // the part of Stored that is with consumers
	Aside  int    // how many wait in memory

	shared   *Shared
	runs     map[record.RunKey]*run // those in memory
	lanes    [record.Priorities]*lane
	occupied uint // a bit for each lane that has messages
	cursors  int
	buffer   *buffer // of a plain subscriber, whose messages are in memory only

	returns       fifo.List[*Slot]
	returnsWeight int
	returnsGone   uint64 // how many have left the list
	returnsMissed uint64 // a cursor that has seen fewer has missed one that is still Ready
	keptReturns   int    // by all cursors
	caughtUp      int    // how many cursors are known to have seen the newest return
}

// lane is the due messages of one priority.
type lane struct {
	messages int64
	head     uint64 // no run lies before this number, so a read need not walk the tombstones there
	newest   uint64 // no run starts after this number

	tail       fifo.List[*run]
	tailFrom   uint64
	tailWeight int
}

// Init makes an empty index.
func (x *Index) Init(shared *Shared) { x.shared = shared }

// Restore says what the ledger holds of the queue.
func (x *Index) Restore(t ledger.Tally) {
	x.Stored = Tally{t.Delayed, t.Bytes}
	for rank, n := range t.Due {
		if n > 0 {
			l := x.count(uint64(rank), n)
			l.newest, l.tailFrom = x.shared.Released, x.shared.Released+1
			x.Stored.Messages += n
		}
	}
}

// count adds to the messages of a lane.
func (x *Index) count(rank uint64, n int64) *lane {
	if x.lanes[rank] == nil {
		x.lanes[rank] = new(lane)
	}
	l := x.lanes[rank]
	l.messages += n
	if l.messages > 0 {
		x.occupied |= 1 << rank
	} else {
		x.occupied &^= 1 << rank
	}
	return l
}

// Due returns how many messages of a rank are stored.
func (x *Index) Due(rank int) int64 {
	if x.lanes[rank] == nil {
		return 0
	}
	return x.lanes[rank].messages
}

// Delayed returns how many stored messages are not yet due.
func (x *Index) Delayed() int64 {
	n := x.Stored.Messages
	for rank := range record.Priorities {
		n -= x.Due(rank)
	}
	return n
}

// Arrive adds a run that has just been released, and reports whether it was kept in the tail.
func (x *Index) Arrive(fresh ledger.FreshRun) (kept bool) {
	for i := range fresh.Len() {
		x.Stored.Add(fresh.Slot(i).Size)
	}
	if fresh.Key.Rank >= record.Priorities {
		return false
	}
	l := x.count(fresh.Key.Rank, int64(fresh.Len()))
	if l.messages == int64(fresh.Len()) {
		l.head = fresh.Key.First
	}
	l.newest = fresh.Key.First
	// A lane with no tail may go further, so that queues which are stuck do not slow down the rest.
	limit := x.shared.MaxReadAhead
	if l.tail.Len() == 0 {
		limit *= 2
	}
	for l.tail.Len() > 0 && (l.tailWeight >= MaxTailWeight || x.shared.ReadAhead >= limit) {
		l.tailFrom = x.shortenTail(l) + 1
	}
	if x.cursors == 0 || x.shared.ReadAhead >= 2*x.shared.MaxReadAhead {
		l.tailFrom = fresh.Key.First + 1
		return false
	}
	entry, _ := fresh.Entry()
	r := x.hold(fresh.Key, entry, fresh.Len(), fresh.Slot)
	r.inTail = true
	l.tail.Push(r)
	l.tailWeight += r.Weight()
	x.shared.ReadAhead += r.Weight()
	return true
}

// shortenTail drops the oldest run of a tail, and returns the number at which that starts.
func (x *Index) shortenTail(l *lane) uint64 {
	r := l.tail.Pop()
	r.inTail = false
	l.tailWeight -= r.Weight()
	x.shared.ReadAhead -= r.Weight()
	r.Drop()
	return r.key.First
}

// hold returns the copy of a run, made if need be.
func (x *Index) hold(key record.RunKey, entry uint64, length int, saved func(int) *ledger.Slot) *run {
	r := x.runs[key]
	if r == nil {
		r = &run{index: x, key: key, entry: entry, slots: make([]Slot, length)}
		for i := range r.slots {
			s := &r.slots[i]
			s.Slot, s.run, s.place = *saved(i), r, uint16(i)
			if s.Settled {
				s.state = Settled
			} else {
				r.waiting++
			}
		}
		if x.runs == nil {
			x.runs = map[record.RunKey]*run{}
		}
		x.runs[key] = r
		x.shared.Weight += r.Weight()
		x.shared.Budget.Charge(scheduler.Record + scheduler.Price(length)*scheduler.Copy)
	}
	r.hold()
	return r
}

func (x *Index) holdSaved(saved *ledger.Run) *run {
	return x.hold(saved.Key, saved.Entry, len(saved.Slots), func(i int) *ledger.Slot { return &saved.Slots[i] })
}

// read returns the first few runs in [from, to).
func (x *Index) read(from, to record.RunKey) (runs []*ledger.Run, ok bool) {
	runs, err := x.shared.Disk.Runs(from, to)
	x.shared.Budget.Charge(scheduler.IndexRead + scheduler.Price(len(runs))*scheduler.Op)
	return runs, x.shared.OK(err)
}

// NextDue returns when the first delayed message after a time is due, if there is one.
func (x *Index) NextDue(after int64) (at int64, found bool) {
	runs, _ := x.read(record.RunKey{Queue: x.Queue, Rank: uint64(after) + 1}, record.RunKey{Queue: x.Queue + 1})
	if len(runs) == 0 {
		return 0, false
	}
	return int64(runs[0].Key.Rank), true
}

// Find returns a message, held, if it is released and unsettled, and else nil.
func (x *Index) Find(ref record.Ref) *Slot {
	r := x.runs[ref.RunKey]
	if r != nil {
		r.hold()
	} else {
		x.shared.Budget.Charge(scheduler.KeyRead)
		saved, err := x.shared.Disk.Run(ref.RunKey)
		if !x.shared.OK(err) || saved == nil || ref.First > x.shared.Released {
			return nil
		}
		r = x.holdSaved(saved)
	}
	if ref.Slot >= len(r.slots) || r.slots[ref.Slot].state == Settled {
		r.Drop()
		return nil
	}
	return &r.slots[ref.Slot]
}

// Become changes the state of a message that is held. One that becomes Ready takes its old place.
func (s *Slot) Become(state State) {
	r, x := s.run, s.run.index
	wasWaiting := s.Waiting()
	switch s.state {
	case Aside:
		x.Aside--
	case Out:
		x.Out.Remove(s.Size)
	}
	s.state = state
	switch state {
	case Ready:
		x.noteReturn(s)
	case Aside:
		x.Aside++
	case Out:
		x.Out.Add(s.Size)
	case Settled:
		x.forget(s)
	}
	if wasWaiting != s.Waiting() {
		x.recount(r, s.Waiting())
	}
	for x.returns.Len() > 0 && x.returns.All()[0].state != Ready {
		x.dropReturn()
	}
}

func (x *Index) forget(s *Slot) {
	x.Stored.Remove(s.Size)
	if s.DueAt() == 0 {
		x.count(s.run.key.Rank, -1)
	}
	if x.buffer != nil {
		x.letGo(s)
	}
}

// recount notes that one more, or one less, of a run's messages is waiting.
func (x *Index) recount(r *run, more bool) {
	if more {
		r.waiting++
	} else {
		r.waiting--
	}
	if r.key.Rank >= record.Priorities || x.buffer != nil {
		return
	}
	l := x.lanes[r.key.Rank]
	if more && !r.inTail {
		l.tailFrom = max(l.tailFrom, r.key.First+1)
	}
	for l.tail.Len() > 0 && l.tail.All()[0].waiting == 0 {
		x.shortenTail(l)
	}
}

func (x *Index) noteReturn(s *Slot) {
	if x.cursors == 0 {
		return
	}
	earlier := x.returns.All()
	if len(earlier) == 0 || earlier[len(earlier)-1].run != s.run {
		x.returnsWeight += s.run.Weight()
	}
	s.Hold()
	x.returns.Push(s)
	x.caughtUp = 0
	limit := MaxReturns
	if x.shared.Weight >= x.shared.MaxWeight {
		limit = MaxReturns / 64
	}
	// Two at most, so that a list which has become too long shrinks in steps.
	for range 2 {
		if x.buffer != nil || max(x.returnsWeight, x.returns.Len()) <= limit {
			return
		}
		x.dropReturn()
		x.returnsMissed = x.returnsGone
	}
}

func (x *Index) dropReturn() {
	s := x.returns.Pop()
	x.returnsGone++
	if x.returns.Len() == 0 || x.returns.All()[0].run != s.run {
		x.returnsWeight -= s.run.Weight()
	}
	s.Drop()
}

func (x *Index) dropReturns() {
	for x.returns.Len() > 0 {
		x.dropReturn()
	}
}

// dropReadAhead follows the last cursor.
func (x *Index) dropReadAhead() {
	x.dropReturns()
	for _, l := range x.lanes {
		for l != nil && l.tail.Len() > 0 {
			l.tailFrom = x.shortenTail(l) + 1
		}
	}
}

// InMemory calls visit for each message in memory, in no order. It is for checks.
func (x *Index) InMemory(visit func(*Slot)) {
	for _, r := range x.runs {
		for i := range r.slots {
			visit(&r.slots[i])
		}
	}
}
