package queue

import (
	"container/heap"

	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// run is a ledger.Run in memory, with what the ledger does not know: which messages are taken.
//
// A queue has at most one copy of each run. Whatever keeps a pointer to a run or its slots holds
// it, and so does each record about it until that is applied. When the last holder drops it, the
// ledger says all there is to say, and the copy goes.
type run struct {
	queue   *queue
	key     record.RunKey
	entry   uint64
	inline  *claim // the one message of a volatile run
	slots   []slot
	holders int
	ticket  uint64 // of the last record about it
}

// slot is a message in a queue.
type slot struct {
	ledger.Slot
	run   *run
	group *group // while it is out, or set aside for its group's consumer
	index uint16
	state slotState
}

type slotState uint8

const (
	slotReady slotState = iota
	slotAside           // waits for a time or for its group
	slotOut             // with a consumer
	slotSettled
)

// adopt returns the copy of a run, held.
func (q *queue) adopt(saved *ledger.Run) *run {
	return q.holdRun(saved.Key, saved.Entry, len(saved.Slots), func(i int) *ledger.Slot { return &saved.Slots[i] })
}

func (q *queue) adoptFresh(fresh ledger.FreshRun) *run {
	entry, _ := fresh.Entry()
	return q.holdRun(fresh.Key, entry, fresh.Len(), fresh.Slot)
}

func (q *queue) holdRun(key record.RunKey, entry uint64, length int, saved func(int) *ledger.Slot) *run {
	r := q.runs[key]
	if r == nil {
		r = &run{queue: q, key: key, entry: entry, slots: make([]slot, length)}
		for i := range r.slots {
			r.slots[i] = slot{Slot: *saved(i), run: r, index: uint16(i)}
			if r.slots[i].Settled {
				r.slots[i].state = slotSettled
			}
		}
		if q.runs == nil {
			q.runs = map[record.RunKey]*run{}
		}
		q.runs[r.key] = r
		q.index.weight += r.weight()
	}
	r.hold()
	return r
}

func (r *run) hold() { r.holders++ }

func (r *run) drop() {
	r.holders--
	if r.holders == 0 {
		r.queue.index.weight -= r.weight()
		delete(r.queue.runs, r.key)
	}
}

func (s *slot) ref() record.Ref { return record.Ref{RunKey: s.run.key, Slot: int(s.index)} }

// waiting reports whether the message is in its queue, rather than with a consumer or gone.
func (s *slot) waiting() bool { return s.state <= slotAside }

// before is the order in which messages leave a queue.
func (s *slot) before(other *slot) bool {
	a, b := s.run.key.Rank, other.run.key.Rank
	return a < b || a == b && s.Number < other.Number
}

func (s *slot) become(state slotState) {
	q := s.run.queue
	switch s.state {
	case slotAside:
		q.aside--
	case slotOut:
		q.out.remove(s.Size)
	}
	switch s.state = state; state {
	case slotAside:
		q.aside++
	case slotOut:
		q.out.add(s.Size)
	}
}

// settle removes a message from its queue for good.
func (c *core) settle(s *slot) {
	r, q := s.run, s.run.queue
	if len(q.waiters) > 0 || q.fullAlarm.isSet() || q.aside >= maxAside {
		c.markDirty(q)
	}
	s.become(slotSettled)
	q.stored.remove(s.Size)
	if q.volatile {
		c.letGo(q, r.inline)
		if !q.declared.Doomed {
			size := int64(s.Size) + noticeBytes
			c.bufferedBytes -= size
			c.drainedBytes += size
			q.subscriber.drainedBytes += size
			q.subscriber.drainedAt = c.now
		}
		return
	}
	if r.key.Rank < record.Priorities {
		q.lanes[r.key.Rank].messages--
	}
	before := c.out.Size()
	c.out.Settle(s.ref())
	c.open.settleBytes += c.out.Size() - before
	c.touch(r)
	if q.declared.Doomed && q.empty() {
		c.removeQueue(q)
	}
}

func (c *core) recordCounts(s *slot, counts record.Counts) {
	if !s.run.queue.volatile {
		c.out.Count(s.ref(), counts)
		c.touch(s.run)
	}
}

// putBack returns a message to its old place.
func (c *core) putBack(s *slot) {
	q := s.run.queue
	if q.declared.Doomed {
		c.settle(s)
		return
	}
	s.become(slotReady)
	for _, v := range q.views {
		v.offer(s)
	}
	if s.Expires != 0 {
		c.watchExpiry(q, s.Expires)
	}
	c.markDirty(q)
}

// slotHeap holds messages, and yields them in the order of their queue.
type slotHeap []*slot

func (h *slotHeap) add(s *slot) {
	s.run.hold()
	heap.Push(h, s)
}

func (h *slotHeap) dropFirst() { heap.Pop(h).(*slot).run.drop() }

func (h slotHeap) first() *slot {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

// drain empties the heap, calling visit while each message is still held.
func (h *slotHeap) drain(visit func(*slot)) {
	all := *h
	*h = nil
	for _, s := range all {
		visit(s)
		s.run.drop()
	}
}

func (h slotHeap) Len() int           { return len(h) }
func (h slotHeap) Less(i, j int) bool { return h[i].before(h[j]) }
func (h slotHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *slotHeap) Push(x any)        { *h = append(*h, x.(*slot)) }
func (h *slotHeap) Pop() any          { return popLast((*[]*slot)(h)) }
