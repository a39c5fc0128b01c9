package queue

import (
	"cmp"
	"slices"
)

// transaction holds the acks of an open transaction. Each reserves its delivery, even past the
// end of its subscription, so that one input cannot commit two outputs.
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

func (cl *client) transactionAt(number uint64) int {
	return slices.IndexFunc(cl.transactions, func(tx *transaction) bool { return tx.number == number })
}

func (c *core) reserve(k *consumer, d *delivery, v verdict, number uint64) {
	cl := k.client
	at := cl.transactionAt(number)
	if at < 0 {
		at, cl.transactions = len(cl.transactions), append(cl.transactions, &transaction{number: number})
	}
	tx := cl.transactions[at]
	tx.acks = append(tx.acks, reservation{k, d.number, v})
	if v == verdictSettle {
		tx.noteAck(d)
	}
	d.tx = number
	k.window.remove(d.slot.Size)
	c.markDirty(k.queue)
}

// endTransaction forgets a transaction, and calls visit for each delivery, no longer reserved.
func (cl *client) endTransaction(number uint64, visit func(*consumer, *delivery, verdict)) {
	at := cl.transactionAt(number)
	if at < 0 {
		return
	}
	acks := cl.transactions[at].acks
	cl.transactions = slices.Delete(cl.transactions, at, at+1)
	for _, ack := range acks {
		k := ack.consumer
		d := k.outstanding.find(ack.number)
		d.tx = 0
		k.window.add(d.slot.Size)
		visit(k, d, ack.verdict)
	}
}

// commitTransaction checks everything first, and then makes its records with no boundary between
// them. If it fails, closing the client rolls the acks back.
func (c *core) commitTransaction(cl *client, op *Op) outcome {
	defer c.clearPlans()
	if len(op.Sends) > 0 && c.congested() {
		return c.awaitCommit(cl)
	}
	var tx *transaction
	if at := cl.transactionAt(op.Tx); at >= 0 {
		tx = cl.transactions[at]
	}
	for i := range op.Sends {
		if err := c.plan(cl, tx, &op.Sends[i]); err != nil {
			return outcome{err: err}
		}
		if limit := cmp.Or(c.cfg.TransactionCopies, defaultTransactionCopies); c.scratch.copies > limit {
			return outcome{err: tooManyCopies(i+1, len(op.Sends), c.scratch.copies, limit)}
		}
	}
	if err := c.checkTransactionIDs(c.scratch.plans); err != nil {
		return outcome{err: err}
	}
	if result := c.carryOut(cl); result != (outcome{}) {
		return result
	}
	cl.endTransaction(op.Tx, c.conclude)
	return outcome{}
}

func tooManyCopies(planned, sends, copies, limit int) *Error {
	return refusal(codeLimit, "Nothing was stored. Commit fewer messages at a time, or raise max-transaction-copies.",
		"the first %d of the transaction's %d messages make %d copies in queues and subscriptions, and max-transaction-copies is %d",
		planned, sends, copies, limit)
}

func (c *core) abort(cl *client, number uint64, redeliver bool) {
	cl.endTransaction(number, func(k *consumer, d *delivery, _ verdict) {
		c.out.Boundary(0)
		switch {
		case redeliver:
			c.conclude(k, d, verdictFail)
		case k.closed:
			c.conclude(k, d, verdictReturn)
		default:
			k.reservedUpTo = 0
		}
	})
}
