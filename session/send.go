package session

import (
	"bytes"
	"math"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// The times that a header may give, in epoch ms.
const (
	// firstInstant starts the year 2000. What is less is a year, a span or a count of seconds.
	firstInstant = 946_684_800_000
	// lastInstant ends the year 9999. Later times are taken as this one.
	lastInstant = 253_402_300_799_999
)

func (s *session) send(r *request) {
	tx := s.transactionOf(r)
	to := s.permittedRoute(r, message.DestinationType, auth.Send)
	if r.refusal != nil {
		return
	}
	block := s.userHeaders(r, s.expectReply(r))
	if tx == nil {
		s.readMessage(r, to, block, &s.batch.add(queue.OpSend).Message)
		return
	}
	var m queue.Message
	if s.readMessage(r, to, block, &m); s.admit(r, tx, len(m.To.Name)+len(m.Headers)+len(m.Body)) {
		tx.keep(&m)
	}
}

func (s *session) readMessage(r *request, to *route, block message.Headers, m *queue.Message) {
	m.To, m.Headers, m.Body = to.address, block, r.frame.Body
	m.QueueFirst = to.guessed
	if to.durable != "" {
		m.To = queue.Address{Kind: queue.Durable, Name: to.durable}
	}
	id := r.oneOf(message.DuplicateID, message.HornetQDuplicateID, message.DedupID)
	m.DuplicateID = r.bounded(id, s.userValue(r.raw(id)), s.config.DuplicateIDBytes, "max-duplicate-id-size")
	if len(m.DuplicateID) > 0 {
		m.CopyOf = s.deliveryNames(r)
	}
	m.Group = s.key(r, r.oneOf(message.JMSGroup, message.AMQGroup))
	m.LastValueKey = s.key(r, message.LastValue)

	m.Priority = queue.DefaultPriority
	if n, ok := r.number(message.Priority, math.MinInt64, 9, "a number from 0 to 9"); ok {
		m.Priority = uint8(max(n, 0))
	}
	if n, ok := r.number(message.ResentSince, 0, math.MaxInt64, "a journal-position"); ok {
		m.Resent, m.Since = true, uint64(n)
	}
	m.Expires = instant(r, message.Expires)
	if at := s.fromNow(r, message.Expiration); at != 0 && (m.Expires == 0 || at < m.Expires) {
		m.Expires = at
	}
	m.DeliverAt = max(instant(r, r.oneOf(message.ScheduledTime, message.ArtemisScheduledTime)), s.fromNow(r, message.ScheduledDelay), s.fromNow(r, message.Delay))
	if h := r.oneOf(message.ScheduledCron, message.ScheduledRepeat); len(r.text(h)) > 0 && !r.is(h, "0") {
		r.fail(refuse(codeInvalidHeader, "Send each occurrence with AMQ_SCHEDULED_TIME.", "header %v asks for a repeating schedule, which is not supported", h))
	}
}

// instant reads a time in epoch ms, or 0 if the header is absent.
func instant(r *request, h message.Name) int64 {
	at, _ := r.number(h, 0, lastInstant, "a time in milliseconds since 1970")
	if at != 0 && at < firstInstant {
		r.fail(refuse(codeInvalidHeader,
			"Give milliseconds since 1970, which have 13 digits, and not seconds or a span of time. If the header is your application's own, rename it.",
			"header %v of SEND is %d, which as milliseconds since 1970 is before the year 2000", h, at))
	}
	return at
}

// fromNow reads a span of time and returns its end in epoch ms, or 0 if the header is absent.
func (s *session) fromNow(r *request, h message.Name) int64 {
	ms, ok := r.number(h, 0, lastInstant, "a number of milliseconds")
	if !ok {
		return 0
	}
	return min(s.batch.time()+ms, lastInstant)
}

// key reads a header by which the engine matches messages with each other.
func (s *session) key(r *request, h message.Name) []byte {
	return r.bounded(h, s.userValue(r.raw(h)), s.config.DestinationBytes, "max-destination-size")
}

// userValue is a value as consumers will see it. Clients of 1.0 write "name: value".
func (s *session) userValue(value []byte) []byte {
	if s.reader.Version == protocol.V10 {
		return protocol.Trim(value)
	}
	return value
}

// userHeaders returns the headers that travel with the message, and replaces the first reply-to
// unless replyTo is empty.
func (s *session) userHeaders(r *request, replyTo string) message.Headers {
	block := s.batch.headers
	start := len(block)
	if len(s.habits.TextHasNoLength) > 0 && r.has(message.ContentLength) {
		block = message.AppendBytesMark(block, len(r.frame.Body))
	}
	for i, kind := range r.kinds {
		switch h := &r.frame.Headers[i]; {
		case kind.Owned():
		case kind == message.ReplyTo && replyTo != "":
			block, replyTo = protocol.AppendHeader(block, protocol.V12, h.Name, replyTo), ""
		default:
			block = protocol.AppendHeader(block, protocol.V12, h.Name, s.userValue(h.Value))
		}
	}
	s.batch.headers = block
	return block[start:len(block):len(block)]
}

// deliveryNames returns the tokens and ids that a SEND has kept from a MESSAGE, parted by spaces.
func (s *session) deliveryNames(r *request) []byte {
	const longestName = 64
	names := s.batch.headers
	start := len(names)
	for _, h := range [...]message.Name{message.Ack, message.MessageID, message.StableID} {
		name := r.text(h)
		if len(name) > 0 && len(name) <= longestName && !bytes.ContainsAny(name, " \t\r\n") {
			names = append(names, name...)
			names = append(names, ' ')
		}
	}
	s.batch.headers = names
	return names[start:len(names):len(names)]
}
