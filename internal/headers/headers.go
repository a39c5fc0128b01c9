// Package headers holds a message's user headers in the form in which they are stored.
package headers

import (
	"bytes"
	"iter"
	"strings"
)

// Block is a list of "name:value\n" lines, escaped as in STOMP 1.2, so that it can be copied to
// most consumers as it is. Order and repeats are kept.
type Block []byte

// Append adds a header whose name and value are not escaped.
func (b Block) Append(name, value string) Block {
	b = append(appendEscaped(b, name), ':')
	return append(appendEscaped(b, value), '\n')
}

// All yields each name and value, unescaped. They may share memory with the block.
func (b Block) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for line := range bytes.Lines(b) {
			if name, value := split(line); !yield(unescape(name), unescape(value)) {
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
lines:
	for line := range bytes.Lines(b) {
		name, _ := split(line)
		for _, unwanted := range names {
			if string(unescape(name)) == unwanted {
				continue lines
			}
		}
		kept = append(kept, line...)
	}
	return kept
}

func split(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(bytes.TrimSuffix(line, []byte{'\n'}), []byte{':'})
	return name, value
}

// The byte at each place of special is written as a backslash and the same place of codes.
const special, codes = "\\\n\r:", `\nrc`

func appendEscaped(b Block, text string) Block {
	for {
		i := strings.IndexAny(text, special)
		if i < 0 {
			return append(b, text...)
		}
		b = append(append(b, text[:i]...), '\\', codes[strings.IndexByte(special, text[i])])
		text = text[i+1:]
	}
}

func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			if code := strings.IndexByte(codes, text[i+1]); code >= 0 {
				c = special[code]
				i++
			}
		}
		plain = append(plain, c)
	}
	return plain
}
