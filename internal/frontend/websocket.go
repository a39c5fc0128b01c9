package frontend

import (
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/coder/websocket"
)

// The library's Ping and Close wait to read the peer's answer, which is the reader's to read. So
// the writer sends these two frames itself, between messages.
const (
	pingFrame  = "\x89\x00"
	closeFrame = "\x88\x02\x03\xe8" // status 1000, a normal closure
)

// webSocket is the stream of bytes in a WebSocket's messages. The link beneath it has the
// deadlines: a context that ended would close the connection before an ERROR could be sent.
type webSocket struct {
	conn    *websocket.Conn
	message io.Reader // the one being read, or nil
	binary  bool      // no message that is written is text
}

func (w *webSocket) Read(b []byte) (int, error) {
	for {
		if w.message == nil {
			_, message, err := w.conn.Reader(context.Background())
			if err != nil {
				return 0, err
			}
			w.message = message
		}
		n, err := w.message.Read(b)
		if err == io.EOF { // a wrapped EOF is the connection's, not the message's
			w.message = nil
		} else if err != nil {
			return 0, err // the library leaves the bytes of a failed read masked
		}
		if n > 0 {
			return n, nil
		}
	}
}

// writeMessage sends parts as one message, which is text if it can be.
func (w *webSocket) writeMessage(parts [][]byte) error {
	kind := websocket.MessageText
	for _, part := range parts {
		if w.binary || !utf8.Valid(part) {
			kind = websocket.MessageBinary
		}
	}
	if len(parts) == 1 {
		return w.conn.Write(context.Background(), kind, parts[0])
	}
	message, err := w.conn.Writer(context.Background(), kind)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if _, err := message.Write(part); err != nil {
			return errors.Join(err, message.Close())
		}
	}
	return message.Close()
}
