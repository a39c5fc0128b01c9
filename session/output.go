package session

import (
	"bytes"
	"sync"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

const (
	flushBytes     = 256 << 10 // a batch that is larger goes out in several writes
	largeBodyBytes = 32 << 10  // a body that is larger is written from where it lies
)

// output gathers frames and writes them. The connection remembers whether a write has failed.
type output struct {
	conn         *frontend.Conn
	habits       habits
	version      protocol.Version
	terminal     bool
	wantPosition bool
	*buffers     // only while there is something to write, so that an idle connection has none
}

type buffers struct {
	pending []byte // whole frames, then the head of the one under way
	start   int    // where that one starts
	scratch []byte
	events  []queue.Event
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func newOutput(s *session) output {
	return output{conn: s.conn, habits: s.habits, terminal: s.reader.Terminal()}
}

func (o *output) takeBuffers() { o.buffers = spareBuffers.Get().(*buffers) }

func (o *output) releaseBuffers() {
	spareBuffers.Put(o.buffers)
	o.buffers = nil
}

// begin starts a frame. The caller appends its headers, and passes the result to end.
func (o *output) begin(c protocol.Command) []byte {
	o.start = len(o.pending)
	return protocol.AppendCommand(o.pending, c)
}

var (
	frameEnd         = []byte("\x00\n")
	terminalFrameEnd = []byte("\x00\r\n")
)

func (o *output) end(b, body []byte) {
	o.traceOut(b[o.start:], body)
	b = append(b, '\n')
	ending := frameEnd
	if o.terminal {
		b = append(b[:o.start], withCRLF(b[o.start:])...)
		ending = terminalFrameEnd
	}
	if len(body) > largeBodyBytes {
		o.conn.Write(b, body, ending)
		o.pending = b[:0]
		return
	}
	b = append(b, body...)
	o.pending = append(b, ending...)
	// On WebSocket each frame is a message of its own.
	if len(o.pending) >= flushBytes || o.conn.IsWebSocket() {
		o.flush()
	}
}

func withCRLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }

func (o *output) flush() {
	if len(o.pending) > 0 {
		o.conn.Write(o.pending)
		o.pending = o.pending[:0]
	}
}

func (o *output) beat() { o.conn.Write([]byte{'\n'}) }
