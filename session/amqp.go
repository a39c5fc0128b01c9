package session

import (
	"slices"

	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/queue"
)

// endAMQPMessage writes the rest of a MESSAGE for a message that came by AMQP. See docs/mapping.md.
func (o *output) endAMQPMessage(b []byte, d *queue.Delivery) {
	properties := message.Properties(d.Properties)
	layout := properties.BodyLayout()
	size, parts := layout.Measure(d.Body)

	// Data sections that are large on average are written from where they lie.
	inPlace := parts > 1 && size > largeBodyBytes && size/parts >= leastPartBytes && o.conn.Trace() == nil && !o.terminal
	var body []byte
	if !inPlace {
		body = layout.Join(d.Body)
	}
	sentAsText := layout.Form == message.BodyText || layout.Form == message.BodyNone
	if !o.habits.textHasNoLength || !sentAsText || !isText(body) {
		b = appendNumber(b, message.ContentLength, uint64(size))
	}
	// The broker's come first, and so count before a property of the same name.
	o.scratch = properties.AppendHeaders(append(o.scratch[:0], d.Headers...))
	b = appendUserHeaders(b, o.version, o.scratch)
	if !inPlace {
		o.end(b, body)
		return
	}
	b = append(b, '\n')
	frame := slices.AppendSeq([][]byte{b}, layout.Parts(d.Body))
	o.conn.Write(append(frame, frameEnd)...)
	o.pending = b[:0]
}

// leastPartBytes is the size under which a piece of a body is cheaper to copy than to write by itself.
const leastPartBytes = 1 << 10
