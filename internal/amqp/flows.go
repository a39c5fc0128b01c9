package amqp

import (
	"slices"

	"github.com/stompd/stompd/internal/amqp/wire"
)

// flows lists the sessions and links that owe the client a flow. A flow tells the state at the moment
// it is written, so any number of reasons for one are met by one frame.
type flows struct {
	sessions []*session
	links    []*link
}

func (f *flows) any() bool { return len(f.sessions)+len(f.links) > 0 }

func (s *session) oweFlow() {
	if !s.owesFlow {
		s.owesFlow = true
		s.c.flows.sessions = append(s.c.flows.sessions, s)
	}
}

func (l *link) oweFlow() {
	if !l.owesFlow {
		l.owesFlow = true
		l.c.flows.links = append(l.c.flows.links, l)
	}
}

// sayFlows keeps back only those that would come before our begin or attach.
func (c *connection) sayFlows() {
	c.flows.links = slices.DeleteFunc(c.flows.links, func(l *link) bool {
		if l.attached && !l.over {
			l.owesFlow = false
			l.sayFlow()
		}
		return l.attached
	})
	c.flows.sessions = slices.DeleteFunc(c.flows.sessions, func(s *session) bool {
		if s.begun && !s.over {
			s.owesFlow = false
			say(c, s.channel, s.newFlow())
		}
		return s.begun
	})
}

// newFlow returns the session's part of a flow, which renews our window.
func (s *session) newFlow() wire.Flow {
	s.windowLeft = incomingWindow
	return wire.Flow{
		NextIncomingID: wire.Some(s.nextIncomingID),
		IncomingWindow: incomingWindow,
		NextOutgoingID: s.nextOutgoingID,
		OutgoingWindow: outgoingWindow,
	}
}

func (l *link) sayFlow() {
	f := l.session.newFlow()
	f.Handle = wire.Some(l.handle)
	if l.producer != nil {
		l.producer.describe(&f)
	} else {
		l.consumer.describe(&f)
	}
	say(l.c, l.session.channel, f)
}
