package session

import (
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/queue"
)

const (
	stallCheck = 500 * time.Millisecond
	// A client that has been hung up gets this long to read what is left, and so to learn why,
	// unless other consumers need the memory.
	stallLimit = 30 * time.Second
)

// writer tells a client the engine's events.
type writer struct {
	output
	offer  offer
	client *queue.Client

	beatEvery, pingEvery time.Duration // 0 for never
	wrote, pinged        time.Time
	ended                atomic.Bool
}

func newWriter(s *session, o offer) *writer {
	w := &writer{output: newOutput(s), offer: o, client: s.client.Load(), pinged: time.Now()}
	w.version, w.wantPosition = o.version, o.wantPosition
	w.beatEvery = time.Duration(float64(o.expects) * beatAfterInterval)
	if s.socket != nil {
		// A browser slows a hidden tab's timers, and so its heart-beats, but still answers pings.
		w.pingEvery = time.Duration(float64(s.link.silence) / deadAfterIntervals)
	}
	w.client.OnClose(func() { w.watchForStall(time.Now()) })
	return w
}

// run writes until the client is closed, and returns how long the connection should linger.
func (w *writer) run(readEnded <-chan struct{}) time.Duration {
	defer w.client.Release()
	defer w.ended.Store(true)
	w.borrow()
	w.connected(w.offer)
	w.flush()
	w.wrote = time.Now()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for w.err == nil {
		closed, took := w.writeEvents()
		if closed != nil {
			return w.finish(closed)
		}
		if wait := w.keepAlive(took); !took && w.err == nil {
			w.sleep(timer, wait)
		}
	}
	w.giveBack()
	// What the client sent before it went away may still be unread, and is still wanted.
	timer.Reset(lingerOtherwise)
	select {
	case <-readEnded:
	case <-timer.C:
		w.session.hangUpIfBlameless() // else Release counts a failure
	}
	return 0
}

// writeEvents writes one batch, and returns the event that closes the client if that came too.
func (w *writer) writeEvents() (closed *queue.Event, took bool) {
	events := w.client.Take(w.events[:0])
	if len(events) == 0 {
		return nil, false
	}
	for i := range events {
		switch e := &events[i]; e.Kind {
		case queue.EventReceipt:
			w.receipt(e)
		case queue.EventDelivery:
			w.message(e.Subscription, &e.Delivery)
		case queue.EventBrowseEnd:
			w.browseEnd(e.Subscription)
		case queue.EventClosed:
			closed = new(*e)
		}
	}
	w.flush()
	clear(events)
	w.events = events
	return closed, true
}

func (w *writer) finish(closed *queue.Event) (linger time.Duration) {
	if w.err == nil {
		w.client.Take(nil) // says that the last batch was written
	}
	linger = w.farewell(closed)
	w.session.link.closeWrite()
	w.giveBack()
	return linger
}

// sleep waits for the engine, or for wait if that is not 0, without holding a buffer.
func (w *writer) sleep(timer *time.Timer, wait time.Duration) {
	w.giveBack()
	if wait == 0 {
		<-w.client.Wake()
	} else {
		timer.Reset(wait)
		select {
		case <-w.client.Wake():
		case <-timer.C:
		}
	}
	w.borrow()
}

// keepAlive sends a heart-beat or a ping if one is due, and returns the time until the next, or 0.
func (w *writer) keepAlive(justWrote bool) (wait time.Duration) {
	if w.beatEvery == 0 && w.pingEvery == 0 {
		return 0
	}
	now := time.Now()
	if justWrote {
		w.wrote = now
	}
	every := func(interval time.Duration, last *time.Time, send func()) {
		if interval == 0 {
			return
		}
		if now.Sub(*last) >= interval {
			send()
			*last = now
		}
		if left := interval - now.Sub(*last); wait == 0 || left < wait {
			wait = left
		}
	}
	every(w.beatEvery, &w.wrote, w.beat)
	every(w.pingEvery, &w.pinged, w.ping)
	return wait
}

// watchForStall runs once the engine has closed the client. A write to a peer that does not read
// may block for ever, and the writer cannot take its last event meanwhile.
func (w *writer) watchForStall(closedAt time.Time) {
	time.AfterFunc(stallCheck, func() {
		if w.ended.Load() {
			return
		}
		s := w.session
		why, inTheWay := w.client.Lingering()
		s.logRefusal(why) // the writer may never come to it
		switch {
		case inTheWay || s.dead.Load() || s.engineStopped() || time.Since(closedAt) > stallLimit:
			_ = s.link.SetWriteDeadline(longAgo) // fails only on a closed connection, as the write will
		default:
			w.watchForStall(closedAt)
		}
	})
}
