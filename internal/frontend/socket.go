package frontend

import (
	"bytes"
	"errors"
	"net"
	"time"

	"github.com/stompd/stompd/internal/dialect"
)

// A listener, or a member that relays a client, says more of a socket by giving it optional methods.

// identityOf returns the user that a socket's certificate names, or "".
func identityOf(socket net.Conn) string {
	certified, ok := socket.(interface{ Identity() string })
	if !ok {
		return ""
	}
	return certified.Identity()
}

// relayFailed reports whether a member that relays the socket has dropped it or gone silent.
func relayFailed(socket net.Conn) bool {
	relayed, ok := socket.(interface{ RelayFailed() bool })
	return ok && relayed.RelayFailed()
}

func closeWrite(socket net.Conn) error {
	half, ok := socket.(interface{ CloseWrite() error })
	if !ok {
		return errors.ErrUnsupported
	}
	return half.CloseWrite()
}

// Peek returns what one read of a socket gives within a wait, and a socket that reads from the start
// again. That one keeps the optional methods that a listener gives.
func Peek(socket net.Conn, wait time.Duration) (first []byte, again net.Conn) {
	buffer := make([]byte, readAheadBytes)
	_ = socket.SetReadDeadline(time.Now().Add(wait)) // if it fails, so will the read
	n, _ := socket.Read(buffer)                      // whoever reads next meets any failure again
	_ = socket.SetReadDeadline(time.Time{})
	first = bytes.Clone(buffer[:n])
	return first, &rewound{Conn: socket, first: first}
}

// rewound is a socket whose first bytes have been read already.
type rewound struct {
	net.Conn
	first []byte
}

func (r *rewound) Read(b []byte) (int, error) {
	if len(r.first) == 0 {
		return r.Conn.Read(b)
	}
	n := copy(b, r.first)
	r.first = r.first[n:]
	return n, nil
}

func (r *rewound) CloseWrite() error { return closeWrite(r.Conn) }

func (r *rewound) Dialect() string { return dialect.Of(r.Conn) }

func (r *rewound) Identity() string { return identityOf(r.Conn) }
