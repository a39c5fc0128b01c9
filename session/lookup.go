package session

import "github.com/stompd/stompd/queue"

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
