package mapping

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/message"
)

// Messages are written and read with Azure's go-amqp, so that no test has our codec at both ends.

const now = 1_800_000_000_000

var arrival = Arrival{Now: now, MaxHeadBytes: 1000, SpellReplyTo: func(a Address) string { return fmt.Sprint(a.Kind, "/", a.Text) }}

type properties = map[string]any

func encode(t testing.TB, m amqp.Message) []byte {
	t.Helper()
	b, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func read(t testing.TB, m amqp.Message) Incoming {
	t.Helper()
	in, err := Read(encode(t, m), arrival)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func instant(ms int64) *time.Time { return new(time.UnixMilli(ms)) }

// lines gives headers unescaped, parted by spaces.
func lines(h message.Headers) string {
	var all []string
	for name, value := range h.All() {
		all = append(all, string(name)+":"+string(value))
	}
	return strings.Join(all, " ")
}

func fullMessage() amqp.Message {
	return amqp.Message{
		Header:              &amqp.MessageHeader{Durable: true, Priority: 200, TTL: time.Second, DeliveryCount: 7, FirstAcquirer: true},
		DeliveryAnnotations: amqp.Annotations{"hop": "only"},
		Annotations:         amqp.Annotations{annotationReplyTo: int8(2)},
		Properties: &amqp.MessageProperties{
			MessageID: "ID:1", UserID: []byte("ann"), To: new("orders"), Subject: new("order"), ReplyTo: new("r"), CorrelationID: uint64(5),
			ContentType: new("text/csv"), ContentEncoding: new("identity"), AbsoluteExpiryTime: instant(now + 5000),
			CreationTime: instant(now - 1), GroupID: new("g"), GroupSequence: new(uint32(3)), ReplyToGroupID: new("rg"),
		},
		ApplicationProperties: properties{"n": int32(1)},
		Value:                 "a,b",
		Footer:                amqp.Annotations{"sum": "x"},
	}
}

func TestWhatIsStored(t *testing.T) {
	m := fullMessage()
	in := read(t, m)
	m.Header = nil
	m.DeliveryAnnotations = nil
	if want := encode(t, m); !bytes.Equal(in.Body, want) {
		t.Errorf("got  %x\nwant %x", in.Body, want)
	}
	want := "expires:1800000005000 persistent:true priority:200 amqp-message-id:ID:1 correlation-id:ID:AMQP_ULONG:5 type:order" +
		" reply-to:3/r content-type:text/csv content-encoding:identity JMSXGroupID:g JMSXGroupSeq:3 JMSXUserID:ann n:1"
	if got := lines(in.Properties.AppendHeaders(in.Headers)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := in.Properties.Field(message.FieldCreationTime).Int; got != now-1 {
		t.Errorf("it was created at %d", got)
	}
}

func TestWhatTheEngineIsTold(t *testing.T) {
	ttl := &amqp.MessageHeader{Priority: 4, TTL: time.Second}
	expiring := func(ms int64) *amqp.MessageProperties {
		return &amqp.MessageProperties{AbsoluteExpiryTime: instant(ms)}
	}
	for name, c := range map[string]struct {
		sent amqp.Message
		want Incoming
	}{
		"nothing": {amqp.Message{}, Incoming{Priority: 4}},
		"everything": {fullMessage(), Incoming{
			To: Address{Text: "orders"}, Durable: true, Priority: 9, Expires: now + 5000, MessageID: []byte("ID:1"), UserID: []byte("ann"), Group: []byte("g"),
		}},
		"priority 0":      {amqp.Message{Header: &amqp.MessageHeader{}}, Incoming{}},
		"ttl":             {amqp.Message{Header: ttl}, Incoming{Priority: 4, Expires: now + 1000}},
		"absolute 0":      {amqp.Message{Header: ttl, Properties: expiring(0)}, Incoming{Priority: 4, Expires: now + 1000}},
		"already expired": {amqp.Message{Header: ttl, Properties: expiring(now - 1)}, Incoming{Priority: 4, Expires: now - 1}},
		"a time":          {amqp.Message{Annotations: amqp.Annotations{annotationTime: int64(now + 9)}}, Incoming{Priority: 4, DeliverAt: now + 9}},
		"the later delay": {
			amqp.Message{Annotations: amqp.Annotations{annotationTime: time.UnixMilli(now + 9), annotationDelay: int32(10)}},
			Incoming{Priority: 4, DeliverAt: now + 10},
		},
		"an endless delay": {amqp.Message{Annotations: amqp.Annotations{annotationDelay: uint64(math.MaxUint64)}}, Incoming{Priority: 4, DeliverAt: lastTime}},
		"a queue":          {amqp.Message{Annotations: amqp.Annotations{annotationDestination: int8(0)}}, Incoming{Priority: 4, To: Address{Kind: Queue}}},
		"a temporary topic": {
			amqp.Message{Annotations: amqp.Annotations{annotationDestination: int8(3)}}, Incoming{Priority: 4, To: Address{Kind: TemporaryTopic}},
		},
		"no such kind": {amqp.Message{Annotations: amqp.Annotations{annotationDestination: int8(4)}}, Incoming{Priority: 4}},
		"keys": {
			amqp.Message{ApplicationProperties: properties{"_AMQ_DUPL_ID": []byte{0, 255}, "dedup-id": "b", "_AMQ_GROUP_ID": "g", "_AMQ_LVQ_NAME": int64(12)}},
			Incoming{Priority: 4, DuplicateID: []byte{0, 255}, Group: []byte("g"), LastValueKey: []byte("12")},
		},
		"an empty key is none": {
			amqp.Message{ApplicationProperties: properties{"_AMQ_DUPL_ID": "", "_HQ_DUPL_ID": nil, "dedup-id": "b"}},
			Incoming{Priority: 4, DuplicateID: []byte("b")},
		},
	} {
		got := read(t, c.sent)
		got.Stored = Stored{}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}

func TestPropertiesKeepTheirTypes(t *testing.T) {
	for want, sent := range map[string]any{
		"null ": nil, "boolean true": true, "byte -1": int8(-1), "short -2": int16(-2), "int -3": int32(-3), "long -4": int64(-4),
		"ubyte 1": uint8(1), "ushort 2": uint16(2), "uint 3": uint32(3), "ulong 4": uint64(4), "float 1.1": float32(1.1), "double 1.1": 1.1,
		"string é": "é", "symbol s": amqp.Symbol("s"), "binary AP8=": []byte{0, 255}, "timestamp 5": time.UnixMilli(5),
		"uuid 01000000-0000-0000-0000-000000000000": amqp.UUID{1}, "other (list)": []any{true},
	} {
		v := read(t, amqp.Message{ApplicationProperties: properties{"p": sent}}).Properties.Get("p")
		if got := fmt.Sprintf("%v %s", v.Type, v.AppendText(nil)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheBodyThatSTOMPGets(t *testing.T) {
	const head, footer = "005370 45 005372 c10100 005373 45 ", " 005378 c10100"
	for sections, want := range map[string]struct{ body, headers string }{
		"":                    {"", ""},
		"005377 40":           {"", ""},
		"005375 40":           {"", ""},
		"005377 a102c3a9":     {"c3a9", "content-type:text/plain;charset=utf-8"},
		"005377 a101ff":       {"ff", ""},
		"005377 b00000000100": {"00", ""},
		"005375 a00161 005375 a000 005375 b0000000026263": {"616263", ""},
		"005377 c103024041":         {"005377 c103024041", "amqp-body:encoded"},
		"005377 5401":               {"005377 5401", "amqp-body:encoded"},
		"005376 45 005376 c0020141": {"005376 45 005376 c0020141", "amqp-body:encoded"},
	} {
		in, err := Read(unhex(head+sections+footer), arrival)
		body := in.Properties.BodyLayout().Join(in.Body)
		headers := lines(in.Properties.AppendHeaders(nil))
		if err != nil || !bytes.Equal(body, unhex(want.body)) || headers != strings.TrimSpace("persistent:false "+want.headers) {
			t.Errorf("%s gives %x with %q, %v", sections, body, headers, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, payload := range map[string][]byte{
		"amqp:decode-error: message: header follows properties":    unhex("005373 45 005370 45"),
		"amqp:decode-error: amqp-value: a value of type list":      unhex("005377 c00109"),
		"amqp:decode-error: header.durable: the type is string":    unhex("005370 c00301a100"),
		"amqp:decode-error: properties.user-id":                    unhex("005373 c003024041"),
		"amqp:decode-error: a key of application-properties":       unhex("005374 c103024340"),
		"amqp:resource-limit-exceeded: the annotations and":        encode(t, amqp.Message{ApplicationProperties: properties{"p": make([]byte, 1000)}}),
		"amqp:invalid-field: properties.absolute-expiry-time is 1": encode(t, amqp.Message{Properties: &amqp.MessageProperties{AbsoluteExpiryTime: instant(now / 1000)}}),
		"amqp:invalid-field: the annotation x-opt-delivery-delay":  encode(t, amqp.Message{Annotations: amqp.Annotations{annotationDelay: "5"}}),
		"amqp:invalid-field: the property _AMQ_DUPL_ID":            encode(t, amqp.Message{ApplicationProperties: properties{"_AMQ_DUPL_ID": []any{1}}}),
		"amqp:invalid-field: the property dedup-id is text":        bytes.Replace(encode(t, amqp.Message{ApplicationProperties: properties{"dedup-id": "é"}}), []byte("é"), []byte("\xff\xff"), 1),
	} {
		_, err := Read(payload, arrival)
		if e, ok := errors.AsType[*wire.Error](err); !ok || !strings.HasPrefix(e.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPropertiesAreBoundedInNumber(t *testing.T) {
	many := properties{}
	for i := range maxProperties {
		many[strconv.Itoa(i)] = nil
	}
	roomy := arrival
	roomy.MaxHeadBytes = 1 << 20
	_, atLimit := Read(encode(t, amqp.Message{ApplicationProperties: many}), roomy)
	many["more"] = nil
	_, over := Read(encode(t, amqp.Message{ApplicationProperties: many}), roomy)
	if atLimit != nil || over == nil || !strings.Contains(over.Error(), "at most 1024") {
		t.Errorf("got %v and %v", atLimit, over)
	}
}

func TestIDsGoThereAndBack(t *testing.T) {
	for _, c := range []struct {
		id                       any
		messageID, correlationID string
	}{
		{"ID:a", "ID:a", "ID:a"},
		{"a", "ID:AMQP_NO_PREFIX:a", "a"},
		{"ID:AMQP_ULONG:1", "ID:AMQP_STRING:ID:AMQP_ULONG:1", "ID:AMQP_STRING:ID:AMQP_ULONG:1"},
		{uint64(42), "ID:AMQP_ULONG:42", "ID:AMQP_ULONG:42"},
		{[]byte{0xab, 1}, "ID:AMQP_BINARY:AB01", "ID:AMQP_BINARY:AB01"},
		{amqp.UUID{0xab}, "ID:AMQP_UUID:ab000000-0000-0000-0000-000000000000", "ID:AMQP_UUID:ab000000-0000-0000-0000-000000000000"},
	} {
		in := read(t, amqp.Message{Properties: &amqp.MessageProperties{MessageID: c.id, CorrelationID: c.id}})
		headers := in.Properties.AppendHeaders(nil)
		if got := lines(headers); got != "persistent:false amqp-message-id:"+c.messageID+" correlation-id:"+c.correlationID {
			t.Errorf("%v gives %s", c.id, got)
		}
		back := decode(t, FromSTOMP(nil, STOMP{Headers: headers}, Delivery{})).Properties
		if !reflect.DeepEqual(back.MessageID, c.id) || !reflect.DeepEqual(back.CorrelationID, c.id) {
			t.Errorf("%v comes back as %v and %v", c.id, back.MessageID, back.CorrelationID)
		}
	}
}

// Whatever is accepted can be delivered in every way, and each AMQP delivery is accepted in turn.
func FuzzAMQPMessage(f *testing.F) {
	f.Add(encode(f, fullMessage()))
	f.Add(encode(f, amqp.Message{Data: [][]byte{{1}, {2}}, ApplicationProperties: properties{"_AMQ_DUPL_ID": 1.5}}))
	for form := range renderings {
		f.Add(unhex(form))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		in, err := Read(payload, arrival)
		if err != nil {
			return
		}
		body := in.Properties.BodyLayout().Join(in.Body)
		forwarded, err := in.Forward(nil, Delivery{AfterFailover: true})
		if err != nil {
			t.Fatal(err)
		}
		converted := FromSTOMP(nil, STOMP{Headers: in.Properties.AppendHeaders(nil), Body: body, ReadReplyTo: readReplyTo}, Delivery{})
		for _, p := range []Payload{forwarded, converted} {
			again, err := Read(append(p.Head, p.Tail...), Arrival{MaxHeadBytes: math.MaxInt, SpellReplyTo: arrival.SpellReplyTo})
			if got := again.Properties.BodyLayout().Join(again.Body); err != nil || !bytes.Equal(got, body) {
				t.Fatalf("the body %x comes back as %x, %v", body, got, err)
			}
		}
		if in.Properties.BodyLayout().Form == message.BodyEncoded {
			checkJSON(t, body, 20)
			checkJSON(t, body, 1000)
		}
	})
}
