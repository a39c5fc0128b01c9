package amqpconn

import (
	"fmt"

	"github.com/stompd/stompd/internal/amqp/wire"
)

// Prefetch lets the broker deliver until so many messages have not been accepted.
func (l *Link) Prefetch(messages int) {
	l.prefetch = uint32(messages)
	l.refill()
}

// refill tops the credit up once a quarter of it has come free.
func (l *Link) refill() {
	used := l.held + l.credit
	if !l.attached || used >= l.prefetch || l.prefetch-used < l.prefetch/4 {
		return
	}
	l.credit = l.prefetch - l.held
	l.sayFlow(false)
}

// Drain asks an attached link that has no Prefetch for up to so many of the messages that are ready.
// If there are fewer, Drained follows them. Otherwise it may, or may not.
func (l *Link) Drain(messages int) {
	l.credit = uint32(messages)
	l.draining = true
	l.sayFlow(true)
}

// Accept settles one delivery as accepted.
func (l *Link) Accept(id wire.Serial) { l.Answer(id, wire.State{Kind: wire.Accepted}, true) }

// Answer gives one delivery any outcome. If the client does not settle it, the broker does, with Settled.
func (l *Link) Answer(id wire.Serial, outcome wire.State, settle bool) {
	say(l.c, wire.Disposition{Role: wire.Receiver, First: id, Settled: settle, State: outcome})
	l.held--
	l.refill()
}

func (c *Conn) handleTransfer(body []byte) error {
	var t wire.Transfer
	if err := t.Decode(body); err != nil {
		return err
	}
	l, err := c.linkOf(t.Handle)
	if err != nil {
		return err
	}
	c.nextIncomingID++
	first := !l.arriving
	if first {
		if format := t.MessageFormat.Value; format != 0 {
			return fmt.Errorf("%s has a message of the format %#x, which is not AMQP's own", l.about, format)
		}
		l.id = t.DeliveryID.Value
		l.parts = l.parts[:0]
		l.count++
		l.credit -= min(l.credit, 1)
		l.held++
	}
	l.arriving = t.More && !t.Aborted
	switch {
	case t.Aborted:
		l.held--
		l.refill()
		return nil
	case len(l.parts)+len(t.Payload) > maxMessageBytes:
		return fmt.Errorf("%s has a message of more than %d bytes", l.about, maxMessageBytes)
	case t.More || !first:
		l.parts = append(l.parts, t.Payload...)
		t.Payload = l.parts
	}
	if !t.More {
		c.event.Kind = Delivered
		c.event.Link = l
		c.event.ID = l.id
		c.event.Payload = t.Payload
	}
	return nil
}
