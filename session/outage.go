package session

import (
	"bytes"
	"errors"
	"net"
	"time"

	"github.com/stompd/stompd/internal/dialect"
	"github.com/stompd/stompd/internal/message"
)

// While a cluster has no live node, a client is held and then closed without a word, since many
// clients take an ERROR for final and would not try again. One that would rather know why says so
// in its CONNECT, by this header.
const askForOutage = "\nexplain-outage:true\n"

const (
	screenWait  = 250 * time.Millisecond
	screenBytes = 4 << 10
)

// Screen looks at the first bytes of a client that has come while no node is live. If the client
// asks why, Screen tells it what outage says, closes conn and returns nil. Otherwise it returns a
// connection that reads from the start again.
func (h *Hub) Screen(conn net.Conn, outage func() error) net.Conn {
	first := make([]byte, screenBytes)
	_ = conn.SetReadDeadline(time.Now().Add(screenWait)) // if it fails, so will the read
	n, _ := conn.Read(first)                             // whoever reads next meets any failure again
	_ = conn.SetReadDeadline(time.Time{})
	screened := &rewound{Conn: conn, first: bytes.Clone(first[:n])}
	if !bytes.Contains(screened.first, []byte(askForOutage)) {
		return screened
	}
	s := newSession(h, screened, nil)
	defer s.close()
	s.explainOutage(outage)
	return nil
}

// explainOutage answers a CONNECT with an ERROR. Only a user learns the names of the members.
func (s *session) explainOutage(outage func() error) {
	f, err := s.awaitConnect(turnAwayWait)
	if err != nil {
		s.turnAway(s.explain(err))
		return
	}
	r := &s.request
	r.load(f)
	s.readOffer(r)
	if r.refusal == nil {
		r.fail(refuse(codeClusterDown, "See stompd cluster status.", "%v", outage()))
	}
	s.turnAway(r.refusal, r.text(message.Receipt))
}

// rewound is a connection whose first bytes have been read already. It passes on the optional
// methods that a relay and a session look for.
type rewound struct {
	net.Conn
	first []byte
}

func (c *rewound) Read(b []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, c.first)
	c.first = c.first[n:]
	return n, nil
}

func (c *rewound) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *rewound) Dialect() string { return dialect.Of(c.Conn) }

func (c *rewound) Identity() string {
	if certified, ok := c.Conn.(interface{ Identity() string }); ok {
		return certified.Identity()
	}
	return ""
}
