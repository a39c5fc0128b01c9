package queue

import (
	"cmp"
	"container/heap"

	"github.com/stompd/stompd/queue/internal/backlog"
	"github.com/stompd/stompd/queue/internal/fifo"
)

// turns decides which of a queue's consumers looks for a message next. What a message costs does
// not grow with the number of consumers that have nothing to do, only with the number of filters.
//
// A consumer is in one of three places:
//
//	ready    it may find something. Each round gives a turn to all of these, longest unserved first
//	idle     in its view's line: it could take a message, but is not the one that looks for the view
//	nowhere  its window or outbox is full, or it waits for the disk. Whatever ends that wakes it
//
// The idle consumers of a view take over from each other: one that has got a message, or cannot take
// one, calls on the next. One that finds the view exhausted calls on nobody, and the view sleeps
// until the queue is stirred.
//
// A view with a filter may have far to look. After looksPerTurn in vain it joins scanning. All those
// together get one turn after every looksPerTurn of the others, so a scan takes only its own time.
//
// Invariant: a view with idle consumers is asleep or scanning, or one of its consumers is ready or
// waits for the disk.
type turns struct {
	ready    line
	round    uint64
	asleep   []*view
	scanning fifo.List[*view]

	stirred   bool // there may be something for the views that are asleep
	rousing   bool // those are being woken, and no turn is given until all are
	sinceStir int  // turns
	sinceScan int
}

// view is a place in a queue, shared by the consumers that have the same filter.
type view struct {
	cursor   *backlog.Cursor
	filter   filter
	selected *slot // known to pass the filter
	users    int
	looks    int // since it last gave a message, or was exhausted

	idle     line
	asleepAt int // its place in turns.asleep, from 1; 0 if it is not there
	scanning bool
}

// turn is a consumer's place in a line.
type turn struct {
	in     *line
	place  int
	round  uint64
	served uint64 // the dispatcher's count of deliveries at its last one
}

const looksPerTurn = 64

// enlist makes a consumer ready for the next round.
func (t *turns) enlist(k *consumer) { t.ready.add(k, t.round+1) }

// callNext makes a view's first idle consumer ready in this round, unless the view is taken care of.
func (t *turns) callNext(v *view) {
	if len(v.idle) > 0 && v.asleepAt == 0 && !v.scanning {
		t.ready.add(v.idle.takeFirst(), t.round)
	}
}

// sleep follows a turn that found nothing.
func (t *turns) sleep(k *consumer) {
	v := k.view
	v.addIdle(k)
	if v.asleepAt == 0 {
		t.asleep = append(t.asleep, v)
		v.asleepAt = len(t.asleep)
	}
	if v.idle[0].draining { // it must see for itself that there is nothing
		t.enlist(v.idle.takeFirst())
	}
}

// addIdle puts a consumer in the view's line. Those that drain come first.
func (v *view) addIdle(k *consumer) {
	if k.draining {
		v.idle.add(k, 0)
	} else {
		v.idle.add(k, 1)
	}
}

// scan follows a turn that has further to look.
func (t *turns) scan(k *consumer) {
	v := k.view
	v.addIdle(k)
	if !v.scanning {
		v.scanning = true
		t.scanning.Push(v)
	}
}

// endSleep takes a view out of asleep, if it is there.
func (t *turns) endSleep(v *view) {
	if v.asleepAt == 0 {
		return
	}
	end := len(t.asleep) - 1
	last := t.asleep[end]
	last.asleepAt = v.asleepAt
	t.asleep[v.asleepAt-1] = last
	t.asleep[end] = nil
	t.asleep = t.asleep[:end]
	v.asleepAt = 0
}

// rouseOne wakes one of the sleeping views if it is time for that, and reports whether it did. While
// others are busy, waking them all is put off until it costs no more than the turns given meanwhile.
func (t *turns) rouseOne() bool {
	if t.stirred && (len(t.ready) == 0 || t.sinceStir >= len(t.asleep)) {
		t.stirred = false
		t.rousing = true
		t.sinceStir = 0
	}
	if !t.rousing || len(t.asleep) == 0 {
		t.rousing = false
		return false
	}
	v := t.asleep[len(t.asleep)-1]
	t.endSleep(v)
	if len(v.idle) > 0 {
		t.enlist(v.idle.takeFirst())
	}
	return true
}

// next returns the consumer whose turn it is, or nil.
func (t *turns) next() *consumer {
	t.sinceStir++
	t.sinceScan++
	for t.scanning.Len() > 0 && (len(t.ready) == 0 || t.sinceScan > looksPerTurn) {
		v := t.scanning.Pop()
		v.scanning = false
		if len(v.idle) > 0 {
			t.sinceScan = 0
			return v.idle.takeFirst()
		}
	}
	if len(t.ready) == 0 {
		return nil
	}
	t.round = t.ready[0].turn.round
	return t.ready.takeFirst()
}

// line is a heap of consumers in the order of their turns.
type line []*consumer

func compareTurns(a, b *consumer) int {
	if a.turn.served != b.turn.served {
		return cmp.Compare(a.turn.served, b.turn.served)
	}
	return cmp.Compare(a.number, b.number)
}

func (l *line) add(k *consumer, round uint64) {
	k.turn.in = l
	k.turn.round = round
	heap.Push(l, k)
}

func (l *line) takeFirst() *consumer { return heap.Pop(l).(*consumer) }

func (k *consumer) leaveLine() {
	if k.turn.in != nil {
		heap.Remove(k.turn.in, k.turn.place)
	}
}

func (l line) Len() int { return len(l) }

func (l line) Less(i, j int) bool {
	if l[i].turn.round != l[j].turn.round {
		return l[i].turn.round < l[j].turn.round
	}
	return compareTurns(l[i], l[j]) < 0
}

func (l line) Swap(i, j int) {
	l[i], l[j] = l[j], l[i]
	l[i].turn.place = i
	l[j].turn.place = j
}

func (l *line) Push(x any) {
	k := x.(*consumer)
	k.turn.place = len(*l)
	*l = append(*l, k)
}

func (l *line) Pop() any {
	end := len(*l) - 1
	k := (*l)[end]
	(*l)[end] = nil
	*l = (*l)[:end]
	k.turn.in = nil
	return k
}
