package client

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-stomp/stomp/v3/frame"
)

type kind uint8

const (
	kindSend      kind = iota // one SEND
	kindCommit                // a whole transaction, from BEGIN to COMMIT
	kindSettle                // ACK or NACK
	kindSubscribe             // harmless to repeat
	kindControl               // moot once its connection is gone
)

// request is a run of frames that succeeds or fails as one. Once it is in the outbox, its frames
// belong to the writer, and the rest is guarded by the client's lock until done is closed.
type request struct {
	kind    kind
	frames  []*frame.Frame
	settles []*Delivery // ties the request to the connection that brought these
	ownIDs  bool        // the client made its duplicate ids, so only this request can have used them
	release func()      // gives its room back

	receipt   string
	since     string // the journal's position before the first attempt that may have counted
	inDoubt   bool   // an attempt went unanswered
	suspected bool   // it was next in line when an ERROR came that named no frame
	hangUps   int    // how often it was next in line when the other end hung up with no ERROR

	done      chan struct{}
	err       error
	duplicate bool
}

func newRequest(k kind, frames ...*frame.Frame) *request {
	return &request{kind: k, frames: frames, done: make(chan struct{})}
}

func (r *request) bodyBytes() (n int) {
	for _, f := range r.frames {
		n += len(f.Body)
	}
	return n
}

// partSuffix marks the receipts of all but a request's last frame. They are asked for only so
// that an ERROR names its request.
const partSuffix = "+"

func (r *request) number(n uint64) { r.receipt = strconv.FormatUint(n, 10) }

// attempt is a request as it is written once.
type attempt struct {
	*request
	resentSince string
}

func (a attempt) write(w *frame.Writer) error {
	for i, f := range a.frames {
		// The receipt goes first, so that the broker knows it even if it refuses a later header.
		out := frame.New(f.Command, frame.Receipt, a.receipt)
		if i < len(a.frames)-1 {
			out.Header.Set(frame.Receipt, a.receipt+partSuffix)
		}
		if a.resentSince != "" && f.Command == frame.SEND {
			out.Header.Add(headerResentSince, a.resentSince)
		}
		out.Header.AddHeader(f.Header)
		out.Body = f.Body
		if err := w.Write(out); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *request) finish(err error) {
	r.err = err
	close(r.done)
	if r.release != nil {
		r.release()
	}
}

// failure says what it means for r that it goes no further. A refused resend, for one, proves
// nothing about the attempt before it.
func (r *request) failure(cause error) error {
	switch {
	case r.inDoubt || errors.Is(cause, ErrOutcomeUnknown):
		return unknown(cause)
	case r.kind == kindCommit:
		return fmt.Errorf("%w: %w", ErrRolledBack, cause)
	}
	return cause
}

// refused finishes r with the broker's answer.
func (r *request) refused(e *Error) {
	// A transaction is all or nothing, so one id of our own making proves that it had committed.
	if r.inDoubt && r.ownIDs && (e.Code == codeDuplicateID || e.Code == codePartialDuplicate) {
		r.finish(nil)
		return
	}
	r.finish(r.failure(e))
}
