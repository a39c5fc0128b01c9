package session

import (
	"errors"
	"strings"
	"time"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// readConnect returns the client's first frame. If none comes, it deals with the client and returns
// nil, and the error for the frontend: see frontend.Protocol.
func (s *session) readConnect() (*request, error) {
	f, err := s.readFirst()
	if s.metHTTP(err) {
		return nil, s.conn.HandBackHTTP(s.reader.Buffered())
	}
	s.conn.EndHandshake()
	if err != nil {
		s.turnAway(s.explain(err))
		return nil, nil
	}
	s.traceIn(f)
	s.request.load(f)
	return &s.request, nil
}

// metHTTP reports whether readFirst found a request that may ask for a WebSocket.
func (s *session) metHTTP(err error) bool {
	return errors.Is(err, protocol.ErrHTTP) && !s.conn.IsWebSocket()
}

// readFirst reads one frame, within the limits for a client that has not logged in.
func (s *session) readFirst() (*protocol.Frame, error) {
	limits := s.config.Limits
	limits.FrameBytes = s.config.ConnectBytes
	s.reader = protocol.NewReader(s.conn, protocol.FromClient, limits)
	s.reader.Frugal = true
	for {
		if name := frontend.ForeignProtocol(s.reader.Buffered()); name != "" {
			return nil, frontend.Refuse(codeWrongProtocol, "Use a client of STOMP or AMQP 1.0.", "the client speaks %s, which this port does not take", name)
		}
		f, err := s.reader.Next()
		if f != nil || err != nil {
			return f, err
		}
		if s.reader.Borrowing() > 0 {
			if refusal := s.conn.ReserveLongLogin(); refusal != nil {
				return nil, refusal
			}
		}
		if err := s.reader.Fill(); err != nil {
			return nil, err
		}
	}
}

// handshake makes the session a client of the engine, and returns a writer that will answer the
// CONNECT. It returns nil if it has turned the client away.
func (s *session) handshake(r *request) *writer {
	agreed := s.readOffer(r)
	if r.refusal != nil {
		s.turnAwayConnect(r)
		return nil
	}
	s.reader.Version = agreed.version
	s.reader.Limits = s.config.Limits
	s.habits = s.chooseHabits(agreed)
	s.clientID = agreed.clientID
	s.heartBeats = agreed.sends > 0
	s.silence = s.config.ConnectionTTL
	if s.heartBeats {
		s.silence = time.Duration(float64(agreed.sends) * deadAfterIntervals)
	}
	for id := range strings.SplitSeq(string(r.text(message.ReplacesSession)), ",") {
		s.replace(strings.TrimSpace(id), agreed.login)
	}
	if agreed.wantPosition {
		agreed.position = s.conn.Engine().Position()
	}
	s.conn.Connect(frontend.Peer{Protocol: "stomp", Version: agreed.version.String(), Login: agreed.login, ClientID: agreed.clientID}, s.silence)
	return newWriter(s, agreed)
}

// turnAwayConnect answers a first frame that has been refused.
func (s *session) turnAwayConnect(r *request) { s.turnAway(r.refusal, r.text(message.Receipt)) }

// turnAway ends a client that the engine has not met, with an ERROR if there is a refusal.
func (s *session) turnAway(refusal *queue.Error, receipt []byte) {
	out := newOutput(s)
	closed := queue.Event{Err: refusal, HasReceipt: receipt != nil, Receipt: string(receipt)}
	s.forget()
	s.conn.Dismiss(refusal, func() {
		out.takeBuffers()
		out.refusal(&closed)
		out.flush()
		out.releaseBuffers()
	})
}
