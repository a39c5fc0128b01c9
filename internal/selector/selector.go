// Package selector filters messages by their headers, in the JMS subset of SQL-92.
//
// STOMP headers are all text, so a header takes its type from its use: beside a number it is read
// as a number, and beside a boolean as a boolean. A missing header is NULL, and logic has three
// values; a message matches only when the whole selector is true.
package selector

import "strings"

// A Message gives a selector the headers that it asks for, by their STOMP names.
type Message interface {
	Header(name string) (value string, ok bool)
}

// A Selector is a parsed condition. It never changes, so goroutines may share it.
type Selector struct {
	text string
	root expr
}

// Parse reads a selector. A blank one matches every message, as in JMS.
// The error says at which character the text went wrong, and why.
func Parse(text string) (*Selector, error) {
	if strings.TrimSpace(text) == "" {
		return &Selector{text: text, root: boolValue(true)}, nil
	}
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	return &Selector{text: text, root: root}, nil
}

// Matches reports whether the selector is true of m, rather than false or unknown.
func (s *Selector) Matches(m Message) bool {
	return s.root.eval(m).truth() == yes
}

// String returns the text that was parsed.
func (s *Selector) String() string { return s.text }
