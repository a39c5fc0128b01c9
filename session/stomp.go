package session

import (
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// stomp is the frontend.Protocol of this package, and holds what its sessions share.
type stomp struct {
	config  Config
	hints   hintLogs
	asking  askSchedule
	replace func(id, login string) // see frontend.Frontend.Replace
}

// Greetings has none, since STOMP is the default: a person may type anything, and is told in STOMP
// what was wrong with it.
func (*stomp) Greetings() []string { return nil }

// Subprotocols ends with a name that is not registered, but is all that some clients offer.
func (*stomp) Subprotocols() []string {
	return []string{"v12.stomp", "v11.stomp", "v10.stomp", "stomp"}
}

func (p *stomp) Serve(c *frontend.Conn) error {
	s := p.newSession(c)
	connect, err := s.readConnect()
	if connect == nil {
		return err
	}
	if w := s.handshake(connect); w != nil {
		c.Run(s.read, w.run)
	}
	return nil
}

func (p *stomp) TurnAway(c *frontend.Conn, why *queue.Error) error {
	s := p.newSession(c)
	_, err := s.readFirst()
	if s.metHTTP(err) {
		return c.HandBackHTTP(s.reader.Buffered())
	}
	s.turnAway(why, nil) // the answer is the same whatever came
	return nil
}
