package message

import (
	"bytes"

	"github.com/stompd/stompd/protocol"
)

// In the dialects of ActiveMQ, a sender says that a body is bytes, and not text, by giving its
// content-length. The bytes mark remembers that: it is a content-length line at the very start of
// the stored headers. No sender can forge one, since the broker owns that header and drops it.

var bytesMark = []byte(ContentLength.String() + ":")

// AppendBytesMark appends the mark to a buffer, at the place where a message's headers will start.
func AppendBytesMark(buffer []byte, bodyBytes int) []byte {
	return protocol.AppendNumber(buffer, ContentLength.String(), uint64(bodyBytes))
}

// CutBytesMark returns stored headers without the mark, and reports whether they had it.
func CutBytesMark(stored Headers) (rest Headers, found bool) {
	if !bytes.HasPrefix(stored, bytesMark) {
		return stored, false
	}
	return stored[bytes.IndexByte(stored, '\n')+1:], true
}
