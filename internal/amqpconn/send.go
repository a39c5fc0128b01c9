package amqpconn

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/stompd/stompd/internal/amqp/wire"
)

// sends follows the messages that the client sends.
//
// They are numbered from 0, and go out in that order whatever their links, so that a commit cannot
// pass the sends of its transaction. The low bits of a number are its delivery id. A message that
// lacks credit, or room in the session's window, waits as a copy, and so do all after it. The caller
// bounds those, by bounding its sends that have no answer.
type sends struct {
	given   uint64 // how many Send has taken
	waiting []outgoing
	spare   [][]byte // buffers of messages that have waited

	// answered has an entry for each delivery that has begun, from the oldest that has no answer.
	answered []bool
	oldest   uint64
	// The part of answered that a disposition covers, and that Next has yet to go through.
	from, to int
	outcome  wire.State
}

type outgoing struct {
	link    *Link
	txnID   []byte
	payload []byte
	written int // bytes of the payload
	begun   bool
}

// Send sends a message, within a transaction unless txnID is nil. It returns the number that the answer
// will have. It does not keep payload, but txnID must not change until then.
func (l *Link) Send(payload, txnID []byte) uint64 {
	c := l.c
	m := outgoing{link: l, txnID: txnID, payload: payload}
	if len(c.waiting) > 0 || !c.transmit(&m) {
		var buffer []byte
		if last := len(c.spare) - 1; last >= 0 {
			buffer = c.spare[last]
			c.spare = c.spare[:last]
		}
		c.waiting = append(c.waiting, outgoing{link: l, txnID: txnID, payload: append(buffer, payload[m.written:]...), begun: m.begun})
	}
	c.given++
	return c.given - 1
}

// Waiting returns how many messages wait for the broker to make room.
func (c *Conn) Waiting() int { return len(c.waiting) }

// transmit adds as many frames of a message as the broker has room for, and reports whether that was all.
func (c *Conn) transmit(m *outgoing) bool {
	l := m.link
	for c.theirWindow > 0 && (m.begun || l.credit > 0) && !c.closing {
		t := wire.Transfer{Handle: l.handle, Settled: l.presettled, State: wire.State{TxnID: m.txnID}}
		var tag [4]byte
		if !m.begun {
			id := wire.Serial(c.oldest) + wire.Serial(len(c.answered))
			binary.BigEndian.PutUint32(tag[:], uint32(id))
			t.DeliveryID = wire.Some(id)
			t.DeliveryTag = tag[:]
			t.MessageFormat = wire.Some[uint32](0)
			m.begun = true
			c.answered = append(c.answered, l.presettled)
			l.count++
			l.credit--
		}
		var room int
		c.out, room = wire.AppendTransfer(c.out, 0, &t, len(m.payload)-m.written, c.theirFrameBytes)
		c.out = append(c.out, m.payload[m.written:][:room]...)
		m.written += room
		c.nextOutgoingID++
		c.theirWindow--
		if m.written == len(m.payload) {
			return true
		}
	}
	return false
}

func (c *Conn) sendWaiting() {
	sent := 0
	for sent < len(c.waiting) && c.transmit(&c.waiting[sent]) {
		if buffer := c.waiting[sent].payload; cap(buffer) <= flushBytes {
			c.spare = append(c.spare, buffer[:0])
		}
		sent++
	}
	c.waiting = slices.Delete(c.waiting, 0, sent)
}

func (l *Link) takeCredit(f *wire.Flow) {
	if f.LinkCredit.Set {
		l.credit = l.count.Remaining(f.DeliveryCount.Value, f.LinkCredit.Value)
	}
}

func (c *Conn) handleDisposition(body []byte) error {
	var d wire.Disposition
	if err := d.Decode(body); err != nil {
		return err
	}
	if d.Role == wire.Sender && d.Settled {
		c.event = Event{Kind: Settled, ID: d.First, LastID: d.Last.Or(d.First)}
	}
	hasOutcome := d.State.Kind != wire.NoState && d.State.Kind != wire.Received
	if d.Role == wire.Sender || !d.Settled && !hasOutcome {
		return nil
	}
	if !d.Settled {
		say(c, wire.Disposition{Role: wire.Sender, First: d.First, Last: d.Last, Settled: true, State: d.State})
	}
	done := slices.Index(c.answered, false)
	if done < 0 {
		done = len(c.answered)
	}
	c.answered = slices.Delete(c.answered, 0, done)
	c.oldest += uint64(done)

	oldest := wire.Serial(c.oldest)
	c.from = max(int(d.First.Minus(oldest)), 0)
	c.to = min(int(d.Last.Or(d.First).Minus(oldest))+1, len(c.answered))
	c.outcome = d.State
	return nil
}

// nextAnswer sets c.event to the next answer of the last disposition, if it has one more.
func (c *Conn) nextAnswer() bool {
	for ; c.from < c.to; c.from++ {
		if !c.answered[c.from] {
			c.answered[c.from] = true
			c.event.Kind = Answered
			c.event.Number = c.oldest + uint64(c.from)
			c.event.Outcome = c.outcome
			return true
		}
	}
	return false
}

// Failure returns nil if a send was accepted, or has declared a transaction. Otherwise the error wraps the
// *wire.Error of a rejection, if it has one.
func (e *Event) Failure() error {
	if e.Outcome.Kind == wire.Accepted || e.Outcome.Kind == wire.Declared {
		return nil
	}
	if cause := e.Outcome.Cause(); cause != nil {
		return fmt.Errorf("the broker rejected a message: %w", cause)
	}
	return fmt.Errorf("the broker did not accept a message: its answer was %v", e.Outcome.Kind)
}
