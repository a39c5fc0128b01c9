package frontend

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxTraces        = 16
	traceBacklog     = 256     // frames that wait for a slow operator
	tracedFieldBytes = 4 << 10 // of all the fields of one frame
)

var errEnded = errors.New("the connection has ended")

// TracedFrame is a copy of the start of a frame of any protocol, with passwords hidden.
type TracedFrame struct {
	Time       time.Time
	FromClient bool
	Command    string
	Fields     []Field
	Body       []byte
	BodySize   int
	Missed     int // frames before this one that found the backlog full
}

// Field is a named value of a frame, such as a header.
type Field struct{ Name, Value []byte }

// tap is where a trace attaches to a connection.
//
//   - While nobody watches, a frame costs one atomic load.
//   - There is one trace at a time, and none once the tap is closed. So the channel of every trace is
//     closed when its connection ends, at the latest.
type tap struct {
	current atomic.Pointer[Trace] // written under mu

	mu     sync.Mutex
	closed bool
}

func (t *tap) start(bodyBytes int) (<-chan TracedFrame, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, errEnded
	}
	if t.current.Load() != nil {
		return nil, errors.New("the connection is being traced already: end that trace first")
	}
	frames := make(chan TracedFrame, traceBacklog)
	t.current.Store(&Trace{bodyBytes: bodyBytes, frames: frames})
	return frames, nil
}

// stop ends the trace, if there is one.
func (t *tap) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if trace := t.current.Swap(nil); trace != nil {
		trace.end()
	}
}

func (t *tap) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.stop()
}

// Trace copies frames for an operator. It never holds its connection up: a frame that finds the
// backlog full is only counted.
type Trace struct {
	bodyBytes int

	mu     sync.Mutex
	frames chan TracedFrame // nil once the trace has ended
	missed int
}

// Add copies a frame. Any goroutine may call it, even after the trace has ended.
func (t *Trace) Add(fromClient bool, command string, fields iter.Seq2[[]byte, []byte], body []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.frames == nil || len(t.frames) == cap(t.frames) {
		t.missed++
		return
	}
	t.frames <- TracedFrame{
		Time:       time.Now(),
		FromClient: fromClient,
		Command:    command,
		Fields:     copyFields(fields),
		Body:       bytes.Clone(body[:min(len(body), t.bodyBytes)]),
		BodySize:   len(body),
		Missed:     t.missed,
	}
	t.missed = 0
}

func (t *Trace) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.frames)
	t.frames = nil
}

var secretNames = []string{"passcode", "password", "authorization"}

func isSecret(name []byte) bool {
	name = bytes.Trim(name, " \t")
	return slices.ContainsFunc(secretNames, func(secret string) bool { return bytes.EqualFold(name, []byte(secret)) })
}

func copyFields(fields iter.Seq2[[]byte, []byte]) (copies []Field) {
	room := tracedFieldBytes
	take := func(text []byte) []byte {
		text = text[:min(len(text), room)]
		room -= len(text)
		return bytes.Clone(text)
	}
	for name, value := range fields {
		if room == 0 {
			break
		}
		if isSecret(name) {
			value = []byte("(hidden)")
		}
		copies = append(copies, Field{Name: take(name), Value: take(value)})
	}
	return copies
}
