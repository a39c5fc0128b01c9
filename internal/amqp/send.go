package amqp

import (
	"cmp"

	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/queue"
)

// receive takes a delivery that has arrived whole.
func (p *producer) receive(a *arrival) {
	c := p.c
	p.unanswered++
	r := reply{from: p, id: a.id, settled: a.settled, refusal: a.refusal}
	if p.coordinates && r.refusal == nil {
		p.command(a.payload, r)
		return
	}
	var m queue.Message
	if r.refusal == nil {
		r.refusal = p.readMessage(a.payload, &m)
	}
	switch {
	case a.txnID != nil:
		p.sendInTransaction(a.txnID, &m, r)
	case r.refusal != nil || m.To.Kind == 0:
		c.add(queue.OpNothing, r)
	case p.moves:
		p.sendMoved(&m, a.payload, r)
	default:
		c.add(queue.OpSend, r).Message = m
	}
}

// readMessage fills m, whose bytes stay in the payload. It leaves m empty if the message is for a
// temporary topic that is gone. As with a reply queue, its sender is not at fault.
func (p *producer) readMessage(payload []byte, m *queue.Message) *queue.Error {
	c := p.c
	in, err := mapping.Read(payload, mapping.Arrival{
		Now:             c.batch.Now(),
		MaxHeadBytes:    maxHeadBytes,
		IDIsDuplicateID: c.config.MessageIDIsDuplicateID,
		Scratch:         &c.batch.Scratch,
		SpellReplyTo:    c.router.spellReplyTo,
		Sender:          c.conn.Sender(),
	})
	if err != nil {
		return fromWire(err)
	}
	refusal := cmp.Or(
		c.config.checkBody(payload),
		checkLength("a duplicate id", len(in.DuplicateID), c.config.DuplicateIDBytes, "max-duplicate-id-size"),
		c.config.checkName("a group id", len(in.Group)),
		c.config.checkName("a last-value key", len(in.LastValueKey)),
	)
	if refusal != nil {
		return refusal
	}
	to, refusal := p.routeOf(in.To)
	if refusal != nil || c.router.isGone(&to) {
		return refusal
	}
	*m = queue.Message{
		To:           to.target(),
		QueueFirst:   to.guessed,
		Headers:      in.Headers,
		Body:         in.Body,
		Properties:   in.Properties,
		DuplicateID:  in.DuplicateID,
		CopyOf:       in.CopyOf,
		Group:        in.Group,
		LastValueKey: in.LastValueKey,
		Expires:      in.Expires,
		DeliverAt:    in.DeliverAt,
		Priority:     in.Priority,
	}
	return nil
}

func (p *producer) routeOf(to mapping.Address) (route, *queue.Error) {
	if p.to != nil {
		return *p.to, nil
	}
	return p.c.router.relay(to)
}

// checkBody holds the body sections of a sound message to max-body-size.
func (c *Config) checkBody(payload []byte) *queue.Error {
	const sectionBytes = 8 // a descriptor, a type and a size
	var sections wire.Message
	if len(payload) > c.BodyBytes && sections.Split(payload) == nil && len(sections.Body)-sectionBytes > c.BodyBytes {
		return c.tooLarge(len(sections.Body) - sectionBytes)
	}
	return nil
}

// acceptedRun is a range of a session's deliveries that are accepted, and have no disposition yet. One
// sync confirms many messages, and so one frame may.
type acceptedRun struct {
	session     *session // nil for none
	first, last wire.Serial
}

func (p *producer) accept(id wire.Serial) {
	run := &p.c.accepted
	switch {
	case !p.mayBeTold():
	case run.session == p.session && id == run.last+1:
		run.last = id
	default:
		p.c.endAcceptedRun()
		*run = acceptedRun{session: p.session, first: id, last: id}
	}
}

// endAcceptedRun must come before any other frame that could end the link or its session.
func (c *connection) endAcceptedRun() {
	run := c.accepted
	if run.session == nil {
		return
	}
	c.accepted = acceptedRun{}
	say(c, run.session.channel, wire.Disposition{
		Role:    wire.Receiver,
		First:   run.first,
		Last:    wire.Optional[wire.Serial]{Value: run.last, Set: run.last != run.first},
		Settled: true,
		State:   wire.State{Kind: wire.Accepted},
	})
}

// reject fails a delivery, or its link if the client would not hear of that. If the link has gone, the close tells.
func (p *producer) reject(r *reply, refusal *queue.Error) {
	c := p.c
	switch {
	case r.settled && !p.mayBeTold() && !p.toldOfError:
		c.conn.LogFailure(refusal)
		c.untold = cmp.Or(c.untold, refusal)
	case r.settled || !p.mayReject:
		p.failNow(refusal)
	default:
		p.sayOutcome(r, wire.Reject(c.report(refusal)))
	}
}

func (p *producer) sayOutcome(r *reply, outcome wire.State) {
	if p.mayBeTold() && !r.settled {
		say(p.c, p.session.channel, wire.Disposition{Role: wire.Receiver, First: r.id, Settled: true, State: outcome})
	}
}
