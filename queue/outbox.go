package queue

import (
	"cmp"
	"slices"
	"sync"

	"github.com/stompd/stompd/queue/internal/record"
)

// outbox holds a client's events in the order in which to tell them. One that waits for the disk
// holds up those behind it, which keeps receipts in order and ahead of what their ops caused.
type outbox struct {
	waiting []notice
	taken   []notice // with the writer, until its next take
	wake    chan struct{}
	woken   bool
	gated   bool // listed in core.gated
	told    bool // EventClosed has been taken

	messageBytes int // in waiting and taken
	receiptBytes int
	progressAt   int64       // when the writer last came, or was first needed
	stalled      []*consumer // waiting for messageBytes to fall

	sharedEntries int    // how many entries the messages in waiting keep in memory
	lastEntry     uint64 // the last of those
}

// notice is an Event in small.
type notice struct {
	kind       EventKind
	hasReceipt bool
	duplicate  bool
	count      uint32
	gate       uint64 // the ticket that must be durable first
	receipt    string
	err        *Error
	consumer   *consumer
	number     uint64 // of the delivery
	message    []byte // an encoded record.Message
}

const (
	noticeBytes     = 128
	maxOutboxBytes  = 512 << 10
	maxReceiptBytes = 2 << 20
	// A message this small still goes to an idle client when outbound memory has run out.
	smallMessageBytes = 16 << 10
	maxSharedEntries  = 8
)

func (n notice) settlesWhenWritten() bool {
	return n.kind == EventDelivery && n.consumer.sub.Mode == AckAuto && !n.consumer.sub.Browse
}

// charge accounts for a notice coming (1) or going (-1).
func (c *core) charge(cl *client, n *notice, sign int) {
	if n.kind == EventDelivery {
		size := sign * (noticeBytes + len(n.message))
		cl.messageBytes += size
		c.outboundBytes += size
	} else {
		cl.receiptBytes += sign * (noticeBytes + len(n.receipt))
	}
}

// share returns a message in a form that an outbox may keep. One that lies in its entry keeps all
// of that in memory, uncharged. So it is copied out past a few entries, if it is the lesser part of
// a large one, and while many outboxes are waiting.
func (c *core) share(o *outbox, s *slot, message []byte) []byte {
	if len(o.waiting) == 0 {
		o.sharedEntries, o.lastEntry = 0, 0
	}
	switch entry := s.run.entry; {
	case entry == 0 || entry == o.lastEntry:
	case len(message) > record.EntryBytes && 2*len(message) > len(c.bodies.get(entry)):
	case o.sharedEntries < maxSharedEntries && c.outboundBytes < c.cfg.OutboundBytes/8 && len(c.bodies.get(entry)) <= 2*record.EntryBytes:
		o.sharedEntries, o.lastEntry = o.sharedEntries+1, entry
	default:
		return slices.Clone(message)
	}
	return message
}

// noticeLists lends memory to busy clients, so that idle ones hold none.
var noticeLists = sync.Pool{New: func() any { return new([]notice) }}

func (c *core) post(cl *client, n notice) {
	if cl.waiting == nil {
		cl.waiting = *noticeLists.Get().(*[]notice)
	}
	if len(cl.waiting)+len(cl.taken) == 0 {
		cl.progressAt = c.now
	}
	cl.waiting = append(cl.waiting, n)
	c.charge(cl, &n, 1)
	c.rouse(cl)
}

// rouse wakes the writer if its next event is ready, or else has openGates look again.
func (c *core) rouse(cl *client) {
	switch {
	case len(cl.waiting) == 0 || cl.woken:
	case cl.waiting[0].gate <= c.durable:
		cl.woken = true
		c.toWake = append(c.toWake, cl)
	case !cl.gated:
		cl.gated = true
		c.gated = append(c.gated, cl)
	}
}

func (c *core) openGates() {
	gated := c.gated
	c.gated = c.gated[:0] // rouse puts back at most what has been read
	for _, cl := range gated {
		cl.gated = false
		c.rouse(cl)
	}
	clear(gated[len(c.gated):])
}

// take hands the writer the events that are ready. They are its to read until its next call.
func (c *core) take(cl *client) []notice {
	c.concludeWritten(cl, true)
	cl.woken = true // this is its turn
	c.step()
	ready := 0
	for ; ready < len(cl.waiting) && cl.waiting[ready].gate <= c.durable; ready++ {
		if n := &cl.waiting[ready]; n.kind == EventDelivery {
			n.consumer.lastTaken = n.number
		} else if n.kind == EventClosed {
			cl.told = true
		}
	}
	if ready > 0 {
		rest := *noticeLists.Get().(*[]notice)
		rest = append(rest, cl.waiting[ready:]...)
		clear(cl.waiting[ready:])
		cl.taken, cl.waiting = cl.waiting[:ready], rest
		return cl.taken
	}
	if c.phase == ended && !cl.told {
		cl.told, cl.waiting = true, nil
		return []notice{{kind: EventClosed}}
	}
	if len(cl.waiting) == 0 {
		cl.waiting = recycle(cl.waiting)
	}
	cl.woken = false
	c.rouse(cl)
	return nil
}

