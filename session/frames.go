package session

import (
	"bytes"
	"fmt"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/stompd/stompd/internal/clock"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

func (o *output) connected(agreed offer) {
	s, b := o.session, o.begin(protocol.Connected)
	b = protocol.AppendHeader(b, protocol.V10, "version", agreed.version.String())
	b = protocol.AppendHeader(b, protocol.V10, "session", s.info.ID)
	b = protocol.AppendHeader(b, protocol.V10, "server", s.server())
	b = fmt.Appendf(b, "heart-beat:%d,%d\n", agreed.expects.Milliseconds(), agreed.sends.Milliseconds())
	if o.wantPosition {
		b = protocol.AppendNumber(b, "journal-position", agreed.position)
	}
	o.end(b, nil)
}

func (o *output) receipt(e *queue.Event) {
	b := protocol.AppendHeader(o.begin(protocol.Receipt), o.version, "receipt-id", e.Receipt)
	if e.Duplicate {
		b = append(b, "duplicate:true\n"...)
	}
	if o.wantPosition {
		b = protocol.AppendNumber(b, "journal-position", e.Position)
	}
	o.end(b, nil)
}

func (o *output) message(sub *queue.Subscription, d *queue.Delivery) {
	habits := &o.session.habits
	b := o.appendLabel(o.begin(protocol.Message), sub, d.Topic)
	b = append(b, "message-id:"...)
	switch {
	case sub.Mode == queue.AckAuto || sub.Browse:
		b = d.ID.Append(b)
	case o.version == protocol.V12 || habits.StableMessageID:
		b = d.Token.Append(append(d.ID.Append(b), "\nack:"...))
	default: // these versions can ack only by message-id
		b = d.Token.Append(append(d.Token.Append(b), "\nack:"...))
		b = d.ID.Append(append(b, "\nstable-id:"...))
	}
	switch {
	case d.Count > 1:
		b = protocol.AppendNumber(append(b, "\nredelivered:true\n"...), "delivery-count", uint64(d.Count))
	case habits.RedeliveredOnlyIfTrue:
		b = append(b, "\ndelivery-count:1\n"...)
	default:
		b = append(b, "\nredelivered:false\ndelivery-count:1\n"...)
	}
	if d.AfterFailover {
		b = append(b, "after-failover:true\n"...)
	}
	b = protocol.AppendNumber(b, "timestamp", uint64(d.Timestamp))
	block, isBytes := message.CutBytesMark(d.Headers)
	if !habits.textHasNoLength || isBytes || !isText(d.Body) {
		b = protocol.AppendNumber(b, "content-length", uint64(len(d.Body)))
	}
	o.end(appendUserHeaders(b, o.version, block), d.Body)
}

func isText(body []byte) bool { return bytes.IndexByte(body, 0) < 0 && utf8.Valid(body) }

// appendLabel appends the subscription and destination lines. See newSubscription.
func (o *output) appendLabel(b []byte, sub *queue.Subscription, topic []byte) []byte {
	lines, prefix, varies := bytes.Cut(sub.Label, []byte{0})
	b = append(b, lines...)
	if !varies {
		return b
	}
	o.scratch = append(append(o.scratch[:0], prefix...), topic...)
	if len(topic) == 0 {
		o.scratch = append(o.scratch, sub.From.Name...)
	}
	return protocol.AppendHeader(b, o.version, "destination", o.scratch)
}

func appendUserHeaders(b []byte, version protocol.Version, block message.Headers) []byte {
	if version == protocol.V12 && block.FitsWire() {
		return append(b, block...)
	}
	for name, value := range block.All() {
		// A client of 1.0 may trim names, and would take " ack" for ours.
		if version != protocol.V10 || len(bytes.TrimSpace(name)) == len(name) {
			b = protocol.AppendHeader(b, version, name, value)
		}
	}
	return b
}

// browseEnd has every header that clients expect of a MESSAGE.
func (o *output) browseEnd(sub *queue.Subscription) {
	b := o.appendLabel(o.begin(protocol.Message), sub, nil)
	b = append(b, "message-id:browser-end\nredelivered:false\ndelivery-count:1\n"...)
	b = protocol.AppendNumber(b, "timestamp", uint64(clock.Wall()))
	o.end(append(b, "browser:end\ncontent-length:0\n"...), nil)
}

// farewell writes the last of a connection, and returns how long it should linger.
func (o *output) farewell(closed *queue.Event) time.Duration {
	linger := lingerOtherwise
	if closed.Err != nil {
		linger = lingerAfterError
		o.refusal(closed)
		o.flush()
	}
	o.control(closeFrame)
	return linger
}

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// loggable leaves out what a refusal quotes of input that is no frame. That may be a mistyped
// passcode line, or the rest of a body.
func loggable(e *queue.Error) string {
	if e.Code == "malformed-frame" || e.Code == "unknown-command" {
		return quotation.ReplaceAllString(e.Message, "(not logged)")
	}
	return e.Message
}

func (s *session) logRefusal(e *queue.Error) {
	if e != nil && !s.refusalLogged.Swap(true) {
		s.hub.refusals.Warn().Str("connection", s.info.ID).Str("remote", s.info.Remote).
			Str("code", e.Code).Str("cause", loggable(e)).Msg("client refused")
	}
}

func (o *output) refusal(closed *queue.Event) {
	e := closed.Err
	o.session.logRefusal(e)
	body := []byte(e.Message + "\n\n" + e.Advice + "\n")
	if o.terminal {
		body = withCRLF(body)
	}
	b := protocol.AppendHeader(o.begin(protocol.Error), o.version, "message", e.Message)
	b = protocol.AppendHeader(b, o.version, "error-code", e.Code)
	if closed.HasReceipt {
		b = protocol.AppendHeader(b, o.version, "receipt-id", closed.Receipt)
	}
	if e.Code == codeUnsupportedVersion {
		b = append(b, "version:1.0,1.1,1.2\n"...)
	}
	b = append(b, "content-type:text/plain;charset=utf-8\n"...)
	o.end(protocol.AppendNumber(b, "content-length", uint64(len(body))), body)
}
