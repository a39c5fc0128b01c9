package queue

import "github.com/stompd/stompd/queue/internal/scheduler"

// trim drops the oldest messages of a queue that is over a limit, if when-full says so. It reports
// false if it stopped for the budget or the disk.
func (st *store) trim(q *queue) (finished bool) {
	for q.trims() && !q.declared.Deleted && q.exceeds(q.waiting()) {
		if q.trimmer == nil {
			q.trimmer = q.index.NewTrimmer()
		}
		st.budget.Charge(scheduler.Look)
		s := q.trimmer.Head()
		if s == nil { // the rest is delayed
			break
		}
		if s.Waiting() {
			st.commits.Boundary(0)
			st.discard(q, s)
		}
		q.trimmer.Pass()
		if st.budget.Spent() || st.commits.Jammed() {
			return false
		}
	}
	if q.index.Stored.Messages == 0 || !q.trims() {
		st.closeTrimmer(q) // it would keep runs that are long settled
	}
	return true
}

func (st *store) closeTrimmer(q *queue) {
	if q.trimmer != nil {
		q.trimmer.Close()
		q.trimmer = nil
	}
}
