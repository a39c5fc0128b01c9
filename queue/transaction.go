package queue

import (
	"slices"

	"github.com/stompd/stompd/queue/internal/scheduler"
)

// transaction holds the acks of an open transaction. Its sends stay with the protocol until it commits.
type transaction struct {
	number  uint64
	acks    []reservation
	sources map[uint64][]settledDelivery // of the messages that it acks, by source.id
}

type reservation struct {
	consumer *consumer
	number   uint64
	verdict  verdict
}

// transaction returns an open transaction that has acks, or nil.
func (conn *connection) transaction(number uint64) *transaction {
	for _, tx := range conn.transactions {
		if tx.number == number {
			return tx
		}
	}
	return nil
}

func (se *settler) reserve(k *consumer, d *delivery, v verdict, number uint64) {
	se.budget.Charge(scheduler.Record)
	conn := k.conn
	tx := conn.transaction(number)
	if tx == nil {
		tx = &transaction{number: number}
		conn.transactions = append(conn.transactions, tx)
	}
	tx.acks = append(tx.acks, reservation{k, d.number, v})
	if v == verdictSettle {
		tx.noteAck(d)
	}
	d.tx = number
	k.window.Remove(d.slot.Size)
	k.Wake()
}

// endTransaction forgets a transaction, and calls visit for each delivery, no longer reserved.
func (conn *connection) endTransaction(number uint64, visit func(*consumer, *delivery, verdict)) {
	tx := conn.transaction(number)
	if tx == nil {
		return
	}
	conn.transactions = slices.DeleteFunc(conn.transactions, func(other *transaction) bool { return other == tx })
	for _, ack := range tx.acks {
		k := ack.consumer
		d := k.outstanding.find(ack.number)
		d.tx = 0
		k.window.Add(d.slot.Size)
		visit(k, d, ack.verdict)
	}
}

// commitAcks carries out the acks of a transaction. The caller keeps them in the entry of its sends.
func (se *settler) commitAcks(conn *connection, number uint64) {
	conn.endTransaction(number, se.conclude)
}

func (se *settler) abort(conn *connection, number uint64, redeliver bool) {
	conn.endTransaction(number, func(k *consumer, d *delivery, _ verdict) {
		se.commits.Boundary(0)
		switch {
		case redeliver:
			se.conclude(k, d, verdictFail)
		case k.closed:
			se.conclude(k, d, verdictReturn)
		default:
			k.reservedUpTo = 0
		}
	})
}
