package formats

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

const typedSubscription = "/subscription/client/jms/typed"

// amqpContents is what the samples of format 2 and later hold besides.
var amqpContents = map[string][]string{
	"/queue/amqp.bodies":     {"text", "in parts", `{"n":1}`, `["a",2]`, ""},
	"/queue/amqp.typed":      {"every field"},
	"/queue/amqp.delayed":    {"later"},
	"/queue/amqp.dead":       {"rejected, and copied out of its entry"},
	"/queue/amqp.last-value": {"new"},
	"/queue/lengths":         {"with", "without"},
	typedSubscription:        {"a number"},
}

var amqpBodies = []amqp.Message{
	{Value: "text"},
	{Data: [][]byte{[]byte("in "), []byte("parts")}},
	{Value: map[string]any{"n": int32(1)}},
	{Sequence: [][]any{{"a"}, {int64(2)}}},
	{Data: [][]byte{{}}},
}

// typedProperties has a value of each stored type, named after the type, and the text of that value.
var typedProperties = map[string]struct {
	value any
	text  string
}{
	"null": {nil, ""}, "boolean": {true, "true"},
	"byte": {int8(-1), "-1"}, "short": {int16(-300), "-300"}, "int": {int32(-70000), "-70000"}, "long": {int64(-1) << 40, "-1099511627776"},
	"ubyte": {uint8(255), "255"}, "ushort": {uint16(300), "300"}, "uint": {uint32(70000), "70000"}, "ulong": {uint64(1) << 63, "9223372036854775808"},
	"float": {float32(0.1), "0.1"}, "double": {2.5, "2.5"}, "string": {"é", "é"}, "symbol": {amqp.Symbol("s"), "s"},
	"binary": {[]byte{0, 0xff}, "AP8="}, "timestamp": {time.UnixMilli(5), "5"},
	"uuid": {amqp.UUID{15: 1}, "00000000-0000-0000-0000-000000000001"}, "other": {[]any{"x"}, "(list)"},
}

// everyField is what its fields are to STOMP.
var everyField = []api.Header{
	{Name: "expires", Value: "7258118400000"}, {Name: "persistent", Value: "true"}, {Name: "priority", Value: "200"},
	{Name: "amqp-message-id", Value: "ID:AMQP_ULONG:7"}, {Name: "correlation-id", Value: "c"}, {Name: "type", Value: "order"},
	{Name: "reply-to", Value: "/queue/answers"}, {Name: "content-type", Value: "text/csv"}, {Name: "content-encoding", Value: "identity"},
	{Name: "JMSXGroupID", Value: "g"}, {Name: "JMSXGroupSeq", Value: "3"}, {Name: "JMSXUserID", Value: "ann"},
}

func typedMessage() amqp.Message {
	m := amqp.Message{
		Header:      &amqp.MessageHeader{Durable: true, Priority: 200},
		Annotations: amqp.Annotations{"x-opt-note": "kept"},
		Properties: &amqp.MessageProperties{
			MessageID: uint64(7), UserID: []byte("ann"), Subject: new("order"), ReplyTo: new("/queue/answers"), CorrelationID: "c",
			ContentType: new("text/csv"), ContentEncoding: new("identity"), AbsoluteExpiryTime: &farOff,
			CreationTime: new(time.UnixMilli(9)), GroupID: new("g"), GroupSequence: new(uint32(3)),
		},
		ApplicationProperties: map[string]any{},
		Value:                 "every field",
		Footer:                amqp.Annotations{"x-sum": int64(1)},
	}
	for name, p := range typedProperties {
		m.ApplicationProperties[name] = p.value
	}
	return m
}

func with(body, name string, value any) amqp.Message {
	return amqp.Message{Value: body, ApplicationProperties: map[string]any{name: value}}
}

// rejectAMQP has a transaction make a dead letter, which is then written in that transaction's entry.
func rejectAMQP(t *testing.T, n *process.Node, p *peer.Peer, transaction string) {
	call(t, n, api.ChangeRoute, api.ChangeSettings{Pattern: "/queue/amqp.rejected", Set: map[string]string{"dead-letter-queue": "amqp.dead"}})
	peer.ConnectAMQP(t, n.Addr).Send("/queue/amqp.rejected", amqp.Message{
		Properties: &amqp.MessageProperties{MessageID: "dead", AbsoluteExpiryTime: &farOff}, Value: amqpContents["/queue/amqp.dead"][0],
	})
	p.Do(peer.Nack(p.Take("/queue/amqp.rejected"), "requeue", "false", "transaction", transaction))
}

