package queue

import (
	"github.com/stompd/stompd/queue/internal/backlog"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

// scan visits the unsettled messages of a queue in the background, a budget at a time. It reads the
// index, and bodies only if its visitor does. One message may be copied to thousands of queues, so a
// scan can stop after any.
type scan struct {
	walk *backlog.Walk
	// visit is given each message, waiting or in flight. To be asked about the same one again later,
	// it leaves the waiter with whatever it waits for.
	visit     func(*slot, scheduler.Waiter) visited
	done      func() // may be nil
	readsOnly bool   // it makes no records, so it need not wait for the disk

	task scheduler.Task
}

// visited is what a scan does after a visit.
type visited uint8

const (
	goOn visited = iota
	waitHere
	endHere
)

func (st *store) startScan(sc *scan) {
	sc.task.Init(st.budget, func() { st.advance(sc) })
	sc.task.Later()
}

// advance is one turn of a scan.
func (st *store) advance(sc *scan) {
	for sc.walk != nil {
		if !sc.readsOnly && st.commits.Full() {
			st.commits.AwaitRoom(&sc.task)
			return
		}
		switch st.visitNext(sc) {
		case waitHere:
			return
		case endHere:
			st.endScan(sc)
			return
		}
		if st.budget.Spent() {
			sc.task.Later()
			return
		}
	}
}

func (st *store) visitNext(sc *scan) visited {
	st.budget.Charge(scheduler.Look)
	s := sc.walk.Head()
	if s == nil {
		return endHere
	}
	result := goOn
	if s.State() != backlog.Settled {
		st.commits.Boundary(0)
		result = sc.visit(s, &sc.task)
	}
	if result == goOn {
		sc.walk.Pass()
	}
	return result
}

func (st *store) endScan(sc *scan) {
	sc.walk.Close()
	sc.walk = nil
	if sc.done != nil && st.err == nil {
		sc.done()
	}
}
