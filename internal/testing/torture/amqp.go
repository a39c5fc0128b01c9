package main

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/amqpconn"
	"github.com/stompd/stompd/internal/testing/torture/history"
)

var errMemberBehind = errors.New("the format cannot be raised yet")

// amqpSpeaker sends on the anonymous relay. Outside a transaction it lets the broker settle first,
// which is the receipt of an outcome.
type amqpSpeaker struct {
	*conn
	wire                         *amqpconn.Conn
	relay, coordinator, receiver *amqpconn.Link
	transaction                  []byte // the id of the open one
	subscribing                  *history.Op

	// The ops that wait for the outcome of a send, by its number, and for a delivery to be settled.
	sent     map[uint64]*tally
	answered map[wire.Serial]*tally
	payload  []byte
	body     []byte
}

// tally counts the answers that an op lacks.
type tally struct {
	op    *history.Op
	lacks int
}

func (c *conn) connectAMQP(ctx context.Context, address string) error {
	socket, err := amqpconn.Dial(ctx, amqpconn.Options{Address: address, Timeout: c.limit()})
	if err != nil {
		return err
	}
	s := &amqpSpeaker{conn: c, wire: socket, sent: map[uint64]*tally{}, answered: map[wire.Serial]*tally{}}
	c.socket = socket
	c.speaker = s
	c.load.opened(c)
	var relayErr, coordinatorErr error
	s.relay, relayErr = socket.Attach(socket.Broker.To(""))
	s.coordinator, coordinatorErr = socket.Attach(amqpconn.Coordinator())
	if err = errors.Join(relayErr, coordinatorErr); err != nil {
		c.close()
	}
	return err
}

func (s *amqpSpeaker) subscribe(op *history.Op, _ bool) (err error) {
	attach := s.wire.Broker.From(s.Queue.Name)
	attach.ReceiverSettleMode = wire.SettleSecond
	if text := selector(s.Skips); text != "" {
		filter := wire.NewDescribed(wire.DescSelectorFilter, wire.NewString(text))
		attach.Source.Filter = attach.Source.Filter.With(wire.NewSymbol("selector"), filter)
	}
	s.subscribing = op
	if s.receiver, err = s.wire.Attach(attach); err == nil {
		s.receiver.Prefetch(prefetch)
	}
	return err
}

func (s *amqpSpeaker) begin() error {
	declaring := s.start(new(history.Op))
	s.command(declaring, wire.Declare{})
	return s.pumpUntil(func() bool { return declaring.Outcome != history.Unknown })
}

// command sends a message to the coordinator, whose answer decides an op.
func (s *amqpSpeaker) command(op *history.Op, command wire.Appender) {
	number := s.coordinator.Send(command.Append(wire.DescValue.Append(nil)), nil)
	s.sent[number] = &tally{op: op, lacks: 1}
}

var outcomes = map[verdict]wire.State{
	ack:     {Kind: wire.Accepted},
	nack:    {Kind: wire.Modified, DeliveryFailed: true},
	release: {Kind: wire.Released},
	reject:  {Kind: wire.Rejected},
}

func (s *amqpSpeaker) write(op *history.Op, r request) {
	if r.ending != noTransaction {
		s.writeTransaction(op, r)
		return
	}
	t := &tally{op: op, lacks: len(r.answers) + len(r.sends)}
	for _, a := range r.answers {
		s.answered[a.id] = t
		s.receiver.Answer(a.id, outcomes[a.verdict], false)
	}
	for _, m := range r.sends {
		s.sent[s.relay.Send(s.encode(m), nil)] = t
	}
}

func (s *amqpSpeaker) writeTransaction(op *history.Op, r request) {
	for _, a := range r.answers {
		outcome := outcomes[a.verdict]
		outcome.TxnID = s.transaction
		// A commit takes both kinds, but a rollback returns only what the client has settled.
		s.receiver.Answer(a.id, outcome, r.ending == rollBack || a.id%2 == 0)
	}
	for _, m := range r.sends {
		s.relay.Send(s.encode(m), s.transaction)
	}
	s.command(op, wire.Discharge{TxnID: s.transaction, Fail: r.ending == rollBack})
}

