package transfer

import (
	"sync"
	"time"
)

// rest lets a reader with nothing else to watch wait on its socket for as long as that is quiet, so that
// an idle bridge does no work. Whoever has something else for that reader must then rouse it.
type rest struct {
	allowed bool // the reader's

	mu      sync.Mutex
	resting bool // a read waits with a late deadline, or none
	roused  bool // the reader may have missed something, so its next wait is short
}

// mayRest is for the reader. It says whether the reads that follow may wait for longer than pollInterval.
func (e *end) mayRest(allowed bool) { e.rest.allowed = allowed }

// rouse has the running read, or else the next, return within pollInterval. Any goroutine may call it.
func (e *end) rouse() {
	r := &e.rest
	r.mu.Lock()
	defer r.mu.Unlock()
	r.roused = true
	if r.resting {
		r.resting = false
		_ = e.socket.SetReadDeadline(time.Now().Add(pollInterval)) // as in write
	}
}

// beginWait sets the deadline of a read. A rest ends when the broker would have been silent for too long.
func (e *end) beginWait() {
	r := &e.rest
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resting = r.allowed && !r.roused
	r.roused = false
	deadline := time.Now().Add(pollInterval)
	silentAt := e.heard.Add(e.maxSilence)
	switch {
	case r.resting && e.maxSilence == 0:
		deadline = time.Time{}
	case r.resting && silentAt.After(deadline):
		deadline = silentAt
	}
	_ = e.socket.SetReadDeadline(deadline) // as in write
}

// endWait keeps a late rouse from moving the deadline of whatever uses the socket next.
func (e *end) endWait() {
	e.rest.mu.Lock()
	defer e.rest.mu.Unlock()
	e.rest.resting = false
}
