package protocol

import (
	"bytes"
	"errors"
	"fmt"
)

// errHangUp means that a person pressed Ctrl-C or Ctrl-D in telnet.
var errHangUp = errors.New("hung up from the keyboard")

// ErrHTTP means that an HTTP request stands where a frame should. Reader.Buffered starts with it.
var ErrHTTP = errors.New("an HTTP request instead of a STOMP frame")

// ErrTLS means that a TLS handshake stands where a frame should.
var ErrTLS = errors.New("a TLS handshake instead of a STOMP frame")

// FrameError says why input is not an acceptable frame.
type FrameError struct {
	Code    string // "malformed-frame", "unknown-command", "invalid-header" or "limit-exceeded"
	Message string // the cause, on one line
	Advice  string // the cure
	Receipt []byte // the frame's receipt header; nil if none had been read
}

func (e *FrameError) Error() string { return e.Code + ": " + e.Message }

func malformed(advice, format string, args ...any) *FrameError {
	return &FrameError{Code: "malformed-frame", Message: fmt.Sprintf(format, args...), Advice: advice}
}

func overLimit(what string, seen int64, unit, setting string, limit int) *FrameError {
	return &FrameError{
		Code:    "limit-exceeded",
		Message: fmt.Sprintf("%s %d %s, over the limit of %d (%s)", what, seen, unit, limit, setting),
		Advice:  "Send less in one frame, or raise the broker's " + setting + " setting.",
	}
}

const commandAdvice = `The commands are CONNECT, STOMP, SEND, SUBSCRIBE, UNSUBSCRIBE, ACK, NACK, BEGIN,
COMMIT, ABORT and DISCONNECT. A frame is a command, headers, an empty line, a body
and a NUL (Ctrl-@, shown here as ^@). For example:

CONNECT

^@
SEND
destination:/queue/a

hello^@

If this text was part of a body, send that body with a content-length header.`

// isHTTP reports whether a line starts an HTTP request.
func isHTTP(line []byte) bool {
	return bytes.HasSuffix(line, []byte(" HTTP/1.1")) || bytes.HasSuffix(line, []byte(" HTTP/1.0")) || string(line) == "PRI * HTTP/2.0"
}

func (s Sender) unknownCommand(line []byte) error {
	if s == FromClient && isHTTP(line) {
		return ErrHTTP
	}
	e := &FrameError{Code: "unknown-command", Message: fmt.Sprintf("unknown command %.40q", line), Advice: commandAdvice}
	if bytes.HasPrefix(line, []byte("AMQP")) {
		e.Advice = "This broker speaks STOMP only, not AMQP. Use a STOMP client."
	}
	if s == FromServer {
		e.Advice = "Check that the address is that of a STOMP broker."
	}
	return e
}
