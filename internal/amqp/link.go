package amqp

import (
	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

const linkBytes = 1 << 10 // about what a link costs, without its names

// link is what a producer and a consumer have in common. It ends in up to four steps:
//
//	stop        it is over: it sends nothing more, and frames for it are ignored
//	release     the engine is told: deliveries return, transactions roll back, a temporary goes
//	sayDetach   the client is told
//	forget      the client has detached it, and its handle is free
//
// The client, the reader and the engine may each end it, and at the same time. So each of the first
// three may be repeated.
type link struct {
	c       *connection
	session *session
	handle  uint32
	bytes   int

	// One of these is set.
	producer *producer
	consumer *consumer

	made queue.Address // the temporary destination that lasts as long as it does, if any

	attached    bool // our attach is written
	over        bool
	released    bool
	detached    bool // our detach is written
	toldOfError bool // by that detach
	owesFlow    bool
	moves       bool // for `stompd transfer`: see moving.go
}

func (s *session) attach(body []byte) *queue.Error {
	c := s.c
	var theirs wire.Attach
	if err := theirs.Decode(body); err != nil {
		return fromWire(err)
	}
	if s.links[theirs.Handle] != nil {
		s.fail(violation(wire.HandleInUse, "an attach has the handle %d, which another link has", theirs.Handle))
		return nil
	}
	maxLinks := c.config.Subscriptions + maxOtherLinks
	if c.links >= 2*maxLinks {
		return violation(wire.ResourceLimitExceeded, "%d links are attached, or have been refused and not detached", c.links)
	}
	l := &link{c: c, session: s, handle: theirs.Handle, bytes: linkBytes + len(body)}
	s.links[l.handle] = l
	c.links++
	c.heldBytes += l.bytes

	ours := answerTo(&theirs)
	answer := &attachAnswer{link: l, refusing: wire.AppendFrame(nil, s.channel, ours)}
	var refusal *queue.Error
	switch {
	case c.links+len(c.parked) > maxLinks: // one that is parked outlasts its detach
		refusal = frontend.OverLimit("links on this connection", c.links+len(c.parked), maxLinks, "max-subscriptions", "Close some")
	case theirs.Role == wire.Sender:
		refusal = l.attachProducer(&theirs, &ours, answer)
	default:
		refusal = l.attachConsumer(&theirs, &ours, answer)
	}
	if refusal != nil {
		l.release(true)
		c.add(queue.OpNothing, reply{refusal: refusal, then: answer.say})
	}
	answer.accepting = wire.AppendFrame(nil, s.channel, ours)
	c.unreadBytes += len(answer.accepting) + len(answer.refusing)
	if uint32(len(answer.accepting)) > c.peerFrameBytes {
		l.stop()
		answer.tooLong = true
		return violation(wire.FrameSizeTooSmall, "the answer to an attach takes %d bytes, but the client's max-frame-size is %d", len(answer.accepting), c.peerFrameBytes)
	}
	return nil
}

// answerTo returns an attach without the broker's terminus, which is how a link is refused.
func answerTo(theirs *wire.Attach) wire.Attach {
	ours := wire.Attach{
		Name:               theirs.Name,
		Handle:             theirs.Handle,
		Role:               !theirs.Role,
		SenderSettleMode:   theirs.SenderSettleMode,
		ReceiverSettleMode: theirs.ReceiverSettleMode,
		Unsettled:          wire.Optional[wire.Map]{Set: theirs.Unsettled.Set}, // no delivery outlasts its link
	}
	if theirs.Role == wire.Sender {
		ours.Source = theirs.Source
	} else {
		ours.Target = theirs.Target
	}
	return ours
}

// attachAnswer holds both answers to an attach until the engine has decided. They are encoded at once,
// since what they repeat of the client's lies in the reader's buffer.
type attachAnswer struct {
	link                *link
	accepting, refusing []byte
	tooLong             bool // for the client's frames, so the connection is closing
}

// reply is for the one operation that decides whether the link is made.
func (a *attachAnswer) reply() reply { return reply{then: a.say} }

func (a *attachAnswer) say(refusal *queue.Error) {
	l := a.link
	c := l.c
	c.unreadBytes -= len(a.accepting) + len(a.refusing)
	if a.tooLong {
		return
	}
	l.attached = true
	c.endAcceptedRun()
	if refusal == nil {
		c.out = append(c.out, a.accepting...)
		return
	}
	c.out = append(c.out, a.refusing...)
	l.failNow(refusal)
}

func (s *session) detach(body []byte) *queue.Error {
	var theirs wire.Detach
	if err := theirs.Decode(body); err != nil {
		return fromWire(err)
	}
	l := s.links[theirs.Handle]
	if l == nil {
		s.fail(unattached("detach", theirs.Handle))
		return nil
	}
	l.forget()
	if l.over { // this answers our detach, or has crossed it
		return nil
	}
	l.release(theirs.Error == nil)
	answer := reply{then: func(refusal *queue.Error) { l.sayDetach(theirs.Closed, refusal) }}
	if theirs.Closed && theirs.Error == nil && l.consumer != nil {
		l.consumer.unsubscribe(answer)
	} else {
		s.c.add(queue.OpNothing, answer)
	}
	return nil
}

// fail ends a link from our side. It needs the turn.
func (l *link) fail(refusal *queue.Error) {
	if !l.over {
		l.release(false)
		l.c.inTurn(func() { l.sayDetach(true, refusal) })
	}
}

// failNow is fail for the writer.
func (l *link) failNow(refusal *queue.Error) {
	l.stop()
	l.sayDetach(true, refusal)
	l.c.later(func() { l.release(false) })
}

func (l *link) stop() {
	if l.over {
		return
	}
	l.over = true
	if l.producer != nil {
		l.producer.abandonArrival()
	}
	if l.consumer != nil {
		l.consumer.stop()
	}
}

// release needs the turn. After an orderly end, the deliveries that a consumer has not settled return
// uncounted: most were only prefetched, and a client says so of those that its application has seen.
func (l *link) release(orderly bool) {
	l.stop()
	if l.released {
		return
	}
	l.released = true
	if l.producer != nil && l.producer.coordinates {
		l.c.rollBackAllOf(l.producer)
	}
	if l.consumer != nil {
		l.consumer.release(orderly)
	}
	l.deleteTemporary()
}

// mayBeTold reports whether a frame about the link may still be written.
func (l *link) mayBeTold() bool { return l.attached && !l.detached && !l.session.ended }

func (l *link) sayDetach(closed bool, refusal *queue.Error) {
	if l.mayBeTold() {
		l.detached = true
		l.toldOfError = refusal != nil
		say(l.c, l.session.channel, wire.Detach{Handle: l.handle, Closed: closed, Error: l.c.report(refusal)})
	}
}

func (l *link) forget() {
	delete(l.session.links, l.handle)
	l.c.links--
	l.c.freeInTurn(l.bytes)
}