func recycle(list []notice) []notice {
	if cap(list) > 0 {
		spare := emptied(list)
		noticeLists.Put(&spare)
	}
	return nil
}

// concludeWritten deals with the events that the writer has had: written, or perhaps not.
func (c *core) concludeWritten(cl *client, written bool) {
	for i := range cl.taken {
		n := &cl.taken[i]
		c.charge(cl, n, -1)
		if !n.settlesWhenWritten() || !c.active() {
			continue
		}
		verdict := verdictReturn
		if written {
			verdict = verdictSettle
		}
		c.conclude(n.consumer, n.consumer.outstanding.find(n.number), verdict)
	}
	if len(cl.taken) > 0 {
		cl.progressAt = c.now
		signal(cl.retry)
	}
	// Only the writer itself can know that it has stopped reading the list.
	if written {
		recycle(cl.taken)
	}
	cl.taken = nil
	if cl.farewell != nil && c.active() {
		c.sayFarewell(cl)
	}
	c.offerRoom(cl)
}

// withdraw takes back the deliveries that the writer has not had: one consumer's, or all for nil.
func (c *core) withdraw(cl *client, k *consumer) {
	cl.waiting = slices.DeleteFunc(cl.waiting, func(n notice) bool {
		unwanted := n.consumer != nil && (k == nil || n.consumer == k)
		if unwanted {
			c.charge(cl, &n, -1)
		}
		return unwanted
	})
	c.rouse(cl)
	c.offerRoom(cl) // the writer may have nothing left to come for
}

// offerRoom lets the consumers that waited for a client's outbox, or for any, try again.
func (c *core) offerRoom(cl *client) {
	cl.stalled = c.unstall(cl.stalled)
	if c.outboundBytes < c.cfg.OutboundBytes {
		c.starved = c.unstall(c.starved)
	}
}

// fits reports whether a consumer's outbox has room for a message. If not, its queue is
// dispatched again once it may have.
func (c *core) fits(k *consumer, s *slot) bool {
	cl := k.client
	list := &cl.stalled
	switch {
	case cl.messageBytes >= maxOutboxBytes:
	case cl.messageBytes > 0 && c.outboundBytes >= c.cfg.OutboundBytes/2:
	case c.outboundBytes >= c.cfg.OutboundBytes && s.Size > smallMessageBytes:
		list = &c.starved
		c.alarms.setBy(&c.evictAlarm, c.now+c.cfg.BlockTimeout.Milliseconds())
	default:
		return true
	}
	if !k.stalled {
		k.stalled = true
		*list = append(*list, k)
	}
	return false
}

// unstall starts with the second consumer, so that each in turn is the first to find room.
func (c *core) unstall(list []*consumer) []*consumer {
	for i := range list {
		k := list[(i+1)%len(list)]
		k.stalled = false
		c.markDirty(k.queue)
	}
	return emptied(list)
}

// evictStuckClients frees outbound memory that others are waiting for, largest holder first.
func (c *core) evictStuckClients() {
	if len(c.starved) == 0 {
		return
	}
	holders := c.allClients()
	slices.SortStableFunc(holders, func(a, b *client) int { return cmp.Compare(b.messageBytes, a.messageBytes) })
	excess := c.outboundBytes - c.cfg.OutboundBytes/2
	for _, cl := range holders {
		if excess > 0 && cl.messageBytes > smallMessageBytes && c.now-cl.progressAt >= c.cfg.BlockTimeout.Milliseconds() {
			excess -= cl.messageBytes
			c.expel(cl, refusal(codeSlowConsumer, "Read from the socket as messages come, or raise max-memory.",
				"%d bytes of messages went unread for %s while other consumers needed the memory",
				cl.messageBytes, c.cfg.BlockTimeout))
		}
	}
	c.starved = c.unstall(c.starved)
}

// awaitReading holds up a client that is owed too many receipts.
func (c *core) awaitReading(cl *client) outcome {
	if len(cl.taken) == 0 {
		cl.waitingSince = 0 // it is the disk that is behind, not the client
	}
	return c.waitOrFail(cl, func() *Error {
		return refusal(codeSlowConsumer, "Read receipts while sending, or ask for fewer.",
			"%d receipts went unread for %s", len(cl.waiting)+len(cl.taken), c.cfg.BlockTimeout)
	})
}
