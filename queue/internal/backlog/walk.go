package backlog

import (
	"github.com/stompd/stompd/queue/internal/fifo"
	"github.com/stompd/stompd/queue/internal/record"
)

// Walk goes once through a stretch of a queue's index, delayed messages too, or through a list of
// messages. Unlike a Cursor it never goes back.
type Walk struct {
	index    *Index
	from, to record.RunKey
	runs     fifo.List[*run]
	at       int // the next slot of the first run

	refs  []record.Ref // those that are left, if it has a list
	named *Slot        // the first of them, held
}

// Key returns the key of the run of this queue that would start at a place.
func (x *Index) Key(at Place) record.RunKey {
	return record.RunKey{Queue: x.Queue, Rank: at.Rank, First: at.Number}
}

// End returns a key after every run of the queue.
func (x *Index) End() record.RunKey { return record.RunKey{Queue: x.Queue + 1} }

// Walk returns a walk of the runs that start in [from, to).
func (x *Index) Walk(from, to record.RunKey) *Walk {
	if from.Rank < record.Priorities && x.lanes[from.Rank] != nil {
		from.First = max(from.First, x.lanes[from.Rank].head)
	}
	return &Walk{index: x, from: from, to: to}
}

// WalkRefs returns a walk of those of the named messages that are unsettled when it comes to them.
func (x *Index) WalkRefs(refs []record.Ref) *Walk { return &Walk{index: x, refs: refs} }

// Head returns the walk's next message, in any state. It gives nil at the end, or if a read failed.
func (w *Walk) Head() *Slot {
	for w.named == nil && len(w.refs) > 0 {
		w.named = w.index.Find(w.refs[0])
		w.refs = w.refs[1:]
	}
	if w.named != nil {
		return w.named
	}
	for w.runs.Len() == 0 {
		if !w.fill() {
			return nil
		}
	}
	return &w.runs.All()[0].slots[w.at]
}

// fill reads on, and reports whether there may be more. It reads ahead in one lane only, so what
// arrives in a lane before the walk has left it is not missed.
func (w *Walk) fill() bool {
	if w.from.Compare(w.to) >= 0 {
		return false
	}
	x := w.index
	runs, _ := x.read(w.from, w.to)
	if len(runs) == 0 {
		w.from = w.to
		return false
	}
	for _, saved := range runs {
		released := saved.Key.First <= x.shared.Released
		leavesLane := saved.Key.Rank != w.from.Rank && w.from.Rank < record.Priorities
		if w.runs.Len() > 0 && (!released || leavesLane) {
			break
		}
		w.from = saved.Key
		w.from.First++
		if released {
			w.runs.Push(x.holdSaved(saved))
		}
	}
	return true
}

// Pass moves the walk past the message that Head just gave.
func (w *Walk) Pass() {
	if w.named != nil {
		w.named.Drop()
		w.named = nil
		return
	}
	w.at++
	if w.at == len(w.runs.All()[0].slots) {
		w.at = 0
		w.runs.Pop().Drop()
	}
}

// Close lets go of all that the walk holds.
func (w *Walk) Close() {
	if w.named != nil {
		w.Pass()
	}
	for w.runs.Len() > 0 {
		w.runs.Pop().Drop()
	}
}
