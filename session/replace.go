package session

import "strings"

// replace ends the connections that a client has given up, if they are still here under its login.
// Once it returns, no more of their frames run. Otherwise a first attempt that was held up on the
// way could arrive after its resend, and after the duplicate cache has forgotten that.
func (h *Hub) replace(ids, login string) {
	for id := range strings.SplitSeq(ids, ",") {
		h.mu.Lock()
		old := h.sessions[strings.TrimSpace(id)]
		own := old != nil && old.client.Load() != nil && old.info.Login == login
		h.mu.Unlock()
		if own {
			old.expel(nil)
		}
	}
}
