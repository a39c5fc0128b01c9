package frontend

import (
	"errors"
	"net"
	"slices"
)

// readAheadBytes is the size of a read that looks for a greeting.
const readAheadBytes = 4 << 10

// ErrAnswered is what a read returns once the client's HTTP request has been answered, and not with
// a WebSocket. There is nothing more to tell that client.
var ErrAnswered = errors.New("not a WebSocket handshake that we accept")

// stream is the bytes of a client: those of its link, or those in the messages of its WebSocket.
//
//   - What was read ahead comes first, and then the error that ended the reading ahead, once. So
//     looking at the first bytes changes nothing for whoever reads next.
//   - After a write has failed nothing more is written, so no frame follows half of another.
//   - One goroutine reads at a time, and one writes. socket is set before there are two.
type stream struct {
	link   *link
	socket *webSocket // nil without WebSocket

	unread    []byte
	unreadErr error

	writeErr error
}

func (s *stream) read(b []byte) (int, error) {
	if len(s.unread) > 0 {
		n := copy(b, s.unread)
		s.unread = s.unread[n:]
		if len(s.unread) == 0 {
			s.unread = nil // frees the buffer
		}
		return n, nil
	}
	if err := s.unreadErr; err != nil {
		s.unreadErr = nil
		return 0, err
	}
	return s.readFresh(b)
}

func (s *stream) readFresh(b []byte) (int, error) {
	if s.socket != nil {
		return s.socket.Read(b)
	}
	return s.link.Read(b)
}

// readAhead adds one read to s.unread, and reports whether it did.
func (s *stream) readAhead() bool {
	if s.unreadErr != nil {
		return false
	}
	had := len(s.unread)
	s.unread = slices.Grow(s.unread, readAheadBytes)
	n, err := s.readFresh(s.unread[had : had+readAheadBytes])
	s.unread = s.unread[:had+n]
	s.unreadErr = err
	return n > 0 || err == nil
}

// putBack has the next read start with a copy of b.
func (s *stream) putBack(b []byte) { s.unread = slices.Concat(b, s.unread) }

// upgrade has answer deal with the HTTP request that the unread bytes start. answer returns nil if
// it has made no WebSocket of the link.
func (s *stream) upgrade(answer func(l *link, alreadyRead []byte) *webSocket) {
	s.socket = answer(s.link, s.unread)
	s.unread = nil
	if s.socket == nil {
		s.unreadErr = ErrAnswered
	}
}

// write sends parts as one: in a single message on a WebSocket, and otherwise in a gathered write.
func (s *stream) write(parts [][]byte) {
	switch {
	case s.writeErr != nil:
	case s.socket != nil:
		s.writeErr = s.socket.writeMessage(parts)
	case len(parts) == 1:
		_, s.writeErr = s.link.Write(parts[0])
	default:
		gathered := append(net.Buffers(nil), parts...)
		_, s.writeErr = gathered.WriteTo(s.link.Conn)
	}
}

// writeControl writes a control frame of WebSocket, if this is one.
func (s *stream) writeControl(frame string) {
	if s.socket != nil && s.writeErr == nil {
		_, s.writeErr = s.link.Write([]byte(frame))
	}
}

// closeWrite tells the peer that nothing more will come.
func (s *stream) closeWrite() {
	s.writeControl(closeFrame)
	_ = closeWrite(s.link.Conn) // the whole connection is closed soon in any case
}

func (s *stream) close() {
	if s.socket != nil {
		_ = s.socket.conn.CloseNow() // nobody is left to tell
	}
	_ = s.link.Close()
}
