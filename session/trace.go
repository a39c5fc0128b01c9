package session

import (
	"bytes"
	"sync"
	"time"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
)

// traceIn shows a client's frame to an operator who is watching.
func (s *session) traceIn(f *protocol.Frame) {
	trace := s.conn.Trace()
	if trace == nil {
		return
	}
	fields := func(yield func(name, value []byte) bool) {
		for _, h := range f.Headers {
			if !yield(h.Name, h.Value) {
				return
			}
		}
	}
	trace.Add(true, f.Command.String(), fields, f.Body)
}

// traceOut does so for one of the broker's. head is the command and headers as they will be written.
func (o *output) traceOut(head, body []byte) {
	trace := o.conn.Trace()
	if trace == nil {
		return
	}
	command, lines, _ := bytes.Cut(head, []byte{'\n'})
	if o.version == protocol.V10 { // which has no escapes, so a backslash stands for itself
		lines = bytes.ReplaceAll(lines, []byte(`\`), []byte(`\\`))
	}
	trace.Add(false, string(command), message.Headers(lines).All(), body)
}

// TracedFrame is a copy of the start of a frame, with passcodes masked.
type TracedFrame struct {
	Time       time.Time
	FromClient bool
	Command    string
	Headers    []protocol.Header
	Body       []byte
	BodySize   int
	Missed     int // frames before this one that found the backlog full
}

// Trace copies a connection's frames, with up to bodyBytes of each body, until the connection ends
// or stop is called. Then it closes the channel.
func (h *Hub) Trace(id string, bodyBytes int) (frames <-chan TracedFrame, stop func(), err error) {
	traced, stopTrace, err := frontend.Of(h).Trace(id, bodyBytes)
	if err != nil {
		return nil, nil, err
	}
	converted := make(chan TracedFrame, cap(traced))
	stopped := make(chan struct{})
	go convertTrace(traced, converted, stopped)
	return converted, sync.OnceFunc(func() {
		stopTrace()
		close(stopped)
	}), nil
}

// convertTrace passes frames on until their end. Once stopped, it no longer waits for a reader.
func convertTrace(from <-chan frontend.TracedFrame, to chan<- TracedFrame, stopped <-chan struct{}) {
	defer close(to)
	for f := range from {
		frame := TracedFrame{Time: f.Time, FromClient: f.FromClient, Command: f.Command, Body: f.Body, BodySize: f.BodySize, Missed: f.Missed}
		for _, field := range f.Fields {
			frame.Headers = append(frame.Headers, protocol.Header(field))
		}
		if len(to) < cap(to) {
			to <- frame
			continue
		}
		select {
		case to <- frame:
		case <-stopped:
			return
		}
	}
}
