package transfer

import (
	"slices"

	"github.com/stompd/stompd/protocol"
)

// spent are the headers that do not go along.
var spent = []string{
	// With one of these, a stompd may take our SEND for a consumer's retry and store a duplicate.
	"message-id", "stable-id", "ack",
	// They describe one delivery, or would steer our own SEND.
	"destination", "destination-type", "subscription", "redelivered", "delivery-count", "after-failover",
	"content-length", "_AMQ_LARGE_SIZE", "receipt", "transaction", "resent-since", "persistent", markHeader,
	// The message has served its delay at the source.
	"AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_CRON", "AMQ_SCHEDULED_REPEAT", "AMQ_SCHEDULED_PERIOD", "x-delay",
}

// copyMessage ends a SEND with the headers and body of m.
func (c *conn) copyMessage(m *protocol.Frame, id identity) {
	// ActiveMQ takes a body with no length for text, so none is added.
	if _, binary := m.Get("content-length"); binary {
		c.AddNumber("content-length", uint64(len(m.Body)))
	}
	c.Add("persistent", "true") // without it, other brokers confirm a message that is only in memory
	keepsID := id.own != ""
	if !keepsID {
		c.Add(idHeaders[0], id.made())
	} else if c.product == stompd {
		c.Add(markHeader, id.digest)
	}
	for _, h := range m.Headers {
		if name := string(h.Name); !slices.Contains(spent, name) && (keepsID || !slices.Contains(idHeaders, name)) {
			c.Out = protocol.AppendHeader(c.Out, c.Version(), h.Name, h.Value)
		}
	}
	c.End(m.Body)
}

// ackMode is the mode in which an ack covers the least. In that of 1.0 it covers earlier deliveries too.
func (c *conn) ackMode() string {
	if c.Version() == protocol.V10 {
		return "client"
	}
	return "client-individual"
}

// ackHeaders name a delivery in the way of the connection's version.
func (c *conn) ackHeaders(m *protocol.Frame) []string {
	if token := get(m, "ack"); c.Version() == protocol.V12 && token != "" {
		return []string{"id", token}
	}
	return []string{"message-id", get(m, "message-id"), "subscription", subscription}
}
