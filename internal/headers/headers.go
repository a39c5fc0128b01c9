// Package headers declares the type of stored headers. Use it as message.Headers.
package headers

import (
	"bytes"
	"iter"
	"slices"

	"github.com/stompd/stompd/protocol"
)

// Block is a list of "name:value\n" lines, escaped as in STOMP 1.2, so that it can be copied to
// most consumers as it is. Order and repeats are kept.
type Block []byte

// Append adds a header whose name and value are not escaped. A NUL in them is left out.
func (b Block) Append(name, value string) Block {
	return protocol.AppendHeader(b, protocol.V12, name, value)
}

// FitsWire reports whether the block can be copied into a frame of STOMP 1.2 as it is. One in a
// data directory may hold a NUL, which would end the frame.
func (b Block) FitsWire() bool { return bytes.IndexByte(b, 0) < 0 }

// All yields each name and value, unescaped. They may share memory with the block.
func (b Block) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for line := range bytes.Lines(b) {
			name, value := split(line)
			if !yield(Unescape(name), Unescape(value)) {
				return
			}
		}
	}
}

// Get returns the first value of a header.
func (b Block) Get(name string) (string, bool) {
	for n, value := range b.All() {
		if string(n) == name {
			return string(value), true
		}
	}
	return "", false
}

// Without returns a copy that lacks the named headers.
func (b Block) Without(names ...string) Block {
	kept := make(Block, 0, len(b))
	for line := range bytes.Lines(b) {
		name, _ := split(line)
		if !slices.Contains(names, string(Unescape(name))) {
			kept = append(kept, line...)
		}
	}
	return kept
}

func split(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(bytes.TrimSuffix(line, []byte{'\n'}), []byte{':'})
	return name, value
}

// Unescape returns a name or value of a block as plain text. It makes a copy if it must, since a
// block may not be changed.
func Unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain, _ := protocol.Unescape(bytes.Clone(text))
	return plain
}
