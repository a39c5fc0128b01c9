package admin

import (
	"slices"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/queue"
)

// maxJSONBytes bounds the JSON that shows an encoded body, which can be many times as long as that.
const maxJSONBytes = 1 << 20

// splitProperties returns a message's headers, with the standard fields of an AMQP message among
// them, and its application's own properties.
func splitProperties(r *queue.MessageReport) (message.Headers, []api.Property) {
	var fields message.Properties
	var own []api.Property
	for p := range message.Properties(r.Properties).All() {
		if p.Field != message.NoField {
			fields = fields.AppendField(p.Field, p.Value)
			continue
		}
		own = append(own, api.Property{Name: string(p.Name), Type: p.Value.Type.String(), Value: string(p.Value.AppendText(nil))})
	}
	return fields.AppendHeaders(slices.Clip(r.Headers)), own
}

// isEncoded reports whether a message's body is AMQP's own sections, such as a map.
func isEncoded(m *api.Message) bool { return m.Header(message.BodyHeader) == message.BodyHeaderEncoded }

// addJSON shows a whole encoded body in about bodyBytes. It leaves out one that does not decode,
// which the first release may have taken from a STOMP client.
func addJSON(m *api.Message, body []byte, bodyBytes int) {
	text, whole, err := mapping.AppendJSON(nil, body, min(bodyBytes, maxJSONBytes))
	if err == nil {
		m.BodyJSON = string(text)
		m.JSONTruncated = !whole
	}
}
