package session

import (
	"crypto/rand"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/queue"
)

// Hub is what the connections of one broker share: their limits, and their memory budget. It
// outlives any one engine.
type Hub struct {
	config   Config
	refusals zerolog.Logger // sampled, since clients decide how many there are
	hints    hintLogs

	tight      atomic.Bool // half of the budget is held, so readers must be frugal
	longLogins seats
	turnedAway seats

	mu        sync.Mutex
	sessions  map[string]*session
	traces    int
	heldBytes int // the sum of the sessions' HeldBytes
}

// NewHub returns a Hub with no connections.
func NewHub(config Config) *Hub {
	return &Hub{
		config:   config,
		refusals: config.Log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Second}),
		hints:    newHintLogs(config.Log),
		sessions: map[string]*session{},

		longLogins: make(seats, max(1, config.MemoryBytes/8/(2*config.ConnectBytes))),
		turnedAway: make(seats, maxTurnedAway),
	}
}

// Serve serves one client, and returns when it has closed conn. That is soon after the engine
// stops, at the latest. The deadlines of conn must work.
func (h *Hub) Serve(conn net.Conn, engine *queue.Engine) {
	s := newSession(h, conn, engine)
	if !h.join(s) {
		h.TurnAway(conn)
		return
	}
	defer s.close()
	defer h.leave(s)
	s.run()
}

func (h *Hub) join(s *session) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.sessions) >= h.config.Connections {
		return false
	}
	s.info.ID = rand.Text()[:16] // not to be guessed, since replaces-session closes the one it names
	h.sessions[s.info.ID] = s
	return true
}

func (h *Hub) leave(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopCharging(s)
	delete(h.sessions, s.info.ID)
	s.endTrace()
}

// usage is what a session has at the end of a batch.
type usage struct{ heldBytes, subscriptions, transactions int }

// account records a session's usage. Past the budget it expels the largest holder, who need not
// be the caller: a client with a small frame must not pay for another's hoard.
func (h *Hub) account(s *session, u usage) {
	h.mu.Lock()
	s.info.Subscriptions, s.info.Transactions = u.subscriptions, u.transactions
	if !s.uncharged {
		h.heldBytes += u.heldBytes - s.info.HeldBytes
		s.info.HeldBytes = u.heldBytes
	}
	h.noteTightness()
	if h.heldBytes <= h.config.MemoryBytes/2 {
		h.mu.Unlock()
		return
	}
	// The largest holds at least what the caller has just added, so one is enough.
	largest := s
	for _, other := range h.sessions {
		if other.info.HeldBytes > largest.info.HeldBytes {
			largest = other
		}
	}
	refusal := refuse(codeLimit, "Commit sooner or send smaller frames, or raise the broker's max-memory setting.",
		"half-read frames and open transactions hold %d bytes, over the limit of %d (half of max-memory), and this connection holds the most: %d",
		h.heldBytes, h.config.MemoryBytes/2, largest.info.HeldBytes)
	h.stopCharging(largest)
	h.mu.Unlock()
	largest.expel(refusal)
}

// stopCharging frees the share of a session that is ending. The caller holds h.mu.
func (h *Hub) stopCharging(s *session) {
	h.heldBytes -= s.info.HeldBytes
	s.info.HeldBytes, s.uncharged = 0, true
	h.noteTightness()
}

func (h *Hub) noteTightness() { h.tight.Store(h.heldBytes > h.config.MemoryBytes/4) }
