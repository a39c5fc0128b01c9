package queue

import "container/heap"

// alarm calls fire at a time. It can be set again, and stopped.
type alarm struct {
	fire  func()
	at    int64
	order uint64 // breaks ties, so that alarms fire in the order set
	place int    // in the heap, from 1; 0 when not set
}

func (a *alarm) isSet() bool { return a.place != 0 }

// after calls f once, when now reaches at.
func (c *core) after(at int64, f func()) { c.alarms.set(&alarm{fire: f}, at) }

type alarms struct {
	heap alarmHeap
	sets uint64
}

func (as *alarms) set(a *alarm, at int64) {
	as.stop(a)
	as.sets++
	a.at, a.order = at, as.sets
	heap.Push(&as.heap, a)
}

// setBy makes sure that a fires no later than at.
func (as *alarms) setBy(a *alarm, at int64) {
	if at != never && (!a.isSet() || at < a.at) {
		as.set(a, at)
	}
}

func (as *alarms) stop(a *alarm) {
	if a.isSet() {
		heap.Remove(&as.heap, a.place-1)
	}
}

func (as *alarms) next() int64 {
	if len(as.heap) == 0 {
		return never
	}
	return as.heap[0].at
}

func (as *alarms) pop() *alarm { return heap.Pop(&as.heap).(*alarm) }

type alarmHeap []*alarm

func (h alarmHeap) Len() int { return len(h) }

func (h alarmHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h alarmHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *alarmHeap) Push(x any) {
	a := x.(*alarm)
	*h = append(*h, a)
	a.place = len(*h)
}

func (h *alarmHeap) Pop() any {
	a := popLast((*[]*alarm)(h))
	a.place = 0
	return a
}

func popLast[T any](list *[]*T) *T {
	n := len(*list) - 1
	last := (*list)[n]
	(*list)[n], *list = nil, (*list)[:n]
	return last
}
