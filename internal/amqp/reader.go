package amqp

import (
	"runtime"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// read is the reader. It handles frames until the client is closed in the engine.
func (c *connection) read() {
	defer c.finish()
	for {
		c.frames.Frugal = c.conn.MemoryIsTight()
		var refusal *queue.Error
		open := c.takeTurn(func() {
			refusal = c.handleArrived()
			c.bufferBytes = c.frames.Borrowing()
		})
		switch {
		case !open:
			return
		case refusal != nil:
			c.hangUp(refusal)
			return
		case c.peerClosed:
			c.disconnect()
			return
		}
		if c.frames.Borrowing() > 0 {
			runtime.Gosched() // bytes keep coming, so this would hold others up for its whole time slice
		}
		if err := c.frames.Fill(); err != nil {
			c.hangUp(c.explain(err))
			return
		}
	}
}

// handleArrived handles the frames that have arrived whole. A refusal ends the connection.
func (c *connection) handleArrived() *queue.Error {
	for !c.peerClosed && c.frames.Ready() {
		f, err := c.frames.Next()
		if err != nil {
			return fromWire(err)
		}
		if refusal := c.handle(f); refusal != nil {
			return refusal
		}
		if unread := c.unreadBytes + len(c.out); unread > maxUnreadBytes {
			return frontend.Refuse("slow-consumer", "Read from the socket while writing to it.", "%d bytes of answers have gone unread", unread)
		}
		c.submitIfFull()
	}
	return nil
}

func (c *connection) handle(f wire.Frame) *queue.Error {
	if len(f.Body) == 0 { // a heart-beat
		return nil
	}
	if f.Type != wire.FrameAMQP {
		return violation(wire.FramingError, "a SASL frame came after the open")
	}
	traceFrame(c.conn.Trace(), true, f)
	kind, err := wire.Peek(f.Body)
	switch {
	case err != nil:
		return fromWire(err)
	case kind == wire.DescBegin:
		return c.begin(f)
	case kind == wire.DescClose:
		return c.close(f.Body)
	case kind < wire.DescAttach || kind > wire.DescEnd:
		return violation(wire.IllegalState, "a frame of an open connection holds %v", kind)
	}
	s := c.sessions[f.Channel]
	switch {
	case s == nil:
		return violation(wire.IllegalState, "%v on channel %d, which has no session", kind, f.Channel)
	case kind == wire.DescEnd:
		return s.end(f.Body)
	case s.over: // the client has not seen our end yet
		s.failTransactionOf(kind, f.Body)
		return nil
	case kind == wire.DescTransfer:
		return s.transfer(f.Body)
	case kind == wire.DescDisposition:
		return s.disposition(f.Body)
	case kind == wire.DescFlow:
		return s.flow(f.Body)
	case kind == wire.DescAttach:
		return s.attach(f.Body)
	}
	return s.detach(f.Body)
}

func (c *connection) close(body []byte) *queue.Error {
	var theirs wire.Close
	if err := theirs.Decode(body); err != nil {
		return fromWire(err)
	}
	c.peerClosed = true
	for _, s := range c.sessions {
		s.stop(theirs.Error == nil)
	}
	return nil
}

// disconnect follows the client's close. It needs no lock.
func (c *connection) disconnect() {
	if refusal := c.awaitParked(); refusal != nil {
		c.hangUp(refusal)
		return
	}
	c.giveUpID() // before the client can hear that it is closed, and connect again
	noteDurable := reply{then: func(*queue.Error) { c.disconnected = true }}
	c.takeTurn(func() { c.add(queue.OpDisconnect, noteDurable) })
}

// hangUp ends the connection, with a close if there is a refusal. It needs no lock.
func (c *connection) hangUp(refusal *queue.Error) {
	c.giveUpID()
	c.takeTurn(func() {
		for made := range c.temporaries {
			if made.Kind == queue.Topic { // the engine knows only whose a reply queue is
				c.add(queue.OpDeleteTemporary, reply{}).Name = made.Name
			}
		}
		c.conn.HangUp(c.batch, refusal)
		c.replies = append(c.replies, reply{})
	})
}

// explain turns the error that ended reading into what the client is told, if anything.
func (c *connection) explain(err error) *queue.Error {
	if frontend.IsTimeout(err) {
		return frontend.Refuse(codeIdleTimeout, "Do not block the thread that serves the connection, or raise the broker's amqp-idle-timeout setting.",
			"neither a frame nor a heart-beat for %v", c.config.IdleTimeout)
	}
	return c.conn.Expelled()
}

// finish ends the steward, and lets go of what a connection that lingers does not need. It needs no lock.
func (c *connection) finish() {
	c.giveUpID()
	c.turn.Lock()
	defer c.turn.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	c.frames = nil
	if c.isTooDearToWaitFor() {
		c.conn.StopWriting()
	}
	for made := range c.temporaries {
		c.conn.TemporaryTopics().Remove(made)
	}
	for _, p := range c.parked {
		p.parked = line[parkedOp]{}
	}
	c.parked = nil
	for _, s := range c.sessions {
		for _, l := range s.links {
			if l.producer != nil {
				l.producer.arriving = arrival{}
			}
		}
	}
	signal(c.errands.wake)
	signal(c.wakeWriter)
}
