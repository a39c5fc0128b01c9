package amqp

import (
	"bytes"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// A delivery may take one frame for each leastFrameBytes of max-message-size, which is far more than
// the smallest max-frame-size needs.
const leastFrameBytes = 128

// arrival is a delivery that has begun.
type arrival struct {
	frames  int // so far; 0 between deliveries
	id      wire.Serial
	settled bool
	txnID   []byte
	payload []byte       // gathered only if there are several frames
	refusal *queue.Error // its remaining frames are dropped
}

func (p *producer) transfer(t *wire.Transfer) {
	a := &p.arriving
	if refusal := p.admit(t); refusal != nil {
		p.c.failTransaction(t.State.TxnID, refusal)
		p.fail(refusal)
		return
	}
	a.frames++
	a.settled = a.settled || t.Settled
	if t.Aborted {
		p.endArrival()
		p.refill()
		return
	}
	if t.State.TxnID != nil {
		a.txnID = t.State.TxnID
	}
	if size := len(a.payload) + len(t.Payload); size > p.c.config.maxMessageBytes() && a.refusal == nil {
		a.refusal = p.c.config.tooLarge(size)
	}
	payload := t.Payload
	if (t.More || a.frames > 1) && a.refusal == nil {
		p.gather(t.Payload)
		payload = a.payload
	}
	if t.More {
		a.txnID = bytes.Clone(a.txnID)
		p.c.noteArriving(p)
		return
	}
	whole := *a
	whole.payload = payload
	p.endArrival()
	p.receive(&whole)
}

// admit checks a frame's place in its delivery, and takes the credit for a first one.
func (p *producer) admit(t *wire.Transfer) *queue.Error {
	a := &p.arriving
	switch {
	case a.frames > p.c.config.maxMessageBytes()/leastFrameBytes:
		return violation(wire.MessageSizeExceeded, "a delivery has more than %d frames", a.frames)
	case a.frames > 0 && t.DeliveryID.Or(a.id) != a.id:
		return violation(wire.InvalidField, "delivery %d has begun on a link before delivery %d has ended", t.DeliveryID.Value, a.id)
	case a.frames > 0:
		return nil
	case !t.DeliveryID.Set:
		return violation(wire.InvalidField, "the first transfer of a delivery has no delivery-id")
	case p.credit == 0:
		return violation(wire.TransferLimitExceeded, "a delivery came on a link that has no credit")
	}
	p.credit--
	p.count++
	a.id = t.DeliveryID.Value
	if format := t.MessageFormat.Value; format != 0 {
		a.refusal = violation(wire.NotImplemented, "the message-format is %d, but only 0 is supported", format)
	}
	return nil
}

func (p *producer) gather(part []byte) {
	a := &p.arriving
	before := cap(a.payload)
	if needed := len(a.payload) + len(part); needed > before {
		room := min(max(needed, 2*before), p.c.config.maxMessageBytes())
		a.payload = append(make([]byte, 0, room), a.payload...)
	}
	a.payload = append(a.payload, part...)
	p.c.heldBytes += cap(a.payload) - before
}

func (p *producer) endArrival() {
	p.c.heldBytes -= cap(p.arriving.payload)
	p.arriving = arrival{}
}

// abandonArrival drops a message that its link's end has cut short.
func (p *producer) abandonArrival() {
	p.c.failTransaction(p.arriving.txnID, lostWork())
	p.endArrival()
}

func (c *Config) tooLarge(size int) *queue.Error {
	refusal := frontend.OverLimit("bytes in a message", size, c.BodyBytes, "max-body-size", "Send smaller ones")
	refusal.Code = wire.MessageSizeExceeded
	return refusal
}
