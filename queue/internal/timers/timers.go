// Package timers keeps the engine's two clocks and the alarms that go by them. It reads no real
// clock: its owner sets the time, so a test can too.
//
// The steady clock starts an epoch equal to the wall clock, and then never jumps. Timeouts and
// back-offs go by it, so that setting the machine's clock neither fires nor stalls them. The wall
// clock is for the times that clients give and get: expiry, delay and timestamp. All are in ms.
//
// Invariants:
//   - An alarm fires only in FireNext, never while it is being set, so Fire may change anything.
//   - Alarms that are due at the same time fire in the order in which they were set.
//   - An alarm is in at most one heap, and knows its place there, so stopping it needs no search.
package timers

import (
	"container/heap"
	"math"
)

// Never is the time of what is not going to happen.
const Never = math.MaxInt64

// Clock is the time, and the alarms that wait for it.
type Clock struct {
	Now  int64 // by the steady clock
	Skew int64 // how far the wall clock is ahead of Now

	steady, wall alarmHeap
	sets         uint64
}

// Alarm calls Fire at a time. It can be set again, and stopped. It must not be copied while set.
type Alarm struct {
	Fire  func()
	at    int64
	order uint64
	in    *alarmHeap // nil when not set
	place int
}

// Wall returns the time by the wall clock.
func (c *Clock) Wall() int64 { return c.Now + c.Skew }

// Earliest is the time by which duplicate ids age, so that a jump forward forgets none.
func (c *Clock) Earliest() int64 { return min(c.Now, c.Wall()) }

// Set has a fire when the steady clock reaches at.
func (c *Clock) Set(a *Alarm, at int64) { c.set(&c.steady, a, at) }

// SetBy makes sure that a fires no later than at, by the steady clock.
func (c *Clock) SetBy(a *Alarm, at int64) { c.setBy(&c.steady, a, at) }

// SetByWall makes sure that a fires no later than at, by the wall clock.
func (c *Clock) SetByWall(a *Alarm, at int64) { c.setBy(&c.wall, a, at) }

// After calls f once, when the steady clock reaches at.
func (c *Clock) After(at int64, f func()) { c.Set(&Alarm{Fire: f}, at) }

func (c *Clock) setBy(h *alarmHeap, a *Alarm, at int64) {
	if at != Never && (!a.IsSet() || at < a.at) {
		c.set(h, a, at)
	}
}

func (c *Clock) set(h *alarmHeap, a *Alarm, at int64) {
	a.Stop()
	c.sets++
	a.at, a.order, a.in = at, c.sets, h
	heap.Push(h, a)
}

// Next returns when an alarm is due, by the steady clock.
func (c *Clock) Next() int64 {
	wall := c.wall.next()
	if wall == Never || c.Skew < 0 && wall > Never+c.Skew {
		return c.steady.next()
	}
	return min(c.steady.next(), wall-c.Skew)
}

// FireNext fires the first alarm. One must be set.
func (c *Clock) FireNext() {
	from := c.wall
	if c.steady.next() == c.Next() {
		from = c.steady
	}
	first := from[0]
	first.Stop()
	first.Fire()
}

// IsSet reports whether the alarm has yet to fire.
func (a *Alarm) IsSet() bool { return a.in != nil }

// Stop keeps the alarm from firing.
func (a *Alarm) Stop() {
	if a.IsSet() {
		heap.Remove(a.in, a.place)
		a.in = nil
	}
}

type alarmHeap []*Alarm

func (h alarmHeap) next() int64 {
	if len(h) == 0 {
		return Never
	}
	return h[0].at
}

func (h alarmHeap) Len() int { return len(h) }

func (h alarmHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h alarmHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *alarmHeap) Push(x any) {
	a := x.(*Alarm)
	a.place = len(*h)
	*h = append(*h, a)
}

func (h *alarmHeap) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return a
}
