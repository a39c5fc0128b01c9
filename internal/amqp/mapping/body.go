package mapping

import (
	"strings"
	"unicode/utf8"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/message"
)

// The values of x-opt-jms-msg-type.
const (
	jmsUnknown = -1 // no annotation: the client tells by the body
	jmsObject  = 1
	jmsMap     = 2
	jmsBytes   = 3
	jmsStream  = 4
	jmsText    = 5
)

// A bodyChoice says how the body of a STOMP message goes to an AMQP consumer.
type bodyChoice struct {
	form    message.BodyForm
	jmsType int8
}

// chooseBody takes the headers that ask for a form, and applies the rule: text if it is UTF-8, and
// either amq-msg-type says so, or content-type does, or neither that nor content-length was sent.
func chooseBody(h *headers, body []byte, hadLength bool) bodyChoice {
	if word(h.values[message.BodyHeader]) == message.BodyHeaderEncoded {
		m, err := splitEncoded(body)
		if err != nil {
			return bodyChoice{message.BodyBytes, jmsBytes}
		}
		h.take(message.BodyHeader)
		return bodyChoice{message.BodyEncoded, jmsTypeOf(&m)}
	}

	contentType, hasType := h.values["content-type"]
	mediaType, _, _ := strings.Cut(strings.ToLower(string(contentType)), ";")
	mediaType = strings.TrimSpace(mediaType)
	text := isTextual(mediaType) || !hasType && !hadLength
	switch asked := strings.ToLower(word(h.values["amq-msg-type"])); asked {
	case "text", "bytes":
		text = asked == "text"
		h.take("amq-msg-type")
	}
	switch {
	case text && utf8.Valid(body):
		return bodyChoice{message.BodyText, jmsText}
	case mediaType == "application/x-java-serialized-object":
		return bodyChoice{message.BodyBytes, jmsObject}
	}
	return bodyChoice{message.BodyBytes, jmsBytes}
}

func isTextual(mediaType string) bool {
	switch mediaType {
	case "application/json", "application/xml", "application/xml-dtd", "application/javascript", "application/ecmascript":
		return true
	}
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "+json") || strings.HasSuffix(mediaType, "+xml")
}

func jmsTypeOf(m *wire.Message) int8 {
	for content := range m.BodyValues() {
		switch {
		case m.BodyKind == wire.DescSequence:
			return jmsStream
		case content.Type() == wire.TypeMap:
			return jmsMap
		}
	}
	return jmsUnknown
}

// appendHead appends what goes before the bytes of the body.
func (c bodyChoice) appendHead(b []byte, bodyBytes int) []byte {
	switch c.form {
	case message.BodyText:
		return wire.AppendStringHead(wire.DescValue.Append(b), bodyBytes)
	case message.BodyBytes:
		return wire.AppendBinaryHead(wire.DescData.Append(b), bodyBytes)
	}
	return b
}

// CheckEncoded checks the body of a STOMP SEND that has amqp-body:encoded, so that a bad one can be
// refused while its sender is there to be told.
func CheckEncoded(body []byte) error {
	_, err := splitEncoded(body)
	return err
}

func splitEncoded(body []byte) (wire.Message, error) {
	var m wire.Message
	if err := m.Split(body); err != nil {
		return m, err
	}
	if len(body) == 0 || len(m.Body) != len(body) {
		return m, wire.Errorf(wire.DecodeError, "an encoded body must be an amqp-value, amqp-sequence or data sections, and no other section")
	}
	return m, m.Check()
}
