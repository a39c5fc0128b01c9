package transfer

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/stompd/stompd/protocol"
)

// idHeaders are the names of the duplicate id. The first is the one that a transfer writes.
var idHeaders = []string{"_AMQ_DUPL_ID", "_HQ_DUPL_ID", "dedup-id"}

const madeIDPrefix = "transfer-"

// spent are the headers that do not go along.
var spent = []string{
	// They describe one delivery, or would steer our own SEND.
	"destination", "destination-type", "subscription", "message-id", "stable-id", "ack", "redelivered", "delivery-count",
	"after-failover", "content-length", "receipt", "transaction", "resent-since", "persistent",
	// The message has served its delay at the source.
	"AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_CRON", "AMQ_SCHEDULED_REPEAT", "AMQ_SCHEDULED_PERIOD", "x-delay",
}

// duplicateID returns the id that a message goes with, and whether it brought that itself. An id
// from an earlier transfer does not count, or a queue could not be moved to where it once was.
func (t Transfer) duplicateID(m *protocol.Frame) (id string, own bool, err error) {
	for _, name := range idHeaders {
		if id := get(m, name); id != "" && !t.NewIDs && !strings.HasPrefix(id, madeIDPrefix) {
			return id, true, nil
		}
	}
	identity := cmp.Or(get(m, "stable-id"), get(m, "message-id"))
	if t.IDHeader != "" {
		identity = get(m, t.IDHeader)
	}
	if identity == "" {
		return "", false, fmt.Errorf("a message has no %q to make its duplicate id from. Name a header that all have with --id-header",
			cmp.Or(t.IDHeader, "message-id"))
	}
	// Two brokers may well give the same message id, but hardly to the same body at the same moment.
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q ", identity, get(m, "timestamp"))
	digest.Write(m.Body)
	return madeIDPrefix + hex.EncodeToString(digest.Sum(nil)[:16]), false, nil
}

// copyMessage ends a SEND with the headers and body of m.
func (c *conn) copyMessage(m *protocol.Frame, id string, own bool) {
	// ActiveMQ takes a body with no length for text, so none is added.
	if _, binary := m.Get("content-length"); binary {
		c.out = protocol.AppendNumber(c.out, "content-length", uint64(len(m.Body)))
	}
	c.add("persistent", "true") // without it, other brokers confirm a message that is only in memory
	if !own {
		c.add(idHeaders[0], id)
	}
	for _, h := range m.Headers {
		if name := string(h.Name); !slices.Contains(spent, name) && (own || !slices.Contains(idHeaders, name)) {
			c.out = protocol.AppendHeader(c.out, c.version, h.Name, h.Value)
		}
	}
	c.out = protocol.AppendBody(c.out, m.Body)
}

// ackHeaders name a delivery in the way of the connection's version.
func (c *conn) ackHeaders(m *protocol.Frame) []string {
	if token := get(m, "ack"); c.version == protocol.V12 && token != "" {
		return []string{"id", token}
	}
	return []string{"message-id", get(m, "message-id"), "subscription", subscription}
}

// mayHaveMoved reports whether an earlier run can have had this delivery.
func mayHaveMoved(m *protocol.Frame) bool {
	return strings.EqualFold(get(m, "redelivered"), "true") || get(m, "after-failover") == "true"
}
