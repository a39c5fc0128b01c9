package session

import (
	"bytes"
	"encoding/binary"

	"github.com/stompd/stompd/protocol"
)

// refuseForeign returns an error if first, a client's first bytes, open another messaging protocol.
func refuseForeign(first []byte) error {
	name := foreignProtocol(first)
	if name == "" {
		return nil
	}
	return &protocol.FrameError{
		Code:    codeWrongProtocol,
		Message: "the client speaks " + name + ", and this port takes only STOMP",
		Advice:  "Use a STOMP client.",
	}
}

// foreignProtocol knows a protocol by the greeting that its clients send in their first write.
func foreignProtocol(first []byte) string {
	startsWith := func(prefix string) bool { return bytes.HasPrefix(first, []byte(prefix)) }
	switch {
	case startsWith("AMQP\x00\x00\x09\x01"):
		return "AMQP 0-9-1"
	case startsWith("AMQP\x00\x01\x00\x00"), startsWith("AMQP\x02\x01\x00\x00"), startsWith("AMQP\x03\x01\x00\x00"): // plain, TLS, SASL
		return "AMQP 1.0"
	case startsWith("AMQP"):
		return "AMQP"
	case startsWith("ARTEMIS"), startsWith("HORNETQ"):
		return "Artemis Core"
	case isOpenWire(first):
		return "OpenWire"
	case isMQTT(first):
		return "MQTT"
	default:
		return ""
	}
}

// isOpenWire looks for a WireFormatInfo: a size of four bytes, the type 1, and a magic word.
func isOpenWire(first []byte) bool {
	return len(first) > 4 && bytes.HasPrefix(first[4:], []byte("\x01ActiveMQ"))
}

// isMQTT looks for a CONNECT packet: 0x10, a size of varying length, and the name that version 3.1
// or a later one gives the protocol.
func isMQTT(first []byte) bool {
	rest, isConnect := bytes.CutPrefix(first, []byte{0x10})
	_, sizeBytes := binary.Uvarint(rest)
	if !isConnect || sizeBytes <= 0 {
		return false
	}
	name := rest[sizeBytes:]
	return bytes.HasPrefix(name, []byte("\x00\x04MQTT")) || bytes.HasPrefix(name, []byte("\x00\x06MQIsdp"))
}
