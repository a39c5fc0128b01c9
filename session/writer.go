package session

import (
	"time"

	"github.com/stompd/stompd/queue"
)

// writer tells a client the engine's events.
type writer struct {
	output
	offer  offer
	server string // the server header of CONNECTED
	client *queue.Client
	beats  reminder
	pings  reminder
}

// reminder is something to send whenever an interval has passed.
type reminder struct {
	interval time.Duration // 0 for never
	last     time.Time
	send     func()
}

func newWriter(s *session, agreed offer) *writer {
	w := &writer{output: newOutput(s), offer: agreed, server: s.server(), client: s.conn.Client()}
	w.version = agreed.version
	w.wantPosition = agreed.wantPosition
	w.beats = reminder{interval: time.Duration(float64(agreed.expects) * beatAfterInterval), send: w.beat}
	if s.conn.IsWebSocket() {
		// A browser slows a hidden tab's timers, and so its heart-beats, but still answers pings.
		w.pings = reminder{interval: time.Duration(float64(s.silence) / deadAfterIntervals), last: time.Now(), send: s.conn.Ping}
	}
	return w
}

// run writes until the client is closed, and returns that event. It returns nil if a write fails first.
func (w *writer) run() *queue.Event {
	w.takeBuffers()
	defer w.releaseBuffers()
	w.connected(w.offer, w.server)
	w.flush()
	w.beats.last = time.Now()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for w.conn.WriteErr() == nil {
		closed, wrote := w.writeEvents()
		if closed != nil {
			w.finish(closed)
			return closed
		}
		wait := w.keepAlive(wrote)
		if !wrote && w.conn.WriteErr() == nil {
			w.sleep(timer, wait)
		}
	}
	return nil
}

// writeEvents writes one batch, and returns the event that closes the client if that came too.
func (w *writer) writeEvents() (closed *queue.Event, wrote bool) {
	events := w.client.Take(w.events[:0])
	if len(events) == 0 {
		return nil, false
	}
	for i := range events {
		e := &events[i]
		switch e.Kind {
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

func (w *writer) finish(closed *queue.Event) {
	if w.conn.WriteErr() == nil {
		w.client.Take(nil) // says that the last batch was written
	}
	if closed.Err != nil {
		w.conn.LogRefusal(closed.Err)
		w.refusal(closed)
		w.flush()
	}
}

// sleep waits for the engine, or for wait if that is not 0, without holding a buffer.
func (w *writer) sleep(timer *time.Timer, wait time.Duration) {
	w.releaseBuffers()
	if wait == 0 {
		<-w.client.Wake()
	} else {
		timer.Reset(wait)
		select {
		case <-w.client.Wake():
		case <-timer.C:
		}
	}
	w.takeBuffers()
}

// keepAlive sends a heart-beat or a ping if one is due, and returns the time until the next, or 0.
func (w *writer) keepAlive(justWrote bool) (wait time.Duration) {
	if w.beats.interval == 0 && w.pings.interval == 0 {
		return 0
	}
	now := time.Now()
	if justWrote {
		w.beats.last = now // any frame does for a heart-beat
	}
	untilBeat := w.beats.sendIfDue(now)
	untilPing := w.pings.sendIfDue(now)
	if untilBeat == 0 || untilPing == 0 {
		return max(untilBeat, untilPing)
	}
	return min(untilBeat, untilPing)
}

// sendIfDue returns the time until the next is due, or 0 for never.
func (r *reminder) sendIfDue(now time.Time) time.Duration {
	if r.interval == 0 {
		return 0
	}
	if now.Sub(r.last) >= r.interval {
		r.send()
		r.last = now
	}
	return r.interval - now.Sub(r.last)
}