func makeAMQP(t *testing.T, n *process.Node) {
	call(t, n, api.ChangeRoute, api.ChangeSettings{Pattern: "/queue/amqp.last-value", Set: map[string]string{"last-value": "true"}})
	p := peer.Connect(t, n.Addr, "client-id", "jms")
	p.Do(peer.Send("/queue/lengths", "with"))
	without := peer.New(protocol.Send, "destination", "/queue/lengths")
	without.Body = []byte("without")
	p.Do(without)
	p.Do(peer.New(protocol.Subscribe, "id", "1", "destination", "/topic/typed", "durable-subscription-name", "typed", "selector", "n = 1"))
	p.Do(peer.New(protocol.Disconnect))

	a := peer.ConnectAMQP(t, n.Addr)
	for _, m := range amqpBodies {
		a.Send("/queue/amqp.bodies", m)
	}
	a.Send("/queue/amqp.typed", typedMessage())
	a.Send("/queue/amqp.delayed", amqp.Message{Annotations: amqp.Annotations{"x-opt-delivery-time": farOff.UnixMilli()}, Value: "later"})
	a.Send("/queue/amqp.last-value", with("old", "_AMQ_LVQ_NAME", int32(1)))
	a.Send("/queue/amqp.last-value", with("new", "_AMQ_LVQ_NAME", "1"))
	a.Send("/topic/typed", with("a string", "n", "1"))
	number := with("a number", "n", int32(1))
	number.ApplicationProperties["_AMQ_DUPL_ID"] = []byte("binary")
	a.Send("/topic/typed", number)
}

func verifyAMQP(t *testing.T, n *process.Node) {
	typed := list(t, n, "/queue/amqp.typed")[0]
	if !slices.Equal(typed.Headers, everyField) || len(typed.Properties) != len(typedProperties) || !typed.ExpiresAt.Equal(farOff) {
		t.Errorf("the typed message is %+v", typed)
	}
	for _, p := range typed.Properties {
		if p.Type != p.Name || p.Value != typedProperties[p.Name].text {
			t.Errorf("it has the property %+v", p)
		}
	}
	selector := "int = -70000 AND JMSTimestamp = 9"
	if found := call(t, n, api.MessagesRoute, api.ListMessages{Named: api.Named{Destination: "/queue/amqp.typed"}, Selector: selector}); len(found.Items) != 1 {
		t.Errorf("%s finds %+v", selector, found)
	}
	if delayed := list(t, n, "/queue/amqp.delayed")[0]; !delayed.NotBefore.Equal(farOff) {
		t.Errorf("the delayed message is %+v", delayed)
	}

	p := peer.Connect(t, n.Addr)
	if p.Do(peer.Send("/topic/typed", "", "dedup-id", "binary")).Header("duplicate") != "true" {
		t.Error("the duplicate id is forgotten")
	}
	p.Do(peer.Send("/queue/amqp.last-value", "newer", "_AMQ_LVQ_NAME", "1"))
	if got := bodies(list(t, n, "/queue/amqp.last-value")); !slices.Equal(got, []string{"newer"}) {
		t.Errorf("the last-value queue has %q", got)
	}
	verifyAMQPConsumer(t, peer.ConnectAMQP(t, n.Addr))
}

// bare returns what a consumer would decode of a message, less what the broker may change.
func bare(t *testing.T, m amqp.Message) (decoded amqp.Message) {
	m.Header = nil
	m.Annotations = amqp.Annotations{"x-opt-note": m.Annotations["x-opt-note"]}
	encoded, err := m.MarshalBinary()
	check(t, err)
	check(t, decoded.UnmarshalBinary(encoded))
	return decoded
}

func verifyAMQPConsumer(t *testing.T, a *peer.AMQP) {
	for from, sent := range map[string][]amqp.Message{"/queue/amqp.bodies": amqpBodies, "/queue/amqp.typed": {typedMessage()}} {
		for _, want := range sent {
			if got := a.Consume(from); !reflect.DeepEqual(bare(t, *got), bare(t, want)) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		}
	}
	if dead := a.Consume("/queue/amqp.dead"); dead.Annotations["x-opt-dead-letter-reason"] != "rejected" || dead.Properties.AbsoluteExpiryTime != nil {
		t.Errorf("the dead letter is %+v", dead)
	}
	if bytes, text := a.Consume("/queue/lengths"), a.Consume("/queue/lengths"); string(bytes.GetData()) != "with" || text.Value != "without" {
		t.Errorf("the STOMP messages are %+v and %+v", bytes, text)
	}
}
