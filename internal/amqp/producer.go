package amqp

import (
	"bytes"
	"slices"

	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

const (
	// producerCredit is how many of a link's messages may be on their way to the disk.
	producerCredit = 1000
	// leastRefill is the least credit that is worth a flow.
	leastRefill = producerCredit / 4
	// A delivery may take one frame for each leastFrameBytes of max-message-size, which is far more than
	// the smallest max-frame-size needs.
	leastFrameBytes = 128
)

// producer is a link on which the client sends: to one destination, to the one that each message
// names, or to the coordinator of transactions.
//
// Its credit is refilled as its messages become durable, not as they arrive. So a slow disk or a full
// queue holds back this link, and the reader goes on.
type producer struct {
	*link
	to          *route // nil for the anonymous relay
	coordinates bool
	// mayReject is false for a coordinator whose client has listed its outcomes, and rejected is not one.
	mayReject bool

	count      wire.Serial // the link's delivery-count
	credit     uint32      // what is left of all that was ever granted
	revoked    bool        // the client has been told that it has none, but may not know yet
	unanswered int         // deliveries whose replies are owed

	arriving    arrival
	parked      line[parkedOp]
	parkedBytes int
}

// arrival is a delivery that has begun.
type arrival struct {
	frames  int // so far; 0 between deliveries
	id      wire.Serial
	settled bool
	txnID   []byte
	payload []byte       // gathered only if there are several frames
	refusal *queue.Error // its remaining frames are dropped
}

func (l *link) attachProducer(theirs, ours *wire.Attach, answer *attachAnswer) *queue.Error {
	c := l.c
	p := &producer{link: l, count: theirs.InitialDeliveryCount, mayReject: true}
	l.producer = p
	var refusal *queue.Error
	switch {
	case theirs.Coordinator != nil:
		p.coordinates = true
		p.mayReject = theirs.Source == nil || len(theirs.Source.Outcomes) == 0 || slices.Contains(theirs.Source.Outcomes, wire.DescRejected.Symbol())
		ours.Coordinator = &wire.Coordinator{Capabilities: []string{wire.LocalTransactions, wire.MultiTxnsPerSession, wire.MultiSessionsPerTxn}}
	case theirs.Target == nil:
		ours.Target = &wire.Target{}
	default:
		ours.Target = theirs.Target
		refusal = p.chooseTarget(ours.Target)
	}
	if refusal != nil {
		return refusal
	}
	ours.MaxMessageSize = uint64(c.config.maxMessageBytes())
	if l.made.Kind == queue.Temporary {
		c.add(queue.OpMakeTemporary, answer.reply()).Name = l.made.Name
	} else {
		c.add(queue.OpNothing, answer.reply())
	}
	p.refill()
	return nil
}

func (p *producer) chooseTarget(target *wire.Target) *queue.Error {
	c := p.c
	if target.Dynamic {
		refusal := p.makeTemporary(&target.Terminus, target.Capabilities)
		p.to = &route{address: p.made}
		return refusal
	}
	if target.Address == "" {
		return nil
	}
	to, refusal := c.router.resolve(mapping.Address{Text: target.Address, Kind: kindOf(target.Capabilities)}, auth.Send)
	if refusal != nil {
		return refusal
	}
	if c.router.isGone(&to) || to.address.Kind == queue.Temporary && !c.router.exists(to.address) {
		return temporaryIsGone(to.address)
	}
	p.to = &to
	return c.conn.Permit(auth.Send, to.address)
}

// refill tops the credit up, if enough of it has come free.
func (p *producer) refill() {
	free := producerCredit - p.unanswered
	if p.over || p.isParked() || free-int(p.credit) < leastRefill && !p.revoked {
		return
	}
	p.credit = uint32(max(free, int(p.credit)))
	p.revoked = false
	p.oweFlow()
}

func (p *producer) noteAnswered() {
	p.unanswered--
	p.refill()
}

// describe fills in the link's part of a flow. A delivery counts from its first frame.
func (p *producer) describe(f *wire.Flow) {
	f.DeliveryCount = wire.Some(p.count)
	f.LinkCredit = wire.Some(p.credit)
	if p.revoked {
		f.LinkCredit.Value = 0
	}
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
