// Package selector filters messages by their headers, in the JMS subset of SQL-92.
//
// STOMP headers are all text, so a header takes its type from its use: beside a number it is read
// as a number, and beside a boolean as a boolean. A missing header is NULL, and logic has three
// values; a message matches only when the whole selector is true.
//
// A message that came by AMQP has typed properties instead, and for it the rules of JMS hold to
// the letter: see [Selector.MatchesTyped].
package selector

import (
	"strings"

	"github.com/stompd/stompd/internal/message"
)

// A Message gives a selector the headers that it asks for, by their STOMP names.
type Message interface {
	Header(name string) (value string, ok bool)
}

// A Selector is a parsed condition. It never changes, so goroutines may share it.
type Selector struct {
	text  string
	root  expr
	names int
}

// Parse reads a selector. A blank one matches every message, as in JMS.
// The error says at which character the text went wrong, and why.
func Parse(text string) (*Selector, error) {
	if strings.TrimSpace(text) == "" {
		return &Selector{text: text, root: boolValue(true)}, nil
	}
	return parse(text)
}

// Matches reports whether the selector is true of m, rather than false or unknown.
func (s *Selector) Matches(m Message) bool {
	return s.root.eval(m).truth() == yes
}

// MatchesTyped is Matches for a message that has typed properties. No value changes its type: a
// string never equals a number, and arithmetic is Java's. m is asked only for what the broker knows
// of the message: "expires", and names with a hyphen, such as "dead-letter-reason".
func (s *Selector) MatchesTyped(m Message, properties message.Properties) bool {
	t := typed{m, properties}
	return t.truth(s.root) == yes
}

// Names returns how many times the text names a header or a property, which is what matching costs.
func (s *Selector) Names() int { return s.names }

// String returns the text that was parsed.
func (s *Selector) String() string { return s.text }
