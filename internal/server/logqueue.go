package server

import (
	"io"
	"slices"
	"sync"
	"time"
)

const (
	logQueueBytes = 1 << 20
	// When the broker ends, the reader gets logPatience for all that waits, and as long again for
	// the last lastLinesBytes.
	logPatience    = time.Second
	lastLinesBytes = 4 << 10
)

// logQueue stands between those who log and a reader that may be slow or stuck. Only its own
// goroutine writes to the log. When the queue is full the oldest lines are left out, since the
// newest tell why a broker ended, and a line in their place says how many they were.
type logQueue struct {
	out  io.Writer
	done chan struct{} // closed when the last line has been written

	mu      sync.Mutex
	changed sync.Cond
	lines   [][]byte
	bytes   int // of lines
	leftOut int // just before lines[0]
	closed  bool
}

func newLogQueue(out io.Writer) *logQueue {
	q := &logQueue{out: out, done: make(chan struct{})}
	q.changed.L = &q.mu
	go q.writeLines()
	return q
}

// Write takes one line, and never waits for the reader.
func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.lines = append(q.lines, slices.Clone(line))
		q.bytes += len(line)
		q.trim(logQueueBytes)
		q.changed.Signal()
	}
	return len(line), nil
}

// trim leaves out lines until the rest fit, but never the newest. The caller holds mu.
func (q *logQueue) trim(bytes int) {
	for q.bytes > bytes && len(q.lines) > 1 {
		q.pop()
		q.leftOut++
	}
}

// pop removes the oldest line. The caller holds mu.
func (q *logQueue) pop() []byte {
	line := q.lines[0]
	q.lines[0] = nil
	q.lines = q.lines[1:]
	q.bytes -= len(line)
	return line
}

func (q *logQueue) writeLines() {
	defer close(q.done)
	direct := timestamped(q.out)
	for {
		line, leftOut, ok := q.next()
		if !ok {
			return
		}
		if leftOut > 0 {
			direct.Warn().Int("count", leftOut).Msg("lines were left out here, because the log was not read fast enough")
		}
		_, _ = q.out.Write(line) // there is nowhere to report a failure
	}
}

// next waits for a line. It reports false once the queue is closed and empty.
func (q *logQueue) next() (line []byte, leftOut int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.lines) == 0 {
		if q.closed {
			return nil, 0, false
		}
		q.changed.Wait()
	}
	leftOut = q.leftOut
	q.leftOut = 0
	return q.pop(), leftOut, true
}

// close refuses further lines, and waits a bounded time for the reader to take those that wait.
func (q *logQueue) close() {
	for _, keepBytes := range []int{logQueueBytes, lastLinesBytes} {
		q.mu.Lock()
		q.closed = true
		q.trim(keepBytes)
		q.changed.Signal()
		q.mu.Unlock()
		select {
		case <-q.done:
			return
		case <-time.After(logPatience):
		}
	}
}
