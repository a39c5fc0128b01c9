package link

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
)

// watched is the socket beneath an accepted connection. It notes when a read finds it closed.
//
// crypto/tls gives io.EOF both for the peer's goodbye (close_notify) and for a socket that just
// ends. But it reads no further after a goodbye, so only the latter reaches the end of the socket.
type watched struct {
	net.Conn
	ended atomic.Bool
}

func (w *watched) Read(b []byte) (int, error) {
	n, err := w.Conn.Read(b)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.ended.Store(true)
	}
	return n, err
}

// Dropped reports whether reading an accepted connection has ended with no CloseWrite from its peer.
func (c *Conn) Dropped() bool {
	socket, accepted := c.NetConn().(*watched)
	return accepted && socket.ended.Load()
}
