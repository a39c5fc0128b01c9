package admin_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/peer"
)

func TestAnAMQPMessageShowsItsTypesAndItsBody(t *testing.T) {
	t.Parallel()
	b := start(t)
	a := peer.ConnectAMQP(t, b.Addr)
	a.Send("/queue/q", amqp.Message{
		Properties:            &amqp.MessageProperties{Subject: new("order")},
		ApplicationProperties: map[string]any{"original-destination": time.UnixMilli(5)},
		Value:                 map[string]any{"n\x1b": []any{int64(1) << 60, true}},
	})
	a.Send("/queue/q", amqp.Message{Data: [][]byte{[]byte("in "), []byte("parts")}})
	b.send("q", "plain")

	const asJSON = `{"n\u001b":["1152921504606846976",true]}`
	listed := call(b, api.MessagesRoute, api.ListMessages{Named: at("q"), BodyBytes: 100}).Items
	equal(t, "protocols", []string{listed[0].Protocol, listed[2].Protocol}, []string{"amqp", "stomp"})
	equal(t, "properties", listed[0].Properties, []api.Property{{Name: "original-destination", Type: "timestamp", Value: "5"}})
	equal(t, "headers", listed[0].Headers, []api.Header{{Name: "persistent", Value: "false"}, {Name: "type", Value: "order"}, {Name: "amqp-body", Value: "encoded"}})
	equal(t, "JSON", []string{listed[0].BodyJSON, listed[1].BodyJSON}, []string{asJSON, ""})
	cut := call(b, api.MessageRoute, api.GetMessage{Named: at("q"), Key: listed[1].Key, BodyBytes: 5})
	equal(t, "excerpt", cut.Excerpt, api.Excerpt{Content: api.Content{Body: "in pa"}, BodySize: 8, Truncated: true})

	contains(t, b.run(true, "messages", "list", "q"), asJSON, "in parts")
	inspected := strings.Join(strings.Fields(b.run(true, "messages", "inspect", "q", listed[0].Key)), " ")
	contains(t, inspected, "protocol amqp", "type:order", "original-destination timestamp 5", asJSON)
	contains(t, b.run(true, "connections", "list"), " amqp 1.0, tcp")
}

func TestTheJSONOfALargeBodyIsBounded(t *testing.T) {
	t.Parallel()
	b := start(t)
	peer.ConnectAMQP(t, b.Addr).Send("/queue/q", amqp.Message{Value: make([]any, 500_000)})
	listed := call(b, api.MessagesRoute, api.ListMessages{Named: at("q"), BodyBytes: 100}).Items[0]
	equal(t, "JSON in a listing", listed.BodyJSON, "")
	for asked, want := range map[int]int{100: 100, 0: 1 << 20} {
		m := call(b, api.MessageRoute, api.GetMessage{Named: at("q"), Key: listed.Key, BodyBytes: asked})
		if size := len(m.BodyJSON); size < want || size > want+10 || !m.JSONTruncated || !json.Valid([]byte(m.BodyJSON)) {
			t.Errorf("asked for %d bytes, and got %d: %.40s", asked, size, m.BodyJSON)
		}
		equal(t, "the body is cut", m.Truncated, asked != 0)
	}
}

func TestASendIsTextOrBytesToAnAMQPConsumer(t *testing.T) {
	t.Parallel()
	b := start(t)
	call(b, api.SendRoute, api.Send{Named: at("q"), Content: api.Content{Body: "text"}})
	call(b, api.SendRoute, api.Send{Named: at("q"), Content: api.Content{BodyBase64: []byte("bytes")}})
	a := peer.ConnectAMQP(t, b.Addr)
	equal(t, "text", a.Consume("/queue/q").Value, any("text"))
	equal(t, "bytes", a.Consume("/queue/q").Data, [][]byte{[]byte("bytes")})
}
