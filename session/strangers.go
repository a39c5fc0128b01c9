package session

import (
	"fmt"
	"net"
	"time"

	"github.com/stompd/stompd/protocol"
)

const (
	maxTurnedAway = 256
	// turnAwayWait is for a client's first words, which say whether it needs its ERROR in a WebSocket.
	turnAwayWait = time.Second
)

// seats bound how many connections do something at once.
type seats chan struct{}

func (s seats) take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s seats) leave() { <-s }

// TurnAway tells a client that it is over max-connections, and closes conn. In a flood of those it
// only closes.
func (h *Hub) TurnAway(conn net.Conn) {
	s := newSession(h, conn, nil)
	defer s.close()
	if !h.turnedAway.take() {
		return
	}
	defer h.turnedAway.leave()
	_, _ = s.awaitConnect(turnAwayWait) // the answer is the same whatever comes
	s.turnAway(overLimit("connections", h.config.Connections+1, h.config.Connections, "max-connections", "Close unused connections"), nil)
}

// takeSeat lets a client that has not logged in hold more than a few KiB. Such clients have a
// budget of their own, so that they cannot get a user's connection closed for its memory.
func (s *session) takeSeat() error {
	if s.seated = s.seated || s.hub.longLogins.take(); s.seated {
		return nil
	}
	return &protocol.FrameError{
		Code:    codeLimit,
		Message: fmt.Sprintf("%d connections are in the middle of a long CONNECT or handshake, which takes an eighth of max-memory", cap(s.hub.longLogins)),
		Advice:  "Connect again in a moment, or with fewer headers.",
	}
}

func (s *session) leaveSeat() {
	if s.seated {
		s.seated = false
		s.hub.longLogins.leave()
	}
}
