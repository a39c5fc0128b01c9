package session

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

var errInterrupted = errors.New("the read was interrupted")

// link is a connection whose reads time out, and can be interrupted. Silence is counted from the
// start of each read, so the clock stops while we are not reading. It lies under the WebSocket
// layer, so a pong counts as life.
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
	deadline := l.until
	if l.silence > 0 {
		if soon := time.Now().Add(l.silence); deadline.IsZero() || soon.Before(deadline) {
			deadline = soon
		}
	}
	if l.prepare(deadline) {
		return 0, errInterrupted
	}
	n, err := l.Conn.Read(b)
	if isTimeout(err) && l.prepare(deadline) {
		return n, errInterrupted
	}
	return n, err
}

// prepare sets the deadline. It reports, once, that interrupt has been called.
func (l *link) prepare(deadline time.Time) (interrupted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setDeadline(deadline)
	interrupted, l.interrupted = l.interrupted, false
	return interrupted
}

// interrupt makes the current or the next Read return errInterrupted.
func (l *link) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupted = true
	l.setDeadline(longAgo)
}

var longAgo = time.Unix(1, 0)

func (l *link) setDeadline(deadline time.Time) {
	if !deadline.Equal(l.deadline) {
		l.deadline = deadline
		_ = l.SetReadDeadline(deadline) // fails only on a closed connection, as the read will
	}
}

// closeWrite tells the peer that nothing more will come, if the connection has a way to.
func (l *link) closeWrite() {
	if half, ok := l.Conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // the whole connection is closed soon in any case
	}
}

func isTimeout(err error) bool { return err != nil && errors.Is(err, os.ErrDeadlineExceeded) }

const (
	lingerSilence    = 500 * time.Millisecond
	lingerAfterError = 5 * time.Second
	lingerOtherwise  = time.Second
)

// linger discards input until the writer has ended and the peer has closed or gone quiet. To
// close with input unread would reset the connection, and could destroy our last frames; and a
// client that is stuck writing a large frame would never come to read them.
//
// written gives, once the writer has ended, how long to go on. The writer then calls interrupt.
func (l *link) linger(written <-chan time.Duration) {
	l.silence, l.until = 0, time.Time{}
	discarded := make([]byte, 4<<10)
	for {
		select {
		case limit := <-written:
			l.silence, l.until, written = lingerSilence, time.Now().Add(limit), nil
		default:
		}
		if _, err := l.Read(discarded); err != nil && !errors.Is(err, errInterrupted) {
			break
		}
	}
	if written != nil {
		<-written
	}
}
