package backlog

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/stompd/stompd/queue/internal/fifo"
	"github.com/stompd/stompd/queue/internal/record"
)

// Cursor is a place in a queue's due messages. It passes each message once, so what its owner does
// not want blocks nothing and is not looked at again, unless it returns to the queue.
//
// Before each Head, its owner goes through the returns with NextReturn and PassReturn.
type Cursor struct {
	index       *Index
	follows     bool   // it reads the queue's returns, and the tails are kept for it
	oldestFirst bool   // it ignores priority
	upTo        uint64 // if not 0, it shows no later message

	feeds   [record.Priorities]*feed
	holding uint // a bit for each feed that has runs

	returned    Heap[struct{}]
	seenReturns uint64
	caughtUpAt  uint64 // 1 more than seenReturns was when it was last counted in Index.caughtUp
	head        *feed  // where the last Head came from; nil for returned
}

// feed is a cursor's place in one lane.
type feed struct {
	runs fifo.List[*run]
	at   int    // the next slot of the first run
	next uint64 // the number from which to read on
}

// NewCursor returns a cursor at the start of the queue.
func (x *Index) NewCursor() *Cursor {
	x.cursors++
	c := &Cursor{index: x, follows: true}
	c.skipReturns()
	return c
}

// NewTrimmer returns a cursor that goes by age alone. It learns of returns only from Offer.
func (x *Index) NewTrimmer() *Cursor { return &Cursor{index: x, oldestFirst: true} }

// Offer tells a trimmer of a message that waits again. It may never be asked for it, so rather than
// keep many it starts over.
func (c *Cursor) Offer(s *Slot) {
	if c.returned.Len() >= record.RunLength {
		c.rewind()
		return
	}
	c.returned.Add(s, struct{}{})
	c.index.keptReturns++
}

// NewBrowser returns a cursor that passes the messages which are released now, once.
func (x *Index) NewBrowser() *Cursor { return &Cursor{index: x, upTo: x.shared.Released} }

// Close lets go of all that the cursor holds.
func (c *Cursor) Close() {
	c.rewind()
	if !c.follows {
		return
	}
	x := c.index
	x.cursors--
	x.caughtUp-- // rewind has counted it
	if x.cursors == 0 {
		x.dropReadAhead()
	}
}

func (c *Cursor) rewind() {
	x := c.index
	for rank, f := range c.feeds {
		for f != nil && f.runs.Len() > 0 {
			c.dropRun(f)
		}
		c.feeds[rank] = nil
	}
	x.keptReturns -= c.returned.Len()
	c.returned.Drain(func(*Slot, struct{}) {})
	if c.follows {
		c.skipReturns()
	}
}

// skipReturns notes that the cursor needs none of the returns that the queue has now. Once no
// cursor does, the queue forgets them.
func (c *Cursor) skipReturns() {
	x := c.index
	end := x.returnsGone + uint64(x.returns.Len())
	c.seenReturns = end
	if c.caughtUpAt == end+1 {
		return
	}
	c.caughtUpAt = end + 1
	x.caughtUp++
	if x.caughtUp == x.cursors {
		x.dropReturns()
	}
}

// NextReturn gives the next message that has returned to the queue since the cursor was made, or nil.
func (c *Cursor) NextReturn() *Slot {
	x := c.index
	if c.seenReturns < x.returnsMissed {
		c.rewind()
	}
	c.seenReturns = max(c.seenReturns, x.returnsGone)
	unseen := x.returns.All()[c.seenReturns-x.returnsGone:]
	if len(unseen) == 0 {
		c.skipReturns()
		return nil
	}
	return unseen[0]
}

// PassReturn moves past the message that NextReturn gave. If it is wanted, Head will give it in its
// old place. Rather than keep too many of those, the cursor starts over.
func (c *Cursor) PassReturn(s *Slot, wanted bool) {
	x := c.index
	c.seenReturns++
	switch {
	case !wanted:
	case x.keptReturns >= MaxReturns && x.buffer == nil:
		c.rewind()
	default:
		c.returned.Add(s, struct{}{})
		x.keptReturns++
	}
}

