package queue

import (
	"cmp"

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
	*l = append(*l, k)
	l.settle(k, len(*l)-1)
}

func (l *line) takeFirst() *consumer {
	first := (*l)[0]
	first.leaveLine()
	return first
}

func (k *consumer) leaveLine() {
	l := k.turn.in
	if l == nil {
		return
	}
	k.turn.in = nil
	end := len(*l) - 1
	last := (*l)[end]
	(*l)[end] = nil
	*l = (*l)[:end]
	if last != k {
		l.settle(last, k.turn.place)
	}
}

func (k *consumer) goesBefore(other *consumer) bool {
	if k.turn.round != other.turn.round {
		return k.turn.round < other.turn.round
	}
	return compareTurns(k, other) < 0
}

// settle puts k at a free place, or as far above or below it as the order demands. Every delivery
// comes here twice, which is why this is not container/heap.
func (l line) settle(k *consumer, place int) {
	for place > 0 && k.goesBefore(l[(place-1)/2]) {
		l.put(l[(place-1)/2], place)
		place = (place - 1) / 2
	}
	for child := 2*place + 1; child < len(l); child = 2*place + 1 {
		if child+1 < len(l) && l[child+1].goesBefore(l[child]) {
			child++
		}
		if !l[child].goesBefore(k) {
			break
		}
		l.put(l[child], place)
		place = child
	}
	l.put(k, place)
}

func (l line) put(k *consumer, place int) {
	l[place] = k
	k.turn.place = place
}
