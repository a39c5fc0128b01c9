package amqp

import (
	"cmp"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// outcome is what a client's state asks for.
type outcome uint8

const (
	noOutcome     outcome = iota
	accepted              // ack
	released              // back in its place, as if it had not been delivered
	failed                // a NACK, with no back-off the first time
	undeliverable         // a dead letter, unless it has expired
	rejected              // a dead letter
)

func outcomeOf(state *wire.State) outcome {
	switch {
	case state.Kind == wire.Accepted:
		return accepted
	case state.Kind == wire.Rejected:
		return rejected
	case state.UndeliverableHere:
		return undeliverable
	case state.DeliveryFailed:
		return failed
	case state.Kind == wire.Released || state.Kind == wire.Modified:
		return released
	}
	return noOutcome
}

func (k *consumer) outcomeOf(state *wire.State) outcome {
	return cmp.Or(outcomeOf(state), k.defaultOutcome)
}

func (s *session) disposition(body []byte) *queue.Error {
	var theirs wire.Disposition
	if err := theirs.Decode(body); err != nil {
		return fromWire(err)
	}
	// We settle the client's own deliveries with their outcome, so it can have nothing to say of them.
	if theirs.Role == wire.Sender || !theirs.Settled && outcomeOf(&theirs.State) == noOutcome {
		return nil
	}
	last := theirs.Last.Or(theirs.First)
	if last.Minus(theirs.First) < 0 { // counted up from first, it would take in every later delivery
		refusal := violation(wire.InvalidField, "a disposition's last, %d, comes before its first, %d", last, theirs.First)
		s.c.failTransaction(theirs.State.TxnID, refusal)
		s.fail(refusal)
		return nil
	}
	s.settleRange(&theirs, last)
	return nil
}

func (s *session) settleRange(theirs *wire.Disposition, last wire.Serial) {
	said := failureOf(&theirs.State)
	for next := theirs.First; next != last+1; {
		d := s.unsettled.find(next, last)
		if d == nil {
			s.settleForgotten(theirs, next, last)
			return
		}
		if d.id != next {
			s.settleForgotten(theirs, next, d.id-1)
		}
		next = d.id + 1
		s.settle(d, theirs, said)
		s.c.submitIfFull()
	}
}

// settleForgotten is for a part of a range whose deliveries we do not keep, such as a browser's. It
// answers a client that waits for us to settle them.
func (s *session) settleForgotten(theirs *wire.Disposition, first, last wire.Serial) {
	if theirs.State.TxnID != nil {
		s.c.failTransaction(theirs.State.TxnID, frontend.Refuse(codeStaleAck, "If the message is unsettled it will be delivered again.",
			"the transaction was rolled back, since it settles a delivery that is not outstanding"))
		return
	}
	hasUnsent := !first.Before(s.nextDeliveryID) || s.nextDeliveryID.Within(first, last)
	if theirs.Settled || hasUnsent {
		return
	}
	s.c.inTurn(func() {
		if !s.ended {
			say(s.c, s.channel, wire.Disposition{Role: wire.Sender, First: first, Last: wire.Some(last), Settled: true})
		}
	})
}

func (s *session) settle(d *delivery, theirs *wire.Disposition, said *queue.Failure) {
	c := s.c
	k := d.consumer
	switch {
	case d.tx != nil: // only that transaction can decide it
		d.abandoned = d.abandoned || theirs.Settled
		if theirs.State.TxnID != nil && string(theirs.State.TxnID) != string(d.tx.id) {
			c.failTransaction(theirs.State.TxnID, violation(wire.IllegalState, "the transaction was rolled back, since it settles a delivery that another has settled"))
		}
		return
	case theirs.State.TxnID != nil:
		s.settleInTransaction(d, theirs, said)
		return
	}
	var r reply
	if !theirs.Settled { // the client settles second, and so learns that its outcome is durable
		id, kind := d.id, theirs.State.Kind
		r.then = func(failure *queue.Error) {
			if failure == nil {
				k.saySettled(id, kind)
			}
		}
	}
	if k.delaysRelease(d, k.outcomeOf(&theirs.State)) {
		c.add(queue.OpNothing, r)
	} else {
		c.addOutcome(d, &theirs.State, r).Failure = said
	}
	s.unsettled.remove(d)
}

func (s *session) settleInTransaction(d *delivery, theirs *wire.Disposition, said *queue.Failure) {
	c := s.c
	tx := c.transactions[string(theirs.State.TxnID)]
	if tx == nil {
		d.consumer.fail(unknownTransaction(theirs.State.TxnID))
		return
	}
	d.consumer.transacted = true
	reserved := queue.Op{Failure: said}
	refusal := c.conn.Transactions.AddAck(tx.work, &reserved)
	tx.failure = cmp.Or(tx.failure, refusal)
	switch {
	case refusal == nil:
		op := c.addOutcome(d, &theirs.State, reply{})
		op.Tx = reserved.Tx
		op.Failure = said
		op.Redeliver = theirs.Settled
	case theirs.Settled: // it returns, as it would at the rollback
		c.addAck(queue.OpNack, d.token, reply{}).Redeliver = true
	}
	if theirs.Settled {
		s.unsettled.remove(d)
	} else if refusal == nil {
		d.tx = tx
		tx.unsettled = append(tx.unsettled, pendingAck{session: s, id: d.id, outcome: theirs.State.Kind})
	}
}

// addOutcome adds the operation that a state asks for.
func (c *connection) addOutcome(d *delivery, state *wire.State, r reply) *queue.Op {
	asked := d.consumer.outcomeOf(state)
	if asked == accepted {
		return c.addAck(queue.OpAck, d.token, r)
	}
	if asked == undeliverable && d.expires != 0 && d.expires <= c.batch.Now() {
		asked = released // its queue will see that it has expired
	}
	op := c.addAck(queue.OpNack, d.token, r)
	op.Uncounted = asked == released
	op.Redeliver = asked == failed // JMS says this of a closing session's messages, which should keep their order
	op.DeadLetter = asked == undeliverable || asked == rejected
	return op
}

func (c *connection) addAck(kind queue.OpKind, token queue.Token, r reply) *queue.Op {
	start := len(c.batch.Scratch)
	c.batch.Scratch = token.Append(c.batch.Scratch)
	op := c.add(kind, r)
	op.Ref = c.batch.Scratch[start:]
	return op
}

func (k *consumer) saySettled(id wire.Serial, outcome wire.StateKind) {
	if k.mayBeTold() {
		say(k.c, k.session.channel, wire.Disposition{Role: wire.Sender, First: id, Settled: true, State: wire.State{Kind: outcome}})
	}
}
