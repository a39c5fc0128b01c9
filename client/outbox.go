package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// outbox holds the unanswered requests in order, and decides their fate. It does no I/O.
//
// It leans on the broker's promise about an ERROR that names a frame: the receipts of earlier
// frames came first, and no later frame was processed. After any other end of a connection,
// every request that was written is in doubt.
type outbox struct {
	requests []*request
	written  int    // how many of them went to the present connection
	position string // the journal's, as last told; empty if the broker does not tell
	count    uint64
}

func (o *outbox) push(r *request) {
	o.count++
	r.number(o.count)
	o.requests = append(o.requests, r)
}

// pushFront puts r ahead of all that is not yet written.
func (o *outbox) pushFront(r *request) {
	o.count++
	r.number(o.count)
	o.requests = slices.Insert(o.requests, o.written, r)
}

func (o *outbox) last() *request {
	if len(o.requests) == 0 {
		return nil
	}
	return o.requests[len(o.requests)-1]
}

// A request may itself be what ends each connection, as when a proxy or a broker chokes on it. To
// be sure which one it is, a request that has met a few hang-ups is written alone.
const (
	hangUpsUntilAlone  = 3
	hangUpsUntilFailed = 8
)

func (r *request) goesAlone() bool { return r.hangUps >= hangUpsUntilAlone }

// holdsBack reports whether there are requests still to be written.
func (o *outbox) holdsBack() bool { return o.written < len(o.requests) }

// take appends to batch all that may be written now, and counts it as written.
func (o *outbox) take(batch []attempt) []attempt {
	for _, r := range o.requests[o.written:] {
		if o.written > 0 && (r.goesAlone() || o.requests[0].goesAlone()) {
			break
		}
		o.written++
		if r.inDoubt {
			batch = append(batch, attempt{r, r.since})
		} else {
			r.since = o.position
			batch = append(batch, attempt{request: r})
		}
	}
	return batch
}

func (o *outbox) find(receipt string) int {
	return slices.IndexFunc(o.requests[:o.written], func(r *request) bool { return r.receipt == receipt })
}

func (o *outbox) remove(i int) *request {
	r := o.requests[i]
	if i < o.written {
		o.written--
	}
	if i == 0 { // the usual case, with nothing to move
		o.requests[0] = nil
		o.requests = o.requests[1:]
	} else {
		o.requests = slices.Delete(o.requests, i, i+1)
	}
	return r
}

// confirm finishes the request that a RECEIPT completes, if any, and returns it.
func (o *outbox) confirm(receipt string, duplicate bool) *request {
	if strings.HasSuffix(receipt, partSuffix) {
		return nil
	}
	i := o.find(receipt)
	if i < 0 {
		return nil
	}
	r := o.remove(i)
	r.duplicate = duplicate && !r.ownIDs
	r.finish(nil)
	return r
}

// withdraw fails r, and reports so, if no broker can have it.
func (o *outbox) withdraw(r *request, cause error) bool {
	i := slices.Index(o.requests, r)
	if i < o.written || r.inDoubt {
		return false
	}
	o.remove(i).finish(r.failure(cause))
	return true
}

// connectionLost finishes what cannot go to another connection, and readies the rest for one.
func (o *outbox) connectionLost(cause error) {
	refusal, _ := errors.AsType[*Error](cause)
	culprit := -1
	if refusal != nil {
		culprit = o.find(strings.TrimSuffix(refusal.receipt, partSuffix))
	}
	if culprit >= 0 {
		o.doubt(o.requests[:culprit])
		o.refuse(o.remove(culprit), refusal)
	} else {
		o.doubt(o.requests[:o.written])
		switch {
		case o.written == 0:
		case refusal != nil:
			o.suspectFirst(refusal)
		case !errors.Is(cause, errSilent): // a stalled broker is no fault of the request
			o.countHangUp(cause)
		}
	}
	o.written = 0
	o.requests = slices.DeleteFunc(o.requests, func(r *request) bool {
		switch {
		case r.finished():
		case len(r.settles) > 0:
			r.finish(r.failure(ErrStaleAck))
		case r.kind == kindControl:
			r.finish(nil)
		}
		return r.finished()
	})
}

func (o *outbox) doubt(unanswered []*request) {
	for _, r := range unanswered {
		r.inDoubt = r.kind != kindSubscribe
	}
}

func (o *outbox) refuse(culprit *request, e *Error) {
	culprit.refused(e)
	if e.Code != codeOutcomeUnknown || culprit.kind != kindSend {
		return
	}
	// The resends behind it face the same cache, and asking would cost a connection each.
	for _, r := range o.requests {
		if r.kind == kindSend && r.inDoubt && r.destination() == culprit.destination() {
			r.finish(e)
		}
	}
}

// suspectFirst keeps a request from being sent for ever if the broker refuses it without naming it.
func (o *outbox) suspectFirst(e *Error) {
	if first := o.requests[0]; first.suspected {
		first.finish(first.failure(e))
	} else {
		first.suspected = true
	}
}

// countHangUp keeps a request from being sent for ever if each connection ends at it with no ERROR.
func (o *outbox) countHangUp(cause error) {
	first := o.requests[0]
	first.hangUps++
	if first.hangUps == hangUpsUntilFailed {
		first.finish(first.failure(fmt.Errorf("%d connections in a row ended at this request: %w", first.hangUps, cause)))
	}
}

func (o *outbox) failAll(cause error) {
	for _, r := range o.requests {
		r.finish(r.failure(cause))
	}
	o.requests = nil
	o.written = 0
}
