package amqp

import (
	"cmp"
	"sync"
	"time"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/clock"
	"github.com/stompd/stompd/queue"
)

const (
	// leastBeatInterval is the floor under what a client's idle-time-out can ask of us.
	leastBeatInterval = 100 * time.Millisecond
	// manyReplies is well under the receipts at which the engine makes a client's operations wait.
	manyReplies = 4096
	// tidyAfter is how long a connection must be idle to give up the room in its lists.
	tidyAfter = 5 * time.Second
)

// writer is what the writing goroutine has to itself.
type writer struct {
	c        *connection
	*buffers       // only while there is something to write, so that an idle connection has none
	now      int64 // epoch ms
	wroteAt  time.Time
	tidied   bool // since the last write
}

type buffers struct {
	frames []byte
	head   []byte // for the start of a message
	token  [64]byte
	events []queue.Event
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// write is the writer. It returns the event that closes the client, or nil if a write fails first.
func (c *connection) write() *queue.Event {
	defer close(c.writerEnded)
	w := &writer{c: c, buffers: spareBuffers.Get().(*buffers)}
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		events := w.take()
		closed, wrote := w.writeAll(events)
		switch {
		case closed != nil:
			w.finish(closed)
			return closed
		case c.conn.WriteErr() != nil:
			return nil
		}
		wait := w.keepAlive(wrote)
		if len(events) == 0 && c.conn.WriteErr() == nil {
			w.sleep(timer, wait)
		}
	}
}

// take returns the engine's next events. It takes none while the engine has yet to hear of a closed window,
// unless the one who would tell it could be waiting for receipts to be taken.
func (w *writer) take() []queue.Event {
	c := w.c
	c.mu.Lock()
	waits := c.errands.writerWaits && !c.errands.abandoned && !c.finished && c.expected.len() < manyReplies
	c.mu.Unlock()
	if waits {
		return nil
	}
	w.events = c.client.Take(w.events[:0])
	return w.events
}

// writeAll acts on events, and writes until nothing more can be. It needs no lock.
func (w *writer) writeAll(events []queue.Event) (closed *queue.Event, wrote bool) {
	c := w.c
	w.now = clock.Wall()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = append(w.frames[:0], c.out...)
	closed = c.follow(events)
	clear(events)
	for c.conn.WriteErr() == nil {
		c.endAcceptedRun()
		c.writingBytes = len(c.out)
		w.sayTransfers()
		c.sayFlows()
		w.frames = c.out
		c.out = nil
		c.rechargeIfStale()
		if c.errands.any() {
			c.callSteward()
		}
		if len(w.frames) == 0 {
			break
		}
		c.mu.Unlock()
		w.flush()
		c.mu.Lock()
		wrote = true
		if c.conn.WriteErr() == nil {
			c.noteWritten()
		}
		c.out = append(w.frames[:0], c.out...)
	}
	return closed, wrote
}

// follow acts on events, and returns the one that closes the client if that is among them.
func (c *connection) follow(events []queue.Event) (closed *queue.Event) {
	for i := range events {
		e := &events[i]
		switch e.Kind {
		case queue.EventReceipt:
			c.answer(e)
		case queue.EventClosed:
			closed = new(*e)
			for _, k := range c.consumers {
				k.dropHeld() // the engine has taken them back
			}
		default:
			c.followConsumer(e)
		}
	}
	return closed
}

func (c *connection) followConsumer(e *queue.Event) {
	k := c.consumers[e.Subscription]
	switch {
	case k == nil: // it is over, and the engine takes back what it was given
	case e.Kind == queue.EventDelivery:
		k.deliver(&e.Delivery)
	case e.Kind == queue.EventDrained:
		k.drained(e.Receipt)
	case e.Kind == queue.EventUnsubscribed:
		k.failNow(e.Err)
	}
}

// flush writes w.frames. It needs no lock.
func (w *writer) flush() {
	traceFrames(w.c.conn.Trace(), w.frames)
	w.c.conn.Write(w.frames)
}

// finish writes the close. No link or session is ended first, which a client would take as final.
// A close without an error is a receipt, which an engine that has just stopped cannot give.
func (w *writer) finish(closed *queue.Event) {
	c := w.c
	c.conn.LogRefusal(closed.Err)
	c.giveUpID()
	c.mu.Lock()
	why := closed.Err
	if c.disconnected {
		why = c.untold
	} else {
		why = cmp.Or(why, &queue.Error{Code: wire.ConnectionForced, Message: "this node no longer serves the connection", Advice: "Connect again."})
	}
	c.mu.Unlock()
	w.frames = wire.AppendFrame(w.frames[:0], 0, wire.Close{Error: toWire(why, c.peerFrameBytes)})
	w.flush()
}

// keepAlive writes a heart-beat if one is due, and returns how long the writer may sleep.
func (w *writer) keepAlive(justWrote bool) time.Duration {
	now := time.Now()
	if justWrote {
		w.wroteAt = now
		w.tidied = false
	}
	wait := time.Hour
	if !w.tidied {
		wait = tidyAfter
	}
	if w.c.peerIdleLimit == 0 {
		return wait
	}
	interval := max(w.c.peerIdleLimit/2, leastBeatInterval)
	if now.Sub(w.wroteAt) >= interval {
		w.c.conn.Write(wire.AppendHeartBeat(nil))
		w.wroteAt = now
	}
	return min(wait, interval-now.Sub(w.wroteAt))
}

// sleep waits without holding a buffer.
func (w *writer) sleep(timer *time.Timer, wait time.Duration) {
	spareBuffers.Put(w.buffers)
	w.buffers = nil
	timer.Reset(wait)
	select {
	case <-w.c.client.Wake():
	case <-w.c.wakeWriter:
	case <-timer.C:
		w.tidy()
	}
	w.buffers = spareBuffers.Get().(*buffers)
}

// tidy lets go of the room that a busy spell has left in the connection's lists.
func (w *writer) tidy() {
	c := w.c
	if w.tidied {
		return
	}
	w.tidied = true
	c.mu.Lock()
	defer c.mu.Unlock()
	c.framed = nil
	c.expected.shrink()
	for _, s := range c.sessions {
		s.unsettled.list.shrink()
	}
	for _, k := range c.consumers {
		k.held.shrink()
	}
}
