package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/stompd/stompd/queue"
)

// Connection describes a client for an operator.
type Connection struct {
	ID        string // the session header of its CONNECTED
	Remote    string
	Since     time.Time
	WebSocket bool
	// Version, Login and ClientID are empty until it has connected.
	Version       string
	Login         string
	ClientID      string
	Subscriptions int
	Transactions  int
	HeldBytes     int // in a half-read frame and open transactions
}

// Connections lists the clients, oldest first.
func (h *Hub) Connections() []Connection {
	h.mu.Lock()
	list := make([]Connection, 0, len(h.sessions))
	for _, s := range h.sessions {
		list = append(list, s.info)
	}
	h.mu.Unlock()
	slices.SortFunc(list, func(a, b Connection) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
	})
	return list
}

// Count returns how many connections there are.
func (h *Hub) Count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.sessions)
}

// Connection describes the connection with an id, if there is one.
func (h *Hub) Connection(id string) (Connection, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[id]; s != nil {
		return s.info, true
	}
	return Connection{}, false
}

// ByClient returns the connections of an engine, by the numbers that it knows them by.
func (h *Hub) ByClient(engine *queue.Engine) map[uint64]Connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	known := make(map[uint64]Connection, len(h.sessions))
	for _, s := range h.sessions {
		if client := s.client.Load(); client != nil && s.engine == engine {
			known[client.Number()] = s.info
		}
	}
	return known
}

// Disconnect ends a connection with an ERROR, and reports whether there was one with that id.
func (h *Hub) Disconnect(id string) bool {
	h.mu.Lock()
	s := h.sessions[id]
	h.mu.Unlock()
	if s != nil {
		s.expel(refuse(codeClosedByOperator, "Ask whoever runs the broker.", "an operator closed this connection"))
	}
	return s != nil
}
