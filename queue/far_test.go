package queue

import (
	"strings"
	"testing"
)

// A client that sends a little into each commit can keep a long link full for as long as it likes.
func TestADelayEndsWhileSmallCommitsFillALongLink(t *testing.T) {
	const commitsInFlight = 100
	r := newLargeRig(t)
	later := Address{Queue, "later"}
	delayed := sendOp(later, "due")
	delayed.Message.DeliverAt = r.c.clock.Now + 1000
	r.expect("ok", delayed)

	producer := r.connect("")
	body := strings.Repeat("x", 64<<10)
	var inFlight [][][]byte
	for i := range 4 * commitsInFlight {
		if i == commitsInFlight {
			r.c.clock.Now += 1000
		}
		if waiting := r.do(producer, sendOp(orders, body)); len(waiting) > 0 {
			t.Fatalf("the producer has to wait at commit %d", i)
		}
		r.work()
		inFlight = append(inFlight, r.c.commits.Take())
		if len(inFlight) > commitsInFlight {
			r.live.must(r.Append(inFlight[0]))
			r.live.ledger.Tell(len(inFlight[0]), r.c.release)
			r.step()
			inFlight = inFlight[1:]
		}
	}
	if r.c.catalog.byAddress[later].index.Delayed() != 0 {
		t.Error("three round trips after it fell due, the message is still delayed")
	}
}
