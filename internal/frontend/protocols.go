package frontend

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/stompd/stompd/queue"
)

// Protocol is a way for clients to talk to the broker.
//
// Serve and TurnAway return when they have finished with the client, and the frontend then closes
// the connection. They return nil, or what [Conn.HandBackHTTP] gave them.
type Protocol interface {
	// Greetings lists the bytes with which its clients start. The default protocol needs none.
	Greetings() []string
	// Subprotocols lists its names in a WebSocket handshake, the preferred one first.
	Subprotocols() []string
	// Serve serves a client, by the steps in the package's comment.
	Serve(c *Conn) error
	// TurnAway tells a client why it is not served, and ends with [Conn.Dismiss].
	TurnAway(c *Conn, why *queue.Error) error
}

// protocols are those of a broker, with the default first.
type protocols []Protocol

// choose reads until a client's first bytes fit a greeting, or can no longer fit any. It consumes
// nothing: the protocol reads the same bytes, and then meets any error that ended the reading.
func (ps protocols) choose(s *stream) Protocol {
	for s.readAhead() {
		chosen, undecided := ps.match(string(s.unread))
		if chosen != nil {
			return chosen
		}
		if !undecided {
			break
		}
	}
	return ps[0]
}

func (ps protocols) match(first string) (chosen Protocol, undecided bool) {
	for _, p := range ps {
		for _, greeting := range p.Greetings() {
			if strings.HasPrefix(first, greeting) {
				return p, false
			}
			if strings.HasPrefix(greeting, first) {
				undecided = true
			}
		}
	}
	return nil, undecided
}

func (ps protocols) subprotocols() (names []string) {
	for _, p := range ps {
		names = append(names, p.Subprotocols()...)
	}
	return names
}

// ForeignProtocol names the messaging protocol that a client's first bytes open, or returns "". The
// default protocol uses it to say what a client speaks that no protocol here does.
func ForeignProtocol(first []byte) string {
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
