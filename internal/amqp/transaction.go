package amqp

import (
	"cmp"
	"strconv"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// transaction is one that has been declared. Any session of the connection may use its id.
//
//   - Its sends wait in the frontend, and are accepted at once. That promises nothing until the commit.
//   - Whatever part of it fails makes the commit fail. A client need not wait for the outcome of a send,
//     and gets none for an ack, so otherwise it would commit less than it thinks.
//   - At a rollback a delivery that the client has settled returns to its queue. One that it has not
//     stays with its consumer, and we settle it at a commit.
type transaction struct {
	id          []byte
	coordinator *producer             // whose end rolls it back
	work        *frontend.Transaction // nil once it commits, so that an answer that is not read keeps none of its messages
	failure     *queue.Error
	arriving    int // how many of its messages have begun and not ended
	unsettled   []pendingAck
}

// pendingAck is an ack in a transaction, of a delivery that the client has not settled.
type pendingAck struct {
	session *session
	id      wire.Serial
	outcome wire.StateKind
}

// command runs a message to the coordinator.
func (p *producer) command(payload []byte, r reply) {
	r.refusal = p.runCommand(payload, r)
	if r.refusal != nil {
		p.c.add(queue.OpNothing, r)
	}
}

func (p *producer) runCommand(payload []byte, r reply) *queue.Error {
	var m wire.Message
	if err := m.Split(payload); err != nil {
		return fromWire(err)
	}
	kind, encoded, err := m.Command()
	switch {
	case err != nil:
		return fromWire(err)
	case kind == wire.DescDeclare:
		return p.declare(encoded, r)
	}
	return p.discharge(encoded, r)
}

func (p *producer) declare(encoded []byte, r reply) *queue.Error {
	c := p.c
	var declare wire.Declare
	err := declare.Decode(encoded)
	switch {
	case err != nil:
		return fromWire(err)
	case !declare.GlobalID.IsNull():
		return violation(wire.NotImplemented, "a declare has a global-id, but only local transactions are supported")
	case r.settled:
		return violation(wire.IllegalState, "a declare was sent settled, so its transaction's id cannot be told")
	}
	c.declared++
	id := strconv.AppendUint(nil, c.declared, 10)
	if refusal := c.conn.Transactions.Begin(id); refusal != nil {
		return refusal
	}
	c.transactions[string(id)] = &transaction{id: id, coordinator: p, work: c.conn.Transactions.Find(id)}
	r.then = func(*queue.Error) { p.sayOutcome(&r, wire.State{Kind: wire.Declared, NewTxnID: id}) }
	c.add(queue.OpNothing, r)
	return nil
}

func (p *producer) discharge(encoded []byte, r reply) *queue.Error {
	c := p.c
	var discharge wire.Discharge
	if err := discharge.Decode(encoded); err != nil {
		return fromWire(err)
	}
	tx := c.transactions[string(discharge.TxnID)]
	if tx == nil {
		return unknownTransaction(discharge.TxnID)
	}
	if discharge.Fail {
		c.rollBack(tx)
		c.add(queue.OpNothing, r)
		return nil
	}
	if refusal := cmp.Or(tx.failure, tx.checkWhole()); refusal != nil {
		c.rollBack(tx)
		return refusal
	}
	delete(c.transactions, string(tx.id))
	c.conn.Transactions.Commit(tx.work, c.batch)
	tx.work = nil
	r.then = func(failure *queue.Error) {
		tx.conclude(failure == nil)
		if failure == nil {
			p.sayOutcome(&r, wire.State{Kind: wire.Accepted})
		} else {
			p.reject(&r, failure)
		}
	}
	c.answerLast(r)
	return nil
}

func (tx *transaction) checkWhole() *queue.Error {
	if tx.arriving > 0 {
		return violation(wire.IllegalState, "the transaction was rolled back, since one of its messages had not arrived whole")
	}
	return nil
}

func (c *connection) rollBackAllOf(coordinator *producer) {
	for _, tx := range c.transactions {
		if tx.coordinator == coordinator {
			c.rollBack(tx)
		}
	}
}

// rollBack cannot fail, and is never parked. So the client's very next frame may give its deliveries another outcome.
func (c *connection) rollBack(tx *transaction) {
	delete(c.transactions, string(tx.id))
	c.conn.Transactions.Abort(tx.work, c.batch)
	c.answerLast(reply{})
	tx.conclude(false)
}

// conclude deals with the deliveries that the client had left unsettled, once the transaction has ended.
func (tx *transaction) conclude(committed bool) {
	for _, ack := range tx.unsettled {
		s := ack.session
		d := s.unsettled.find(ack.id, ack.id)
		if d == nil { // its link has ended
			continue
		}
		d.tx = nil
		was := *d
		if committed || was.abandoned {
			s.unsettled.remove(d)
		}
		switch {
		case committed && !was.abandoned:
			was.consumer.saySettled(ack.id, ack.outcome)
		case !committed && was.abandoned:
			s.c.later(func() { s.c.addAck(queue.OpNack, was.token, reply{}).Redeliver = true })
		}
	}
}

// sendInTransaction takes m, unless r has a refusal.
func (p *producer) sendInTransaction(txnID []byte, m *queue.Message, r reply) {
	c := p.c
	tx := c.transactions[string(txnID)]
	if tx == nil {
		r.refusal = unknownTransaction(txnID)
		c.add(queue.OpNothing, r)
		return
	}
	if r.refusal == nil && m.To.Kind != 0 {
		r.refusal = c.conn.Transactions.AddSend(tx.work, m)
	}
	outcome := wire.State{Kind: wire.Accepted}
	if r.refusal != nil {
		tx.failure = cmp.Or(tx.failure, r.refusal)
		outcome = wire.Reject(c.report(r.refusal))
	}
	outcome.TxnID = tx.id
	if !p.attached { // the client has not waited for its credit
		late := r
		r.then = func(*queue.Error) { p.sayOutcome(&late, outcome) }
		c.add(queue.OpNothing, r)
		return
	}
	p.sayOutcome(&r, outcome)
	p.noteAnswered()
}

// failTransaction makes the commit of a transaction fail, if there is one with that id.
func (c *connection) failTransaction(txnID []byte, why *queue.Error) {
	if tx := c.transactions[string(txnID)]; tx != nil {
		tx.failure = cmp.Or(tx.failure, why)
	}
}

// failTransactionOf is for a frame that is ignored, since its session has ended.
func (s *session) failTransactionOf(kind wire.Descriptor, body []byte) {
	var t wire.Transfer
	var d wire.Disposition
	switch {
	case kind == wire.DescTransfer && t.Decode(body) == nil:
		s.c.failTransaction(t.State.TxnID, lostWork())
	case kind == wire.DescDisposition && d.Decode(body) == nil && d.Role == wire.Receiver:
		s.c.failTransaction(d.State.TxnID, lostWork())
	}
}

func lostWork() *queue.Error {
	return violation(wire.IllegalState, "the transaction was rolled back, since a part of it came on a link that had ended")
}

func unknownTransaction(id []byte) *queue.Error {
	return frontend.Refuse(wire.UnknownTransaction, "A transaction ends with its coordinator's link, so declare another and do all of it again.",
		"no open transaction has the id %q", id)
}
