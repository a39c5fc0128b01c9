package queue

import (
	"math/bits"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// view is a place in a queue, shared by the consumers that have the same filter. It passes each
// message once, so what it does not select blocks nothing and is not looked at again. A message
// that is put back behind it is offered to it anew.
type view struct {
	queue    *queue
	filter   filter
	users    int
	feeds    [record.Priorities]feed
	active   uint // a bit for each feed that has runs or is behind
	returned slotHeap
	selected *slot // known to pass the filter

	oldestFirst bool   // ignore priority
	upTo        uint64 // for a browser, the last message to show
}

// feed is a view's read-ahead in one lane. While it keeps up, new runs are pushed to it; once it
// is behind, it reads them from the ledger.
type feed struct {
	runs   []*run
	at     int // the next slot of runs[0]
	weight int
	behind bool
	cursor uint64 // while behind: the number from which to read on
}

const (
	maxFeedWeight = 8 << 10 // in slots
	maxReturned   = 64 << 10
	fromReturned  = -1
)

func (r *run) weight() int { return len(r.slots) + 2 }

func newView(q *queue, f filter) *view {
	v := &view{queue: q, filter: f}
	v.rewind()
	return v
}

func (v *view) rewind() {
	for rank := range v.feeds {
		if v.queue.lanes[rank].messages > 0 {
			v.feeds[rank].behind = true
			v.active |= 1 << rank
		}
	}
}

func (q *queue) joinView(f filter) *view {
	i := slices.IndexFunc(q.views, func(v *view) bool { return v != q.trimmer && v.filter.same(f) })
	if i < 0 {
		i, q.views = len(q.views), append(q.views, newView(q, f))
	}
	q.views[i].users++
	return q.views[i]
}

func (q *queue) leaveView(v *view) {
	if v.users--; v.users <= 0 {
		v.clear()
		q.views = slices.DeleteFunc(q.views, func(other *view) bool { return other == v })
	}
}

func (v *view) clear() {
	for rank := range v.feeds {
		for _, r := range v.feeds[rank].runs {
			r.drop()
		}
		v.queue.index.feedWeight -= v.feeds[rank].weight
		v.feeds[rank] = feed{}
	}
	v.returned.drain(func(*slot) {})
	v.active, v.selected = 0, nil
}

func (v *view) exhausted() bool { return v.active == 0 && len(v.returned) == 0 }

// keepsUp reports whether a new run may be pushed. If not, the view will read it later.
func (v *view) keepsUp(key record.RunKey, feedLimit int) bool {
	f := &v.feeds[key.Rank]
	if f.weight == 0 {
		feedLimit *= 2 // so that views which are stuck do not slow down those that are not
	}
	if !f.behind && (f.weight >= maxFeedWeight || v.queue.index.feedWeight >= feedLimit) {
		f.behind, f.cursor = true, key.First
		v.active |= 1 << key.Rank
	}
	return !f.behind
}

func (v *view) push(r *run) {
	r.hold()
	f := &v.feeds[r.key.Rank]
	f.runs = append(f.runs, r)
	f.weight += r.weight()
	v.queue.index.feedWeight += r.weight()
	v.active |= 1 << r.key.Rank
}

func (v *view) offer(s *slot) {
	if v.returned.first() == s { // a view passes a delivered message only when it next looks
		return
	}
	limit := maxReturned
	if v.oldestFirst {
		limit = record.RunLength // it may never be asked for them
	}
	if len(v.returned) < limit || v.queue.volatile {
		v.returned.add(s)
		return
	}
	// Rather than hold more in memory, start over.
	v.clear()
	v.rewind()
}

// head returns the view's first message in any state, and where it came from. It gives nil at
// the end, and when the budget has run out.
func (c *core) head(v *view) (first *slot, from int) {
	first, from = v.returned.first(), fromReturned
	for active := v.active; active != 0; active &= active - 1 {
		rank := bits.TrailingZeros(active)
		f := &v.feeds[rank]
		if len(f.runs) == 0 && (c.budget <= 0 || !c.refill(v, rank)) {
			return nil, 0
		}
		if len(f.runs) == 0 {
			continue
		}
		s := &f.runs[0].slots[f.at]
		if first == nil || v.oldestFirst && s.Number < first.Number || !v.oldestFirst && s.before(first) {
			first, from = s, rank
		}
		if !v.oldestFirst {
			break
		}
	}
	return first, from
}

// pass moves the view past its head.
func (v *view) pass(from int) {
	if from == fromReturned {
		v.returned.dropFirst()
		return
	}
	f := &v.feeds[from]
	r := f.runs[0]
	if f.at++; f.at < len(r.slots) {
		return
	}
	f.runs[0], f.at, f.weight = nil, 0, f.weight-r.weight()
	v.queue.index.feedWeight -= r.weight()
	if len(f.runs) > 1 {
		f.runs = f.runs[1:]
	} else if f.runs = f.runs[:0]; !f.behind {
		v.active &^= 1 << from
	}
	r.drop()
}

// refill reads on in a feed that is behind, and reports whether the read worked.
func (c *core) refill(v *view, rank int) bool {
	q, f, lane := v.queue, &v.feeds[rank], &v.queue.lanes[rank]
	if q.volatile {
		c.refillVolatile(v, rank)
		return true
	}
	last := c.released
	if v.upTo != 0 {
		last = v.upTo
	}
	from := record.RunKey{Queue: q.declared.ID, Rank: uint64(rank), First: max(f.cursor, lane.head)}
	to := record.RunKey{Queue: from.Queue, Rank: from.Rank, First: max(last+1, from.First)}
	runs, ok := c.readRuns(from, to)
	if !ok {
		return false
	}
	if len(runs) == 0 {
		f.behind = false
		v.active &^= 1 << rank
		return true
	}
	if from.First == lane.head {
		lane.head = runs[0].Key.First
	}
	if c.index.feedWeight >= c.feedLimit() {
		runs = runs[:1]
	}
	for _, saved := range runs {
		r := q.adopt(saved)
		v.push(r)
		r.drop()
	}
	f.cursor = runs[len(runs)-1].Key.First + 1
	return true
}

func (c *core) refillVolatile(v *view, rank int) {
	r := c.nextBuffered(v.queue, rank)
	v.feeds[rank].behind = len(v.queue.subscriber.stretches[rank]) > 0
	v.push(r)
}

// peek returns the first message that the view may deliver now, and deals with those before it.
// It gives nil if there is none, and when the budget has run out.
func (c *core) peek(v *view) *slot {
	for c.budget > 0 {
		c.budget--
		s, from := c.head(v)
		if s == nil {
			break
		}
		if s.state == slotReady && c.deliverable(s) && c.selects(v, s) {
			return s
		}
		v.pass(from)
		if s.state == slotAside && v.queue.aside >= maxAside {
			break
		}
	}
	return nil
}

// deliverable reports whether a ready message may go out now. If not, it takes it out of the way.
func (c *core) deliverable(s *slot) bool {
	switch {
	case s.expired(c.wall()):
		c.expire(s)
	case c.superseded(s):
		c.discard(s)
	case s.NotBefore > c.now:
		c.awaitRedelivery(s)
	default:
		return true
	}
	return false
}

func (c *core) selects(v *view, s *slot) bool {
	if v.filter.all() || v.selected == s {
		return true
	}
	var m record.Message
	c.budget -= 4
	if !c.read(s, &m) || !c.passes(&v.filter, &m, s.Expires) {
		return false
	}
	v.selected = s
	return true
}
