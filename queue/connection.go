package queue

import "slices"

// client is the core's side of a Client.
type client struct {
	number       uint64
	id           string
	consumers    []*consumer // the open ones, in the order of their numbers
	transactions []*transaction
	temporaries  []*queue
	settled      recentlySettled
	outbox

	closed    bool
	closedFor *Error
	onClose   func()
	gone      chan struct{} // closed with the client
	// farewell is the last event, kept back until the writer says what became of the AckAuto
	// deliveries that it has, since a receipt covers their settling too.
	farewell *notice

	retry        chan struct{} // signalled when the op that waits is worth trying again
	waitingSince int64         // 0 unless an op waits
	patience     alarm
}

func (c *core) connect(id string) *client {
	c.lastClient++
	cl := &client{number: c.lastClient, id: id, gone: make(chan struct{}), retry: make(chan struct{}, 1)}
	cl.wake = make(chan struct{}, 1)
	cl.patience.fire = func() { signal(cl.retry) }
	if c.phase == running {
		c.clients[cl.number] = cl
	} else {
		cl.markClosed()
		c.post(cl, notice{kind: EventClosed})
	}
	return cl
}

// outcome is how an op went. The zero value is success.
type outcome struct {
	duplicate bool
	wait      bool // the op is to be run again, and client.retry will be signalled
	err       *Error
}

// do runs ops until one has to wait, and returns that one and the rest.
func (c *core) do(cl *client, ops []Op) []Op {
	for i := range ops {
		if cl.closed || c.err != nil {
			break
		}
		op := &ops[i]
		result := c.doOne(cl, op)
		if result.wait {
			return ops[i:]
		}
		if cl.waitingSince != 0 {
			cl.waitingSince = 0
			c.alarms.stop(&cl.patience)
		}
		answer := notice{hasReceipt: op.WantReceipt, receipt: op.Receipt, duplicate: result.duplicate, err: result.err}
		switch {
		case c.err != nil:
		case op.Kind == OpDisconnect:
			c.closeClient(cl, answer, false)
		case op.Kind == OpHangUp || result.err != nil:
			answer.hasReceipt = answer.hasReceipt && answer.err != nil
			c.closeClient(cl, answer, !op.Blameless && blamesMessage(answer.err))
		case op.WantReceipt:
			answer.kind, answer.gate = EventReceipt, c.barrier()
			c.post(cl, answer)
		}
	}
	return nil
}

func (c *core) doOne(cl *client, op *Op) outcome {
	if op.WantReceipt && op.Kind != OpHangUp && cl.receiptBytes >= maxReceiptBytes {
		return c.awaitReading(cl)
	}
	c.out.Boundary(0)
	switch op.Kind {
	case OpSend:
		return c.send(cl, &op.Message)
	case OpAck, OpNack:
		return c.acknowledge(cl, op)
	case OpCommit:
		return c.commitTransaction(cl, op)
	case OpAbort:
		c.abort(cl, op.Tx, op.Redeliver)
	case OpSubscribe:
		return outcome{err: c.subscribe(cl, op.Subscription)}
	case OpUnsubscribe:
		c.unsubscribe(cl, op.Subscription)
	case OpDeleteDurable:
		if err := op.Guard.check(c.queues[Address{Durable, op.Name}], ""); err != nil {
			return outcome{err: err}
		}
		c.deleteDurable(cl, op.Name)
	case OpMakeTemporary:
		return outcome{err: c.makeTemporary(cl, op.Name)}
	case OpHangUp:
		return outcome{err: op.Err}
	}
	return outcome{}
}

// waitOrFail has an op wait for what only a client can clear. Its acks may be stuck behind this
// very op, so after block-timeout the op fails.
func (c *core) waitOrFail(cl *client, failure func() *Error) outcome {
	if cl.waitingSince == 0 {
		cl.waitingSince = c.now
	}
	deadline := cl.waitingSince + c.cfg.BlockTimeout.Milliseconds()
	if c.now >= deadline {
		return outcome{err: failure()}
	}
	c.alarms.setBy(&cl.patience, deadline)
	return outcome{wait: true}
}

func retryAll(waiters []*client) []*client {
	for _, cl := range waiters {
		signal(cl.retry)
	}
	return emptied(waiters)
}

// expel closes a client for a reason that is no op of its own.
func (c *core) expel(cl *client, err *Error) { c.closeClient(cl, notice{err: err}, blamesMessage(err)) }

// blamesMessage reports whether a message that the client holds may be the cause of its end: the
// worker died or hung on it, or made a bad frame of it. It is not the cause when the broker has no room.
func blamesMessage(end *Error) bool {
	return end == nil || end.Code != codeDiskFull && end.Code != codeQueueFull && end.Code != codeSlowConsumer
}

// closeClient returns all that a client holds. If it was lost rather than left, the oldest message
// of each subscription is taken for the cause.
func (c *core) closeClient(cl *client, farewell notice, lost bool) {
	if cl.closed {
		return
	}
	cl.closedFor = farewell.err
	cl.markClosed()
	c.alarms.stop(&cl.patience)
	c.remembered -= len(cl.settled.list)
	cl.settled = recentlySettled{}
	c.withdraw(cl, nil)
	for len(cl.transactions) > 0 {
		c.abort(cl, cl.transactions[0].number, false)
	}
	for _, k := range slices.Clone(cl.consumers) {
		c.closeConsumer(k, lost)
	}
	for _, q := range cl.temporaries {
		c.doom(q)
	}
	cl.farewell = &farewell
	if !slices.ContainsFunc(cl.taken, notice.settlesWhenWritten) {
		c.sayFarewell(cl)
	}
}

func (cl *client) markClosed() {
	if cl.closed {
		return
	}
	cl.closed = true
	close(cl.gone)
	if cl.onClose != nil {
		cl.onClose()
	}
}

func (c *core) sayFarewell(cl *client) {
	last := *cl.farewell
	cl.farewell = nil
	// An error waits too: "duplicate-id" is true only once the originals are durable.
	last.gate = c.barrier()
	if last.hasReceipt && last.err == nil {
		c.post(cl, last) // EventReceipt
		last = notice{gate: last.gate}
	}
	last.kind = EventClosed
	c.post(cl, last)
	delete(c.clients, cl.number)
	c.finishIfQuiet()
}

// disown ends a client whose writer is gone.
func (c *core) disown(cl *client) {
	if c.active() {
		c.closeClient(cl, notice{}, true)
	}
	c.concludeWritten(cl, false)
	cl.waiting = nil
}
