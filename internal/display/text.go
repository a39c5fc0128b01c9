// Package display writes for people: quantities, progress, and others' text made harmless to a terminal.
package display

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// IsTerminal reports whether a person is at the other end of f.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// steers reports whether r could move a terminal's cursor, change its state or reorder its text.
func steers(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Harmless spells out characters that could steer a terminal, and bytes that are not UTF-8.
func Harmless(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r == utf8.RuneError || steers(r)):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case steers(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// PrintJSON writes one harmless line.
func PrintJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(HarmlessJSON{out})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// HarmlessJSON escapes what JSON encoders leave for a terminal to act on, which keeps its meaning.
// Each write must be whole lines of JSON.
type HarmlessJSON struct{ Out io.Writer }

func (h HarmlessJSON) Write(lines []byte) (int, error) {
	escaped := make([]byte, 0, len(lines))
	for _, r := range string(lines) {
		if steers(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	if _, err := h.Out.Write(escaped); err != nil {
		return 0, err
	}
	return len(lines), nil
}