// KeptReturns returns how many returned messages Head has yet to give.
func (c *Cursor) KeptReturns() int { return c.returned.Len() }

// Head returns the cursor's first message, in any state. It gives nil at the end, or if a read failed.
func (c *Cursor) Head() *Slot {
	first, _ := c.returned.First()
	c.head = nil
	for lanes := c.index.occupied | c.holding; lanes != 0; lanes &= lanes - 1 {
		f := c.fill(bits.TrailingZeros(lanes))
		if f.runs.Len() == 0 {
			continue
		}
		s := &f.runs.All()[0].slots[f.at]
		if first == nil || c.oldestFirst && s.Number < first.Number || !c.oldestFirst && s.Place().Before(first.Place()) {
			first, c.head = s, f
		}
		if !c.oldestFirst {
			break
		}
	}
	return first
}

// Pass moves the cursor past the message that Head just gave.
func (c *Cursor) Pass() {
	f := c.head
	if f == nil {
		c.returned.DropFirst()
		c.index.keptReturns--
		return
	}
	f.at++
	if f.at == len(f.runs.All()[0].slots) {
		c.dropRun(f)
	}
}

func (c *Cursor) dropRun(f *feed) {
	r := f.runs.Pop()
	f.at = 0
	if f.runs.Len() == 0 {
		c.holding &^= 1 << r.key.Rank
	}
	c.index.shared.ReadAhead -= r.Weight()
	r.Drop()
}

// push takes over a hold on the lane's next run.
func (c *Cursor) push(f *feed, r *run) {
	f.runs.Push(r)
	f.next = r.key.First + 1
	c.holding |= 1 << r.key.Rank
	c.index.shared.ReadAhead += r.Weight()
}

// fill returns the feed of a lane, with a run in it unless the lane has no more.
func (c *Cursor) fill(rank int) *feed {
	if c.feeds[rank] == nil {
		c.feeds[rank] = new(feed)
	}
	f, l := c.feeds[rank], c.index.lanes[rank]
	switch {
	case f.runs.Len() > 0:
		return f
	case c.index.buffer != nil:
		if r := c.index.nextBuffered(rank); r != nil {
			c.push(f, r)
		}
		return f
	}
	end := l.newest + 1
	if c.upTo != 0 {
		end = min(end, c.upTo+1)
	}
	f.next = max(f.next, l.head)
	if f.next < min(l.tailFrom, end) && !c.fillFromDisk(f, rank, min(l.tailFrom, end)) {
		return f
	}
	if f.runs.Len() == 0 && f.next < end {
		c.fillFromTail(f, l, end)
	}
	return f
}

func (c *Cursor) fillFromDisk(f *feed, rank int, end uint64) (ok bool) {
	x, l := c.index, c.index.lanes[rank]
	from := record.RunKey{Queue: x.Queue, Rank: uint64(rank), First: f.next}
	runs, ok := x.read(from, record.RunKey{Queue: x.Queue, Rank: from.Rank, First: end})
	if !ok {
		return false
	}
	if len(runs) == 0 {
		f.next = end
		return true
	}
	if from.First == l.head {
		l.head = runs[0].Key.First
	}
	if x.shared.ReadAhead >= x.shared.MaxReadAhead {
		runs = runs[:1]
	}
	for _, saved := range runs {
		c.push(f, x.holdSaved(saved))
	}
	return true
}

func (c *Cursor) fillFromTail(f *feed, l *lane, end uint64) {
	tail := l.tail.All()
	at, _ := slices.BinarySearchFunc(tail, f.next, func(r *run, n uint64) int { return cmp.Compare(r.key.First, n) })
	if at == len(tail) || tail[at].key.First >= end {
		f.next = end
		return
	}
	tail[at].hold()
	c.push(f, tail[at])
}
