package history

import (
	"fmt"
	"slices"
	"time"
)

// Watch follows a history as it grows, and finds messages that wait although their queue has consumers.
// Check cannot see those, since the restart before the drain sets them free.
type Watch struct {
	history *History
	seen    int // of its ops
	settled map[*Queue]keySet
	waiting []*Op // that have sent something which may not be settled yet
}

// Watch returns a watch on the history, which must not change during a call of Starved.
func (h *History) Watch() *Watch { return &Watch{history: h, settled: map[*Queue]keySet{}} }

// Starved names a message that was confirmed before a time, and that no consumer has acked.
func (w *Watch) Starved(before time.Duration) error {
	w.catchUp()
	for _, op := range w.waiting {
		if op.Outcome == Confirmed && op.Ended < before {
			return fmt.Errorf("starved or lost: no consumer has acked %v, from the %v", op.Sends[w.firstWaiting(op)], op)
		}
	}
	return nil
}

func (w *Watch) catchUp() {
	fresh := w.history.Ops[w.seen:]
	w.seen += len(fresh)
	for _, op := range fresh {
		for _, d := range op.Settles {
			q := d.Conn.Queue
			if w.settled[q] == nil {
				w.settled[q] = keySet{}
			}
			w.settled[q].add(d.Key)
		}
	}
	w.waiting = append(w.waiting, fresh...)
	w.waiting = slices.DeleteFunc(w.waiting, func(op *Op) bool { return op.Outcome == Aborted || w.firstWaiting(op) < 0 })
}

// firstWaiting returns the index of a send that should come to an ack and has not, or -1.
func (w *Watch) firstWaiting(op *Op) int {
	return slices.IndexFunc(op.Sends, func(sent Copy) bool {
		q := sent.Queue
		if q.Unread.Has(sent.Key) || w.settled[q].has(sent.Key) {
			return false
		}
		mayNotBeDue := q.Delay > 0 && op.Outcome == Confirmed && w.history.skewed(Span{op.Began, op.Ended})
		return !mayNotBeDue
	})
}
