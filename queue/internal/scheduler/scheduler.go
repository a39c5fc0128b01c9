// Package scheduler shares out the time under the engine's one lock.
//
// The lock is held for one step at a time, and a step has a budget of a millisecond. Whatever
// works under the lock charges what it does, at the prices in this package, and asks whether the
// budget is spent. If so it stops, in a state from which it can go on later.
//
// Work that no client is waiting for is a Task: dispatching one queue, or one scan. A task that
// something has just woken is fresh, and runs at the end of the step that woke it. One that has
// run out of budget is long, and takes turns with the other long ones in steps of their own. So a
// bystander's message waits for at most one step of anybody's long work.
//
// For example, ten new selectors scan a queue of a million. The queue's task is long for seconds.
// A send to another queue wakes that one's task, which is fresh, and so runs first.
//
// Obligations of a task:
//   - Do some work before asking Spent, or a small budget could never be used.
//   - Before returning unfinished, call Later, or leave the task with something that will wake it.
//   - Expect to be run when there is nothing to do.
package scheduler

import (
	"time"

	"github.com/stompd/stompd/queue/internal/fifo"
)

// Price is an amount of work, in about nanoseconds.
type Price int64

// The prices.
const (
	Look         Price = 30     // at one message of the index, or one item of a list
	Copy         Price = 20     // of a message, for one queue
	Byte         Price = 1      // parsed or hashed. Copying is a quarter of this
	Record       Price = 100    // one change to one message
	Op           Price = 200    // a client's request, or an alarm
	Delivery     Price = 250    // from the queue to an outbox
	SelectorByte Price = 4      // of a selector's text, for one message
	KeyRead      Price = 2000   // of one key of the ledger
	IndexRead    Price = 10_000 // of a few runs

	// Step is the budget of one step.
	Step Price = 1_000_000
	// Prices are estimates. After this much the real clock is asked, in case they were far too low.
	checkEvery Price = 25_000
)

// Waiter is a task, a consumer or a client that is to try again.
type Waiter interface{ Wake() }

// Scheduler keeps the budget, and the tasks that wait for some of it.
type Scheduler struct {
	Step    Price // the budget of a step
	elapsed func() time.Duration

	used    Price // in this step
	until   Price // where the running turn ends
	checkAt Price
	began   time.Duration // by elapsed, once the step has come to its first check; else 0

	fresh, long fifo.List[*Task]
}

// New returns a scheduler whose steps have a budget. elapsed is a steady clock, or nil to go by
// the prices alone.
func New(step Price, elapsed func() time.Duration) *Scheduler {
	return &Scheduler{Step: step, elapsed: elapsed}
}

// Begin starts a step.
func (s *Scheduler) Begin() {
	s.used, s.until = 0, s.Step
	s.checkAt, s.began = checkEvery, 0
}

// Charge counts work that has been done.
func (s *Scheduler) Charge(p Price) {
	s.used += p
	if s.used >= s.checkAt {
		s.check()
	}
}

func (s *Scheduler) check() {
	switch {
	case s.elapsed == nil:
	case s.began == 0:
		s.began = s.elapsed() - time.Duration(s.used)
	default:
		s.used = max(s.used, Price(s.elapsed()-s.began))
	}
	s.checkAt = s.used + checkEvery
}

// Spent reports that the running step or turn must end.
func (s *Scheduler) Spent() bool { return s.used >= s.until }

// Busy reports whether any task waits to run.
func (s *Scheduler) Busy() bool { return s.fresh.Len()+s.long.Len() > 0 }

// RunFresh runs a step of the fresh tasks.
func (s *Scheduler) RunFresh() { s.run(&s.fresh, func(t *Task) { t.fresh = false }) }

// RunLong runs a step of the long tasks.
func (s *Scheduler) RunLong() { s.run(&s.long, func(t *Task) { t.long = false }) }

func (s *Scheduler) run(tasks *fifo.List[*Task], unlist func(*Task)) {
	s.Begin()
	for tasks.Len() > 0 && s.used < s.Step {
		t := tasks.Pop()
		unlist(t)
		s.until = s.Step
		if tasks.Len() > 0 {
			s.until = min(s.Step, s.used+s.Step/4+1)
		}
		t.run()
		s.Charge(Look)
	}
}

// Task is work that can stop and go on later. It must not be copied after Init.
type Task struct {
	scheduler   *Scheduler
	run         func()
	fresh, long bool // which lists it is in
}

// Init says what a turn of the task does.
func (t *Task) Init(s *Scheduler, run func()) { t.scheduler, t.run = s, run }

// Wake gives the task a turn soon.
func (t *Task) Wake() {
	if !t.fresh {
		t.fresh = true
		t.scheduler.fresh.Push(t)
	}
}

// Later gives the task a turn after all that are waiting for one.
func (t *Task) Later() {
	if !t.long {
		t.long = true
		t.scheduler.long.Push(t)
	}
}

// Waiters is those who wait for one thing.
type Waiters []Waiter

// Add adds w, unless it was the last to be added. To be woken twice does no harm.
func (ws *Waiters) Add(w Waiter) {
	if len(*ws) == 0 || (*ws)[len(*ws)-1] != w {
		*ws = append(*ws, w)
	}
}

// WakeAll wakes them in order, and forgets them.
func (ws *Waiters) WakeAll() {
	for _, w := range *ws {
		w.Wake()
	}
	clear(*ws)
	*ws = (*ws)[:0]
}
