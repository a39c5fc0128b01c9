// Package amqpconn is the client's end of one AMQP 1.0 connection, to any broker, for the commands
// that load a broker or move its messages. It neither retries nor fails over.
package amqpconn

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"

	"github.com/stompd/stompd/internal/amqp/wire"
)

const (
	// flushBytes bounds a write, so that large bodies do not pile up in memory.
	flushBytes    = 256 << 10
	maxFrameBytes = 1 << 20
	// Brokers have limits of their own, so this only keeps a confused one from taking all memory.
	maxMessageBytes = 1 << 30
	// window is the session's, in both directions. Credit alone holds the broker back.
	window = math.MaxInt32
)

// ErrClosed is the end of the input.
var ErrClosed = errors.New("the broker closed the connection")

// Conn is a connection with one session. It writes and reads by the batch, and allocates nothing for
// a message.
//
// No method but Flush, Fill and those that say so touches the socket. Frames gather until Flush. Fill
// reads once, and Next then returns what has happened. Next may add frames too, as when credit has
// come for a message that waited, so flush before each Fill. Receive does all that in turn.
//
// One goroutine at a time may use it, except that Fill may run beside any method but Next. Heart-beats
// are written in the background, so leave no write deadline set.
//
// A broker that ends a link, the session or the connection has failed it: the error of Next wraps the
// *wire.Error that it gave.
type Conn struct {
	net.Conn
	Broker Broker

	frames *wire.Reader
	out    []byte
	event  Event

	links         []*Link          // by our handle
	byTheirHandle map[uint32]*Link // those that the broker has answered
	unanswered    map[linkName]*Link
	handleMax     uint32
	closing       bool

	// The session counts transfer frames.
	nextIncomingID, nextOutgoingID wire.Serial
	theirWindow                    uint32
	theirFrameBytes                uint32

	sends
}

func newConn(socket net.Conn) *Conn {
	return &Conn{
		Conn: socket, frames: wire.NewReader(socket, maxFrameBytes),
		byTheirHandle: map[uint32]*Link{}, unanswered: map[linkName]*Link{},
	}
}

// EventKind says what an Event tells of.
type EventKind uint8

// The kinds of event.
const (
	Attached  EventKind = iota + 1 // the broker has made Link
	Delivered                      // Link has a message: ID and Payload
	Answered                       // the send with this Number has an Outcome
	Drained                        // Link has no credit left, after Drain
	Settled                        // the broker has settled its deliveries from ID to LastID
	detached
	closed
)

// Event is something that the broker has done. It lasts until the next call of Next or Fill.
type Event struct {
	Kind    EventKind
	Link    *Link
	ID      wire.Serial
	LastID  wire.Serial
	Payload []byte
	Number  uint64
	Outcome wire.State
}

// Flush writes what has gathered. After an error that is dropped.
func (c *Conn) Flush() error {
	if len(c.out) == 0 {
		return nil
	}
	_, err := c.Write(c.out)
	c.out = c.out[:0]
	return err
}

// Gathered returns how many bytes Flush would write.
func (c *Conn) Gathered() int { return len(c.out) }

// Full reports whether enough has gathered for one write.
func (c *Conn) Full() bool { return len(c.out) >= flushBytes }

// Fill reads once. Call it when Next has returned nil. After a timeout it may be called again.
func (c *Conn) Fill() error {
	if c.frames.Ready() { // as it may be after Dial
		return nil
	}
	return plainEnd(c.frames.Fill())
}

func plainEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrClosed
	}
	return err
}

// Next returns an event that has come, or nil if there is none.
func (c *Conn) Next() (*Event, error) {
	for !c.nextAnswer() {
		if !c.frames.Ready() {
			return nil, nil
		}
		f, err := c.frames.Next()
		if err != nil {
			return nil, err
		}
		c.event.Kind = 0
		if err := c.handle(f.Body); err != nil {
			return nil, err
		}
		if c.event.Kind != 0 {
			break
		}
	}
	return &c.event, nil
}

// Receive is Next, but waits for an event. It flushes before it waits.
func (c *Conn) Receive() (*Event, error) {
	for {
		e, err := c.Next()
		if e != nil || err != nil {
			return e, err
		}
		// After any other failure to write, the broker has hung up, and may have said why.
		if err := c.Flush(); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, err
		}
		if err := c.Fill(); err != nil {
			return nil, err
		}
	}
}

// Await is Receive, but skips events until one is of a kind.
func (c *Conn) Await(kind EventKind) (*Event, error) {
	for {
		e, err := c.Receive()
		if err != nil || e.Kind == kind {
			return e, err
		}
	}
}

// Leave closes the connection in order, and waits for the broker's answer, which confirms the outcomes
// that were sent. Deliveries that have none go back to their queues.
func (c *Conn) Leave() error {
	defer c.Close()
	c.out = wire.AppendFrame(c.out, 0, wire.Close{})
	c.closing = true
	_, err := c.Await(closed)
	return err
}

// say adds a frame, unless the close has been said.
func say[P wire.Appender](c *Conn, performative P) {
	if !c.closing {
		c.out = wire.AppendFrame(c.out, 0, performative)
	}
}

// handle acts on a frame, and sets c.event if the caller should hear of it.
func (c *Conn) handle(body []byte) error {
	if len(body) == 0 {
		return nil // a heart-beat
	}
	kind, err := wire.Peek(body)
	if err != nil {
		return err
	}
	switch kind {
	case wire.DescTransfer:
		return c.handleTransfer(body)
	case wire.DescDisposition:
		return c.handleDisposition(body)
	case wire.DescFlow:
		return c.handleFlow(body)
	case wire.DescAttach:
		return c.handleAttach(body)
	case wire.DescDetach:
		return c.handleDetach(body)
	case wire.DescEnd:
		var end wire.End
		if err := end.Decode(body); err != nil || c.closing && end.Error == nil {
			return err
		}
		return ended("the session", end.Error)
	case wire.DescClose:
		var answer wire.Close
		if err := answer.Decode(body); err != nil {
			return err
		}
		if c.closing && answer.Error == nil {
			c.event = Event{Kind: closed}
			return nil
		}
		return ended("the connection", answer.Error)
	}
	return fmt.Errorf("the broker sent %v, which has no place here", kind)
}

func ended(what string, cause *wire.Error) error {
	if cause == nil {
		return fmt.Errorf("the broker ended %s, and gave no reason", what)
	}
	return fmt.Errorf("the broker ended %s: %w", what, cause)
}
