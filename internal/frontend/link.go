package frontend

import (
	"errors"
	"net"
	"sync"
	"time"
)

// lingerSilence is how long a lingering peer must be quiet to be taken for finished.
const lingerSilence = 500 * time.Millisecond

var (
	errInterrupted = errors.New("the read was interrupted")
	longAgo        = time.Unix(1, 0) // a deadline that has passed
)

// link is a socket whose reads time out, and can be interrupted.
//
//   - Silence is counted from the start of each read. So the clock stops while the broker is not
//     reading, and a client is never blamed for the broker's own back-pressure.
//   - Each interrupt fails exactly one read, the current or the next, and is not mistaken for a
//     timeout. Several that come before one read count as one.
//   - It lies under the WebSocket layer, so a pong counts as life.
type link struct {
	net.Conn
	// These two belong to the goroutine that reads. Zero is no limit.
	silence time.Duration
	until   time.Time

	mu          sync.Mutex
	deadline    time.Time // as last given to Conn
	interrupted bool
}

func (l *link) Read(b []byte) (int, error) {
	deadline := l.nextDeadline()
	if l.prepare(deadline) {
		return 0, errInterrupted
	}
	n, err := l.Conn.Read(b)
	if IsTimeout(err) && l.prepare(deadline) {
		return n, errInterrupted
	}
	return n, err
}

// nextDeadline returns the earlier of the two limits, for a read that starts now.
func (l *link) nextDeadline() time.Time {
	if l.silence <= 0 {
		return l.until
	}
	silentAt := time.Now().Add(l.silence)
	if l.until.IsZero() || silentAt.Before(l.until) {
		return silentAt
	}
	return l.until
}

// prepare sets the deadline. It reports, once, that interrupt has been called.
func (l *link) prepare(deadline time.Time) (interrupted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setDeadline(deadline)
	interrupted = l.interrupted
	l.interrupted = false
	return interrupted
}

// interrupt makes the current or the next Read return errInterrupted. Any goroutine may call it.
func (l *link) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupted = true
	l.setDeadline(longAgo)
}

func (l *link) setDeadline(deadline time.Time) {
	if !deadline.Equal(l.deadline) {
		l.deadline = deadline
		_ = l.SetReadDeadline(deadline) // fails only on a closed connection, as the read will
	}
}

// linger discards input until the writer has ended and the peer has closed or gone quiet. To
// close with input unread would reset the connection, and could destroy our last frames; and a
// client that is stuck writing a large frame would never come to read them.
//
// written gives, once the writer has ended, how long to go on. The writer then calls interrupt.
func (l *link) linger(written <-chan time.Duration) {
	l.silence = 0
	l.until = time.Time{}
	discarded := make([]byte, 4<<10)
	for {
		select {
		case limit := <-written:
			l.silence = lingerSilence
			l.until = time.Now().Add(limit)
			written = nil
		default:
		}
		_, err := l.Read(discarded)
		if err != nil && !errors.Is(err, errInterrupted) {
			break
		}
	}
	if written != nil {
		<-written
	}
}
