package session

import (
	"slices"

	"github.com/stompd/stompd/internal/dialect"
)

// habits is a dialect as it applies to one connection. It does not change after the handshake, so
// the reader and the writer may both use it.
type habits struct {
	*dialect.Dialect
	textHasNoLength bool // in this connection's version of STOMP
}

// chooseHabits follows the connection's listener. A client that asks for journal positions is
// written for stompd, as the Go client and the commands are, and has no dialect on any listener.
func (s *session) chooseHabits(agreed offer) habits {
	name := s.conn.Dialect()
	if agreed.wantPosition {
		name = dialect.None
	}
	h := habits{Dialect: dialect.Named(name)}
	h.textHasNoLength = slices.Contains(h.TextHasNoLength, agreed.version.String())
	return h
}

// server returns the server header of CONNECTED.
func (s *session) server() string {
	if s.habits.Server == "" {
		return s.config.Server
	}
	return s.habits.Server + " " + s.config.Server
}
