package session

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stompd/stompd/protocol"
)

const (
	maxTraces         = 16
	traceBacklog      = 256 // frames that wait for a slow reader
	tracedHeaderBytes = 4 << 10
)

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

// trace never holds its connection up.
type trace struct {
	bodyBytes int

	mu     sync.Mutex
	frames chan TracedFrame // nil once closed
	missed int
}

// Trace copies a connection's frames, with up to bodyBytes of each body, until the connection ends
// or stop is called. Then it closes the channel.
func (h *Hub) Trace(id string, bodyBytes int) (frames <-chan TracedFrame, stop func(), err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, t := h.sessions[id], &trace{bodyBytes: bodyBytes, frames: make(chan TracedFrame, traceBacklog)}
	frames = t.frames
	switch {
	case s == nil:
		return nil, nil, errors.New("the connection has ended")
	case h.traces >= maxTraces:
		return nil, nil, errors.New("too many connections are being traced: end another trace first")
	case !s.trace.CompareAndSwap(nil, t):
		return nil, nil, errors.New("the connection is being traced already: end that trace first")
	}
	h.traces++
	return frames, sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.traces--
		s.endTrace()
	}), nil
}

func (s *session) endTrace() {
	if t := s.trace.Swap(nil); t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		close(t.frames)
		t.frames = nil
	}
}

func (s *session) traceIn(f *protocol.Frame) {
	if t := s.trace.Load(); t != nil {
		t.add(true, f.Command.String(), f.Headers, f.Body)
	}
}

// traceOut takes the command and headers as they will be written.
func (t *trace) traceOut(version protocol.Version, head, body []byte) {
	command, lines, _ := bytes.Cut(head, []byte{'\n'})
	var headers []protocol.Header
	for line := range bytes.Lines(bytes.Clone(lines)) {
		name, value, _ := bytes.Cut(line[:len(line)-1], []byte{':'})
		if version != protocol.V10 { // what we escaped cannot fail to unescape
			name, _ = protocol.Unescape(name)
			value, _ = protocol.Unescape(value)
		}
		headers = append(headers, protocol.Header{Name: name, Value: value})
	}
	t.add(false, string(command), headers, body)
}

func (t *trace) add(fromClient bool, command string, headers []protocol.Header, body []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.frames) == cap(t.frames) { // also when it is nil
		t.missed++
		return
	}
	t.frames <- TracedFrame{
		Time: time.Now(), FromClient: fromClient, Command: command, Headers: copyHeaders(headers),
		Body: bytes.Clone(body[:min(len(body), t.bodyBytes)]), BodySize: len(body), Missed: t.missed,
	}
	t.missed = 0
}

var secretHeaders = [][]byte{[]byte("passcode"), []byte("password"), []byte("authorization")}

func copyHeaders(headers []protocol.Header) (copies []protocol.Header) {
	room := tracedHeaderBytes
	take := func(text []byte) []byte {
		text = text[:min(len(text), room)]
		room -= len(text)
		return bytes.Clone(text)
	}
	for _, h := range headers {
		if room == 0 {
			break
		}
		if slices.ContainsFunc(secretHeaders, func(secret []byte) bool { return bytes.EqualFold(protocol.Trim(h.Name), secret) }) {
			h.Value = []byte("(hidden)")
		}
		copies = append(copies, protocol.Header{Name: take(h.Name), Value: take(h.Value)})
	}
	return copies
}
