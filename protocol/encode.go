package protocol

import (
	"bytes"
	"strconv"
)

// AppendCommand starts a frame.
func AppendCommand(b []byte, c Command) []byte {
	b = append(b, commandNames[c]...)
	return append(b, '\n')
}

// AppendHeader appends a header line, escaped for v. CONNECT and CONNECTED take V10 whatever the
// connection's version.
//
// No name or value can break the frame or forge a header. What 1.0 cannot carry, a line end or a
// colon in a name, is spelled as 1.2 would escape it. A NUL, which no version can, is left out.
func AppendHeader[N, V string | []byte](b []byte, v Version, name N, value V) []byte {
	b = appendEscaped(b, &nameEscapes[v], name)
	b = append(b, ':')
	b = appendEscaped(b, &valueEscapes[v], value)
	return append(b, '\n')
}

// AppendNumber appends a header whose name needs no escaping and whose value is a number.
func AppendNumber(b []byte, name string, n uint64) []byte {
	b = append(b, name...)
	b = append(b, ':')
	b = strconv.AppendUint(b, n, 10)
	return append(b, '\n')
}

// AppendBody ends the headers and the frame. A body that may hold a NUL needs content-length.
func AppendBody(b, body []byte) []byte {
	b = append(b, '\n')
	b = append(b, body...)
	return append(b, 0, '\n')
}

// escapes gives, for each byte, the letter that follows the backslash, or 0 to leave it alone.
type escapes [256]byte

// omit, in place of a letter, leaves the byte out.
const omit = 1

var (
	valueEscapes = [...]escapes{
		V10: {0: omit, '\n': 'n', '\r': 'r'},
		V11: {0: omit, '\n': 'n', ':': 'c', '\\': '\\'},
		V12: {0: omit, '\n': 'n', '\r': 'r', ':': 'c', '\\': '\\'},
	}
	nameEscapes = [...]escapes{
		V10: {0: omit, '\n': 'n', '\r': 'r', ':': 'c'},
		V11: valueEscapes[V11],
		V12: valueEscapes[V12],
	}
	unescapes = [256]byte{'n': '\n', 'r': '\r', 'c': ':', '\\': '\\'}
)

func appendEscaped[T string | []byte](b []byte, table *escapes, text T) []byte {
	from := 0
	for i := range len(text) {
		letter := table[text[i]]
		if letter == 0 {
			continue
		}
		b = append(b, text[from:i]...)
		from = i + 1
		if letter != omit {
			b = append(b, '\\', letter)
		}
	}
	return append(b, text[from:]...)
}

// Unescape undoes escapes in place. An undefined one is kept as written, and the first such is
// also returned.
func Unescape(text []byte) (plain, undefined []byte) {
	first := bytes.IndexByte(text, '\\')
	if first < 0 {
		return text, nil
	}
	plain = text[:first]
	for i := first; i < len(text); i++ {
		c := text[i]
		switch {
		case c != '\\':
		case i+1 < len(text) && unescapes[text[i+1]] != 0:
			i++
			c = unescapes[text[i]]
		case undefined == nil:
			undefined = bytes.Clone(text[i:min(i+2, len(text))])
		}
		plain = append(plain, c)
	}
	return plain, undefined
}