// encode returns a payload that lasts until the next call.
func (s *amqpSpeaker) encode(m message) []byte {
	b := wire.Header{Durable: true}.Append(s.payload[:0])
	if m.delay() > 0 {
		b = wire.DescMessageAnnotations.Append(b)
		start := len(b)
		b = wire.AppendLong(wire.AppendSymbol(b, "x-opt-delivery-delay"), m.delay().Milliseconds())
		b = wire.WrapMap(b, start, 1)
	}
	properties := wire.Properties{To: []byte(m.destination)}
	if group := m.groupID(); group != "" {
		properties.GroupID = []byte(group)
	}
	b = wire.DescApplicationProperties.Append(properties.Append(b))
	start, pairs := len(b), 1
	b = wire.AppendInt(wire.AppendString(b, laneProperty), int32(m.Lane()))
	if m.hasID {
		b = wire.AppendString(wire.AppendString(b, "_AMQ_DUPL_ID"), m.duplicateID())
		pairs++
	}
	b = wire.WrapMap(b, start, pairs)
	s.body = appendBody(s.body[:0], m.Key)
	s.payload = wire.AppendBinary(wire.DescData.Append(b), s.body)
	return s.payload
}

func (s *amqpSpeaker) leave() error {
	if err := s.await(); err != nil { // Leave would pass over their answers
		return err
	}
	s.Leaving = true
	_ = s.wire.SetDeadline(time.Now().Add(s.limit()))
	return s.wire.Leave()
}

func (s *amqpSpeaker) read() error {
	for {
		e, err := s.wire.Next()
		if cause, ok := errors.AsType[*wire.Error](err); ok && cause.Condition == wire.ConnectionForced {
			return err // the node is stopping, or is no longer live
		}
		if err != nil {
			return s.complain("an error: %v", err)
		}
		if e == nil {
			return nil
		}
		if err := s.handle(e); err != nil {
			return err
		}
	}
}

func (s *amqpSpeaker) handle(e *amqpconn.Event) error {
	switch e.Kind {
	case amqpconn.Attached:
		if e.Link == s.receiver {
			s.finish(s.subscribing, history.Confirmed, false, 0)
		}
	case amqpconn.Delivered:
		return s.message(e)
	case amqpconn.Answered:
		return s.outcome(e)
	case amqpconn.Settled:
		for id := e.ID; id.Within(e.ID, e.LastID); id++ {
			s.count(s.answered[id])
			delete(s.answered, id)
		}
	}
	return nil
}

// count notes one answer. The tally is nil for a part of a transaction, which promises nothing.
func (s *amqpSpeaker) count(t *tally) {
	if t == nil {
		return
	}
	t.lacks--
	if t.lacks == 0 {
		s.finish(t.op, history.Confirmed, false, 0)
	}
}

func (s *amqpSpeaker) outcome(e *amqpconn.Event) error {
	t := s.sent[e.Number]
	delete(s.sent, e.Number)
	failure := e.Failure()
	if failure == nil {
		if e.Outcome.Kind == wire.Declared {
			s.transaction = bytes.Clone(e.Outcome.NewTxnID)
		}
		s.count(t)
		return nil
	}
	cause := e.Outcome.Cause()
	switch {
	case t == nil || cause == nil:
	case cause.Condition == "stompd:duplicate-id" && t.op.Atomic:
		s.finish(t.op, history.Confirmed, true, 0)
		return errDuplicate
	case cause.Condition == "stompd:member-behind":
		// Most of these go to the pioneer. Others come from a node that does not know that it has been replaced.
		if len(t.op.Sends) == 1 && t.op.Sends[0].Queue == pioneered {
			s.finish(t.op, history.Aborted, false, 0)
		}
		return errMemberBehind
	}
	return s.complain("a refusal: %v", failure)
}

// message needs the delivery's token to learn the epoch, and only a message with a duplicate id has one.
func (s *amqpSpeaker) message(e *amqpconn.Event) error {
	var m wire.Message
	if err := m.Split(e.Payload); err != nil {
		return s.complain("a message that does not parse: %v", err)
	}
	var header wire.Header
	var properties wire.Properties
	ofDelivery, deliveryErr := wire.SectionMap(m.DeliveryAnnotations)
	annotations, annotationsErr := wire.SectionMap(m.Annotations)
	if err := errors.Join(header.Decode(m.Header), properties.Decode(m.Properties), deliveryErr, annotationsErr); err != nil {
		return s.complain("a section that does not parse: %v", err)
	}
	d := &history.Delivery{Count: header.DeliveryCount + 1, Redelivered: header.DeliveryCount > 0}
	d.AfterFailover, _ = annotations.Get("x-opt-after-failover").Bool()
	id, _ := properties.MessageID.Text() // the broker's, on a message that was sent by STOMP
	d.ID.Epoch, d.ID.Number = leadingNumbers(id)
	token, _ := ofDelivery.Get("x-opt-delivery-token").Text()
	var body []byte
	for value := range m.BodyValues() {
		body = value.Bytes()
	}
	return s.hold(delivery{Delivery: d, id: e.ID}, token, body)
}
