// Package stompconn is the client's end of one STOMP connection, to any broker, for commands and
// test rigs that choose every frame themselves. Package client is the one that retries and fails over.
package stompconn

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/stompd/stompd/protocol"
)

// flushBytes bounds a write, so that large bodies do not pile up in memory.
const flushBytes = 256 << 10

// Brokers have limits of their own, so these only keep a confused one from taking all memory.
var limits = protocol.Limits{BodyBytes: 1 << 30, HeaderBytes: 16 << 20, Headers: 64 << 10}

// ErrClosed is the end of the input.
var ErrClosed = errors.New("the broker closed the connection")

// Refusal is an ERROR frame.
type Refusal struct{ Code, Message, Body string }

func (r *Refusal) Error() string {
	return fmt.Sprintf("the broker sent an ERROR: %.500q %.500q", r.Message, r.Body)
}

// Conn writes and reads by the batch, and allocates nothing for a frame.
//
// Frames gather in Out until Flush. Fill reads once, and Next then returns the frames that came,
// each of which lasts until the next is asked for. One goroutine may write while another reads in
// that way. Receive and Await do both, for callers with one goroutine. Deadlines are the socket's.
//
// Headers are given as a name, a value, a name, a value, and are escaped for the version in use.
type Conn struct {
	net.Conn
	Frames *protocol.Reader // its Version is the connection's
	Out    []byte
}

// New returns a connection on which nothing has been said yet.
func New(socket net.Conn) *Conn {
	return &Conn{Conn: socket, Frames: protocol.NewReader(socket, protocol.FromServer, limits)}
}

// Version is 1.0 until Agree.
func (c *Conn) Version() protocol.Version { return c.Frames.Version }

// Agree takes the version from a CONNECTED frame.
func (c *Conn) Agree(connected *protocol.Frame) {
	switch Header(connected, "version") {
	case "1.2":
		c.Frames.Version = protocol.V12
	case "1.1":
		c.Frames.Version = protocol.V11
	}
}

// Begin starts a frame.
func (c *Conn) Begin(command protocol.Command, headers ...string) {
	c.Out = protocol.AppendCommand(c.Out, command)
	c.Add(headers...)
}

// Add gives more headers to the frame that is begun.
func (c *Conn) Add(headers ...string) {
	for i := 0; i < len(headers); i += 2 {
		c.Out = protocol.AppendHeader(c.Out, c.Version(), headers[i], headers[i+1])
	}
}

// AddNumber is Add for one header whose value is a number.
func (c *Conn) AddNumber(name string, value uint64) {
	c.Out = protocol.AppendNumber(c.Out, name, value)
}

// End ends the frame that is begun. It adds no content-length.
func (c *Conn) End(body []byte) { c.Out = protocol.AppendBody(c.Out, body) }

// Frame adds a whole frame that has no body.
func (c *Conn) Frame(command protocol.Command, headers ...string) {
	c.Begin(command, headers...)
	c.End(nil)
}

// Settle adds an ACK or a NACK that names a message as the connection's version requires.
func (c *Conn) Settle(command protocol.Command, message *protocol.Frame) {
	c.Begin(command)
	if c.Version() == protocol.V12 {
		c.copyHeader(message, "ack", "id")
	} else {
		c.copyHeader(message, "message-id", "message-id")
		c.copyHeader(message, "subscription", "subscription")
	}
	c.End(nil)
}

func (c *Conn) copyHeader(from *protocol.Frame, name, newName string) {
	value, _ := from.Get(name)
	c.Out = protocol.AppendHeader(c.Out, c.Version(), newName, value)
}

// Flush writes what has gathered. After an error that is dropped.
func (c *Conn) Flush() error {
	if len(c.Out) == 0 {
		return nil
	}
	_, err := c.Write(c.Out)
	c.Out = c.Out[:0]
	return err
}

// Full reports whether enough has gathered for one write.
func (c *Conn) Full() bool { return len(c.Out) >= flushBytes }

// Fill reads once. Call it when Next has returned nil. After a timeout it may be called again.
func (c *Conn) Fill() error {
	err := c.Frames.Fill()
	if errors.Is(err, io.EOF) {
		return ErrClosed
	}
	return err
}

// Next returns a frame that has come, or nil if there is none. An ERROR comes as a *Refusal.
func (c *Conn) Next() (*protocol.Frame, error) {
	f, err := c.Frames.Next()
	if f != nil && f.Command == protocol.Error {
		return nil, &Refusal{Code: Header(f, "error-code"), Message: Header(f, "message"), Body: string(f.Body)}
	}
	return f, err
}

// Receive is Next, but waits for a frame. It flushes before it waits.
func (c *Conn) Receive() (*protocol.Frame, error) {
	for {
		f, err := c.Next()
		if f != nil || err != nil {
			return f, err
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

// Await is Receive, but skips frames until one has the command.
func (c *Conn) Await(command protocol.Command) (*protocol.Frame, error) {
	for {
		f, err := c.Receive()
		if err != nil || f.Command == command {
			return f, err
		}
	}
}

// Header returns the first value of a header, which is empty if there is none.
func Header(f *protocol.Frame, name string) string {
	value, _ := f.Get(name)
	return string(value)
}
