package session

import (
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestTheLogNamesAnotherProtocol(t *testing.T) {
	t.Parallel()
	// The starts of what each client wrote first to a socket.
	for _, c := range []struct{ client, greeting, want string }{
		{"pika", "AMQP\x00\x00\x09\x01", "AMQP 0-9-1"},
		{"rhea", "AMQP\x00\x01\x00\x00", "AMQP 1.0"},
		{"rhea with SASL", "AMQP\x03\x01\x00\x00", "AMQP 1.0"},
		{"artemis-core-client", "ARTEMIS", "Artemis Core"},
		{"activemq-client", "\x00\x00\x01\x64\x01ActiveMQ\x00\x00\x00\x0c\x01", "OpenWire"},
		{"paho 3.1", "\x10\x0f\x00\x06MQIsdp\x03\x02\x00\x3c\x00\x01x", "MQTT"},
		{"paho 3.1.1", "\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01x", "MQTT"},
		{"paho 5 with a long id", "\x10\xd5\x01\x00\x04MQTT\x05\x02\x00\x3c\x00\x00\xc8" + strings.Repeat("y", 200), "MQTT"},
	} {
		t.Run(c.client, func(t *testing.T) {
			b := newBroker(t)
			p := b.dial()
			p.write(c.greeting)
			p.refused("wrong-protocol", "message:*"+c.want+"*")
			if !b.log.has("speaks " + c.want + ",") {
				t.Errorf("the log does not name %s", c.want)
			}
		})
	}
}

func TestPlainStompSubprotocolIsTheLastChoice(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	for want, offered := range map[string][]string{"stomp": {"mqtt", "stomp"}, "v10.stomp": {"stomp", "v10.stomp"}} {
		p, _ := b.dialWeb(t, &websocket.DialOptions{Subprotocols: offered})
		if got := p.conn.Subprotocol(); got != want {
			t.Errorf("of %q the broker chose %q, want %q", offered, got, want)
		}
	}
}
