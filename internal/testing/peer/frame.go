package peer

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/protocol"
)

// Frame is a frame to send, or a lasting copy of one that came.
type Frame struct{ protocol.Frame }

// New returns a frame with no body. Headers are a name, a value, a name, a value.
func New(command protocol.Command, headers ...string) *Frame {
	f := &Frame{protocol.Frame{Command: command}}
	return f.with(headers...)
}

func (f *Frame) with(headers ...string) *Frame {
	for i := 0; i < len(headers); i += 2 {
		f.Headers = append(f.Headers, protocol.Header{Name: []byte(headers[i]), Value: []byte(headers[i+1])})
	}
	return f
}

// Send returns a SEND. A body of bytes is not copied.
func Send[Body string | []byte](destination string, body Body, headers ...string) *Frame {
	f := New(protocol.Send, headers...).with("destination", destination, "content-length", strconv.Itoa(len(body)))
	f.Body = []byte(body)
	return f
}

// Subscribe returns a SUBSCRIBE whose id is its destination.
func Subscribe(destination string, headers ...string) *Frame {
	return New(protocol.Subscribe, headers...).with("id", destination, "destination", destination)
}

// Consume is Subscribe with single acks, and at most window messages unacked. 0 is no limit.
func Consume(destination string, window int) *Frame {
	return Subscribe(destination, "ack", "client-individual", "prefetch-count", strconv.Itoa(window))
}

// Ack returns the ACK of a message, in STOMP 1.2.
func Ack(message *Frame, headers ...string) *Frame {
	return New(protocol.Ack, headers...).with("id", message.Header("ack"))
}

// Nack returns the NACK of a message, in STOMP 1.2.
func Nack(message *Frame, headers ...string) *Frame {
	return New(protocol.Nack, headers...).with("id", message.Header("ack"))
}

// Header returns the first value of a header, which is empty if there is none.
func (f *Frame) Header(name string) string { return stompconn.Header(&f.Frame, name) }

func (f *Frame) String() string { return fmt.Sprintf("%v %q %.200q", f.Command, f.Headers, f.Body) }

func clone(f *protocol.Frame) *Frame {
	lasting := &Frame{protocol.Frame{Command: f.Command, Body: bytes.Clone(f.Body)}}
	for _, h := range f.Headers {
		lasting.Headers = append(lasting.Headers, protocol.Header{Name: bytes.Clone(h.Name), Value: bytes.Clone(h.Value)})
	}
	return lasting
}
