package queue

import (
	"slices"

	"github.com/rs/zerolog"
)

// acknowledge runs an OpAck or OpNack. A NACK may copy bodies to the dead-letter queue, so it waits
// for the disk as a send does; a cumulative one goes on from where it had got to.
func (c *core) acknowledge(cl *client, op *Op) outcome {
	k, d := c.findDelivery(cl, op)
	if d == nil || d.tx != 0 && d.tx != op.Tx {
		return outcome{err: c.refuseAck(cl, op)}
	}
	verdict := verdictSettle
	if op.Kind == OpNack {
		verdict = verdictFail
		if op.DeadLetter {
			verdict = verdictReject
		}
	}
	if k.sub.Mode != AckCumulative || op.Single {
		return c.decide(k, d, verdict, op.Tx)
	}
	last := d.number
	for d := range k.outstanding.after(k.reservedUpTo) {
		if d.number > last {
			break
		}
		if result := c.decide(k, d, verdict, op.Tx); result.wait {
			return result
		}
	}
	k.reservedUpTo = max(k.reservedUpTo, last)
	return outcome{}
}

func (c *core) decide(k *consumer, d *delivery, v verdict, tx uint64) outcome {
	switch {
	case d.tx != 0:
	case tx != 0:
		c.reserve(k, d, v, tx)
	case v != verdictSettle && c.congested():
		return c.awaitCommit(k.client)
	default:
		c.out.Boundary(0)
		c.conclude(k, d, v)
	}
	return outcome{}
}

// findDelivery returns the delivery that an ack names, if it is outstanding with this client.
func (c *core) findDelivery(cl *client, op *Op) (*consumer, *delivery) {
	if k, number := c.readToken(cl, op.Ref); k != nil {
		return k, k.outstanding.find(number)
	}
	id, ok := parseMessageID(op.Ref)
	if !ok || !op.ByMessageID {
		return nil, nil
	}
	for _, k := range cl.consumers {
		if !k.acks() || op.Subscription != nil && op.Subscription != k.sub {
			continue
		}
		d := k.outstanding.findMessage(id, func(d *delivery) bool {
			return d.number <= k.lastTaken && (d.tx == 0 || d.tx == op.Tx)
		})
		if d != nil {
			return k, d
		}
	}
	return nil, nil
}

// readToken returns the consumer and number of a delivery that an open subscription of this
// client has had, or nil.
func (c *core) readToken(cl *client, text []byte) (*consumer, uint64) {
	token, ok := parseToken(text)
	if !ok || token.epoch != c.epoch {
		return nil, 0
	}
	k := c.consumers[token.consumer]
	if k == nil || k.client != cl || !k.acks() || token.number > k.lastTaken {
		return nil, 0
	}
	return k, token.number
}

// refuseAck deals with an ack that settles nothing. Clients that reconnect by themselves send
// stale ones, and an error would loop them, so only one that expects an answer gets it.
func (c *core) refuseAck(cl *client, op *Op) *Error {
	if op.Tx == 0 && c.harmless(cl, op) {
		return nil
	}
	c.staleAcks++
	if op.Tx != 0 || op.WantReceipt {
		return refusal(codeStaleAck,
			"If the message is unsettled it will be delivered again: acknowledge that delivery, on the connection that gets it.",
			"%.80q names no delivery that is outstanding on this connection", op.Ref)
	}
	c.warn(&c.staleLog, "stale ack ignored", func(line *zerolog.Event) { line.Bytes("ack", op.Ref[:min(len(op.Ref), 80)]) })
	return nil
}

// harmless reports whether an ack repeats one that settled, or is for a message that needs none.
func (c *core) harmless(cl *client, op *Op) bool {
	if k, number := c.readToken(cl, op.Ref); k != nil {
		return k.outstanding.find(number) == nil && !k.returns.mayHave(number)
	}
	if _, isToken := parseToken(op.Ref); isToken {
		return false
	}
	if k := cl.consumerOf(op.Subscription); k != nil {
		return !k.acks()
	}
	return len(cl.consumers) > 0 && !slices.ContainsFunc(cl.consumers, (*consumer).acks)
}
