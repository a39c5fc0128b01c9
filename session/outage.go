package session

import (
	"bytes"
	"net"
	"time"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
)

// While a cluster has no live node, a client is held and then closed without a word, since many
// clients take an ERROR for final and would not try again. One that would rather know why says so
// in its CONNECT, by this line.
var askForOutage = []byte("\n" + message.ExplainOutage.String() + ":true\n")

const screenWait = 250 * time.Millisecond

// Screen looks at the first bytes of a client that has come while no node is live. If the client
// asks why, Screen tells it what outage says, closes conn and returns nil. Otherwise it returns a
// connection that reads from the start again.
func (h *Hub) Screen(conn net.Conn, outage func() error) net.Conn {
	first, again := frontend.Peek(conn, screenWait)
	if !bytes.Contains(first, askForOutage) {
		return again
	}
	frontend.Of(h).Answer(again, func(c *frontend.Conn) error {
		return h.stomp.newSession(c).explainOutage(outage)
	})
	return nil
}

// explainOutage answers a CONNECT with an ERROR. Only a user learns the names of the members.
func (s *session) explainOutage(outage func() error) error {
	connect, err := s.readConnect()
	if connect == nil {
		return err
	}
	s.readOffer(connect)
	if connect.refusal == nil {
		connect.refuse(codeClusterDown, "See stompd cluster status.", "%v", outage())
	}
	s.turnAwayConnect(connect)
	return nil
}
