// Package protocol reads and writes the frames of STOMP 1.0, 1.1 and 1.2. It knows nothing of
// brokers, and serves either end of a connection.
//
// A [Reader] parses frames in place, within [Limits]. To write one, call [AppendCommand], any
// number of [AppendHeader] and [AppendNumber], and [AppendBody].
package protocol

import "bytes"

// Version is a version of STOMP. It decides how headers are escaped.
type Version uint8

// The versions, oldest first.
const (
	V10 Version = iota
	V11
	V12
)

func (v Version) String() string { return [...]string{"1.0", "1.1", "1.2"}[v] }

// Command is the first line of a frame.
type Command uint8

// The commands that clients send, then those that servers send. STOMP is read as Connect.
const (
	Connect Command = iota + 1
	Send
	Subscribe
	Unsubscribe
	Ack
	Nack
	Begin
	Commit
	Abort
	Disconnect

	Connected
	Message
	Receipt
	Error
)

var commandNames = [...]string{
	Connect: "CONNECT", Send: "SEND", Subscribe: "SUBSCRIBE", Unsubscribe: "UNSUBSCRIBE",
	Ack: "ACK", Nack: "NACK", Begin: "BEGIN", Commit: "COMMIT", Abort: "ABORT",
	Disconnect: "DISCONNECT", Connected: "CONNECTED", Message: "MESSAGE", Receipt: "RECEIPT",
	Error: "ERROR",
}

func (c Command) String() string { return commandNames[c] }

// hasBody reports whether content-length frames the body. On other frames it is ignored, since
// some clients copy all of a MESSAGE's headers into their ACK.
func (c Command) hasBody() bool { return c == Send || c == Message || c == Error }

// Sender says which end of a connection wrote the frames that a Reader reads.
type Sender uint8

// The two ends.
const (
	FromClient Sender = iota
	FromServer
)

// command finds the sender's command on a line, in any letter case.
func (s Sender) command(line []byte) (Command, bool) {
	first, last := Connect, Disconnect
	if s == FromServer {
		first, last = Connected, Error
	}
	for c := first; c <= last; c++ {
		if string(line) == commandNames[c] {
			return c, true
		}
	}
	line = Trim(line)
	for c := first; c <= last; c++ {
		if bytes.EqualFold(line, []byte(commandNames[c])) {
			return c, true
		}
	}
	return Connect, s == FromClient && bytes.EqualFold(line, []byte("STOMP"))
}

// Header is one header, unescaped and not trimmed.
type Header struct{ Name, Value []byte }

// Frame is a frame that was read. Its headers are in order, with repeats.
type Frame struct {
	Command Command
	Headers []Header
	Body    []byte
}

// Get returns the first value of a header.
func (f *Frame) Get(name string) (value []byte, ok bool) {
	for i := range f.Headers {
		if h := &f.Headers[i]; string(h.Name) == name {
			return h.Value, true
		}
	}
	return nil, false
}

// Trim takes spaces and tabs off both ends of text. It returns nil only for nil.
func Trim(text []byte) []byte {
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
