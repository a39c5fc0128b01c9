package session

import (
	"bytes"
	"net"
	"sync"

	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

const (
	flushBytes     = 256 << 10 // a batch that is larger goes out in several writes
	largeBodyBytes = 32 << 10  // a body that is larger is written from where it lies
)

// output gathers frames and writes them. After an error it writes nothing more.
type output struct {
	session      *session
	version      protocol.Version
	terminal     bool
	wantPosition bool
	err          error
	*buffers     // borrowed while there is something to write
}

type buffers struct {
	pending []byte // whole frames, then the head of the one under way
	start   int    // where that one starts
	scratch []byte
	events  []queue.Event
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func newOutput(s *session) output {
	return output{session: s, terminal: s.reader != nil && s.reader.Terminal()}
}

func (o *output) borrow() { o.buffers = spareBuffers.Get().(*buffers) }

func (o *output) giveBack() {
	spareBuffers.Put(o.buffers)
	o.buffers = nil
}

// begin starts a frame. The caller appends its headers, and passes the result to end.
func (o *output) begin(c protocol.Command) []byte {
	o.start = len(o.pending)
	return protocol.AppendCommand(o.pending, c)
}

var frameEnd, terminalFrameEnd = []byte("\x00\n"), []byte("\x00\r\n")

func (o *output) end(b, body []byte) {
	if t := o.session.trace.Load(); t != nil {
		t.traceOut(o.version, b[o.start:], body)
	}
	b = append(b, '\n')
	ending := frameEnd
	if o.terminal {
		b, ending = append(b[:o.start], withCRLF(b[o.start:])...), terminalFrameEnd
	}
	if len(body) > largeBodyBytes {
		o.write(b, body, ending)
		o.pending = b[:0]
		return
	}
	// On WebSocket each frame is a message of its own.
	if o.pending = append(append(b, body...), ending...); len(o.pending) >= flushBytes || o.session.socket != nil {
		o.flush()
	}
}

func withCRLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }

func (o *output) flush() {
	if len(o.pending) > 0 {
		o.write(o.pending)
		o.pending = o.pending[:0]
	}
}

func (o *output) write(parts ...[]byte) {
	switch s := o.session; {
	case o.err != nil:
	case s.socket != nil:
		o.err = s.socket.writeMessage(parts)
	case len(parts) == 1:
		_, o.err = s.link.Write(parts[0])
	default:
		gathered := append(net.Buffers(nil), parts...)
		_, o.err = gathered.WriteTo(s.link.Conn)
	}
}

func (o *output) beat() { o.write([]byte{'\n'}) }

func (o *output) ping() { o.control(pingFrame) }

// control writes a control frame, on WebSocket only.
func (o *output) control(frame string) {
	if o.session.socket != nil && o.err == nil {
		_, o.err = o.session.link.Write([]byte(frame))
	}
}
