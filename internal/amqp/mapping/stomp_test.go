package mapping

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/message"
)

func readReplyTo(header string) Address { return Address{header, TemporaryQueue} }

// block makes headers of names and values that are parted by a colon, and from each other by a space.
func block(text string) message.Headers {
	var h message.Headers
	for line := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(line, ":")
		h = h.Append(name, value)
	}
	return h
}

func fromSTOMP(t *testing.T, headers, body string) amqp.Message {
	t.Helper()
	m := STOMP{block(headers), []byte(body), strings.Contains(headers, "content-length:"), "7-1", now, 6, Address{"news", Topic}, readReplyTo}
	return decode(t, FromSTOMP(nil, m, Delivery{Count: 1}))
}

func TestEveryHeaderFindsItsPlace(t *testing.T) {
	m := STOMP{block("content-length:2 persistent:FALSE priority:99 expiration:5000 correlation-id:c reply-to:/reply-queue/r type:order" +
		" content-type:text/csv content-encoding:identity _AMQ_GROUP_ID:g JMSXGroupSeq:3 x-delay:10 _AMQ_DUPL_ID:d" +
		" a:first a:second empty: bad\xff:\xfe bad\xfe:again original-destination:/queue/q"),
		[]byte("hi"), true, "7-1", now, 9, Address{"news", Topic}, readReplyTo}
	p := FromSTOMP([]byte("before"), m, Delivery{Count: 2, AfterFailover: true, Expires: now + 5000, Now: now + 1000})
	if string(p.Head[:6]) != "before" || &p.Tail[0] != &m.Body[0] {
		t.Error("the buffer was overwritten, or the body copied")
	}
	want := decode(t, Payload{Head: encode(t, amqp.Message{
		Header: &amqp.MessageHeader{Priority: 9, TTL: 4 * time.Second, DeliveryCount: 1},
		Annotations: amqp.Annotations{
			"x-opt-jms-msg-type": int8(5), "x-opt-jms-dest": int8(1), "x-opt-jms-reply-to": int8(2), "x-opt-delivery-time": int64(now + 10),
			"x-opt-after-failover": true, "x-opt-original-destination": "/queue/q",
		},
		Properties: &amqp.MessageProperties{
			MessageID: "ID:7-1", To: new("news"), Subject: new("order"), ReplyTo: new("/reply-queue/r"), CorrelationID: "c",
			ContentType: new("text/csv"), ContentEncoding: new("identity"), AbsoluteExpiryTime: instant(now + 5000),
			CreationTime: instant(now), GroupID: new("g"), GroupSequence: new(uint32(3)),
		},
		ApplicationProperties: properties{"x-delay": "10", "_AMQ_DUPL_ID": "d", "a": "first", "empty": "", "bad\ufffd": "\ufffd"},
		Value:                 "hi",
	})})
	if got := decode(t, Payload{p.Head[6:], p.Tail}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\n%+v\n%+v", got, got.Header, got.Properties)
	}
}

func TestAHeaderThatDoesNotFitItsFieldIsNotLost(t *testing.T) {
	got := fromSTOMP(t, "content-type:é JMSXGroupSeq:-1 type:a JMSType:b amq-msg-type:other correlation-id:ID:AMQP_ULONG:x", "")
	want := properties{"content-type": "é", "JMSXGroupSeq": "-1", "JMSType": "b", "amq-msg-type": "other"}
	if !reflect.DeepEqual(got.ApplicationProperties, want) || got.Properties.CorrelationID != "ID:AMQP_ULONG:x" || !got.Header.Durable {
		t.Errorf("got %+v with %+v", got, got.Properties)
	}
}

func TestTextOrBytes(t *testing.T) {
	for _, c := range []struct {
		headers, body string
		jmsType       int8
	}{
		{"", "é", jmsText},
		{"", "", jmsText},
		{"", "\xff", jmsBytes},
		{"content-length:1", "a", jmsBytes},
		{"content-length:1 content-type:TEXT/plain;charset=utf-8", "a", jmsText},
		{"content-length:1 content-type:application/json", "1", jmsText},
		{"content-type:application/atom+xml", "a", jmsText},
		{"content-type:text/plain", "\xff", jmsBytes},
		{"content-type:image/png", "a", jmsBytes},
		{"content-type:application/x-java-serialized-object", "\xac\xed\x00\x05p", jmsObject},
		{"content-length:1 content-type:image/png amq-msg-type:text", "a", jmsText},
		{"amq-msg-type:text", "\xff", jmsBytes},
		{"content-type:text/plain amq-msg-type:BYTES", "a", jmsBytes},
	} {
		got := fromSTOMP(t, c.headers, c.body)
		right := got.Value == nil && len(got.Data) == 1 && string(got.Data[0]) == c.body
		if c.jmsType == jmsText {
			right = got.Value == c.body && got.Data == nil
		}
		if !right || got.Annotations[annotationType] != c.jmsType || got.ApplicationProperties != nil {
			t.Errorf("%q with %q gives %+v", c.body, c.headers, got)
		}
	}
}

func TestEncodedBodiesPassThroughSTOMP(t *testing.T) {
	for jmsType, sent := range map[any]amqp.Message{
		int8(jmsMap):    {Value: properties{"n": int32(1)}},
		int8(jmsStream): {Sequence: [][]any{{"a"}, {int64(2)}}},
		nil:             {Value: 1.5},
	} {
		in := read(t, sent)
		body := in.Properties.BodyLayout().Join(in.Body)
		got := fromSTOMP(t, lines(in.Properties.AppendHeaders(nil)), string(body))
		if !reflect.DeepEqual(got.Value, sent.Value) || !reflect.DeepEqual(got.Sequence, sent.Sequence) ||
			got.Annotations[annotationType] != jmsType || got.ApplicationProperties != nil || CheckEncoded(body) != nil {
			t.Errorf("%+v comes back as %+v", sent, got)
		}
	}
}

func TestABadEncodedBodyGoesAsData(t *testing.T) {
	for _, body := range [][]byte{{}, []byte("text"), unhex("005377 c00109"), unhex("005373 45 005377 40"), unhex("005377 40 005378 c10100")} {
		got := fromSTOMP(t, "amqp-body:encoded", string(body))
		if CheckEncoded(body) == nil || string(got.Data[0]) != string(body) || got.ApplicationProperties["amqp-body"] != "encoded" {
			t.Errorf("%x gives %+v", body, got)
		}
	}
}
