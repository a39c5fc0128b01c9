package amqp

import (
	"math"
	"strconv"
	"strings"

	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
)

const tracedValueBytes = 512

// fieldNames are those of each performative and of what it may hold, in their order.
var fieldNames = map[wire.Descriptor]string{
	wire.DescOpen: "container-id hostname max-frame-size channel-max idle-time-out outgoing-locales incoming-locales " +
		"offered-capabilities desired-capabilities properties",
	wire.DescBegin: "remote-channel next-outgoing-id incoming-window outgoing-window handle-max offered-capabilities desired-capabilities properties",
	wire.DescAttach: "name handle role snd-settle-mode rcv-settle-mode source target unsettled incomplete-unsettled initial-delivery-count " +
		"max-message-size offered-capabilities desired-capabilities properties",
	wire.DescFlow:        "next-incoming-id incoming-window next-outgoing-id outgoing-window handle delivery-count link-credit available drain echo properties",
	wire.DescTransfer:    "handle delivery-id delivery-tag message-format settled more rcv-settle-mode state resume aborted batchable",
	wire.DescDisposition: "role first last settled state batchable",
	wire.DescDetach:      "handle closed error",
	wire.DescEnd:         "error",
	wire.DescClose:       "error",
	wire.DescError:       "condition description info",
	wire.DescSource: "address durable expiry-policy timeout dynamic dynamic-node-properties distribution-mode filter default-outcome " +
		"outcomes capabilities",
	wire.DescTarget:             "address durable expiry-policy timeout dynamic dynamic-node-properties capabilities",
	wire.DescCoordinator:        "capabilities",
	wire.DescRejected:           "error",
	wire.DescModified:           "delivery-failed undeliverable-here message-annotations",
	wire.DescDeclared:           "txn-id",
	wire.DescTransactionalState: "txn-id outcome",
}

// traceFrames shows our own frames to an operator who is watching.
func traceFrames(trace *frontend.Trace, frames []byte) {
	for trace != nil {
		f, size, _ := wire.CutFrame(frames, math.MaxUint32)
		if size == 0 {
			return
		}
		traceFrame(trace, false, f)
		frames = frames[size:]
	}
}

// traceFrame shows a performative's fields as headers, and a transfer's payload as the body. SASL
// frames, which hold passwords, never come here.
func traceFrame(trace *frontend.Trace, fromClient bool, f wire.Frame) {
	if trace != nil {
		addToTrace(trace, fromClient, f)
	}
}

func addToTrace(trace *frontend.Trace, fromClient bool, f wire.Frame) {
	cursor := wire.NewCursor(f.Body)
	performative := cursor.Next()
	if performative.Check() != nil { // which also bounds how deep it is
		performative = wire.Value{}
	}
	kind, list := performative.Descriptor()
	fields := func(yield func(name, value []byte) bool) {
		if yield([]byte("channel"), strconv.AppendUint(nil, uint64(f.Channel), 10)) {
			yieldFields("", kind, list, yield)
		}
	}
	trace.Add(fromClient, kind.String(), fields, cursor.Rest())
}

// yieldFields yields those that are not null. What a field holds follows it, as in source.address.
func yieldFields(prefix string, kind wire.Descriptor, list wire.Value, yield func(name, value []byte) bool) bool {
	if fieldNames[kind] == "" {
		return true
	}
	values := list.Elements()
	for name := range strings.FieldsSeq(fieldNames[kind]) {
		v := values.Next()
		if v.IsNull() {
			continue
		}
		inner, content := v.Descriptor()
		if !yield([]byte(prefix+name), tracedValue(v)) || !yieldFields(prefix+name+".", inner, content, yield) {
			return false
		}
	}
	return true
}

func tracedValue(v wire.Value) []byte {
	if kind, _ := v.Descriptor(); kind != wire.DescUnknown {
		return []byte(kind.String())
	}
	if text, isText := v.Text(); isText {
		return text
	}
	text, _, _ := mapping.AppendJSON(nil, v.Append(wire.DescValue.Append(nil)), tracedValueBytes) // a part is enough
	return text
}
