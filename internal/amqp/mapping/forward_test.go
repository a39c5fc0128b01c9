package mapping

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/message"
)

func decode(t *testing.T, p Payload) amqp.Message {
	t.Helper()
	var m amqp.Message
	if err := m.UnmarshalBinary(slices.Concat(p.Head, p.Tail)); err != nil {
		t.Fatal(err)
	}
	return m
}

func forward(t *testing.T, s Stored, d Delivery) Payload {
	t.Helper()
	p, err := s.Forward(nil, d)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestOnlyTheHeaderIsNew(t *testing.T) {
	in := read(t, fullMessage())
	for d, want := range map[Delivery]amqp.MessageHeader{
		{Count: 1, Expires: in.Expires, Now: now + 1000}: {Durable: true, Priority: 200, TTL: 4 * time.Second},
		{Count: 3, Expires: in.Expires, Now: now + 9000}: {Durable: true, Priority: 200, TTL: time.Millisecond, DeliveryCount: 2},
		{Count: 1, Expires: in.Expires, Now: 1}:          {Durable: true, Priority: 200},
		{Count: 1, Expires: now + 1000, Now: now}:        {Durable: true, Priority: 200, TTL: time.Second},
	} {
		p := forward(t, in.Stored, d)
		if got := decode(t, Payload{Head: p.Head}); !reflect.DeepEqual(got, amqp.Message{Header: &want}) {
			t.Errorf("%+v: got %+v with %+v", d, got, got.Header)
		}
		if len(p.Tail) != len(in.Body) || &p.Tail[0] != &in.Body[0] {
			t.Errorf("%+v: the tail is not the stored body", d)
		}
	}
	buffer := make([]byte, 0, 100)
	allocations := testing.AllocsPerRun(10, func() { _, _ = in.Forward(buffer, Delivery{Expires: in.Expires}) })
	if allocations != 0 {
		t.Errorf("a delivery allocates %v times", allocations)
	}
}

func TestWhatTheBrokerChanges(t *testing.T) {
	deadLetter := message.Headers{}.Append("original-destination", "/queue/a:b").Append("dead-letter-reason", "expired")
	for name, c := range map[string]struct {
		sent, want amqp.Annotations
		headers    message.Headers
		delivery   Delivery
		cleared    bool
	}{
		"a takeover": {
			delivery: Delivery{AfterFailover: true, Expires: now + 5000},
			want:     amqp.Annotations{"x-opt-after-failover": true},
		},
		"a dead letter": {
			sent: amqp.Annotations{"own": "kept", int64(7): "too", "x-opt-dead-letter-reason": "forged"}, headers: deadLetter, cleared: true,
			want: amqp.Annotations{"own": "kept", int64(7): "too", "x-opt-dead-letter-reason": "expired", "x-opt-original-destination": "/queue/a:b"},
		},
		"a dead letter that was sent back": {sent: amqp.Annotations{"own": "kept"}, want: amqp.Annotations{"own": "kept"}, cleared: true},
		"a later expiry":                   {delivery: Delivery{Expires: now + 5001}, cleared: true},
		"a republished mark": {
			sent: amqp.Annotations{"own": "kept", "x-opt-after-failover": true}, delivery: Delivery{Expires: now + 5000},
			want: amqp.Annotations{"own": "kept"},
		},
	} {
		sent := fullMessage()
		sent.Annotations = c.sent
		sent.Value = string(bytes.Repeat([]byte("x"), 10000))
		stored := read(t, sent).Stored
		stored.Headers = c.headers
		p := forward(t, stored, c.delivery)

		want := decode(t, Payload{Tail: stored.Body})
		want.Annotations = c.want
		if c.cleared {
			want.Properties.AbsoluteExpiryTime = nil
		}
		got := decode(t, p)
		got.Header = nil
		if !reflect.DeepEqual(got, want) || len(p.Head) > 500 {
			t.Errorf("%s: got %v and %+v, with a head of %d bytes", name, got.Annotations, got.Properties, len(p.Head))
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	for _, body := range []string{"005372 c109", "005372 c1020140", "005373 c003024041"} {
		if _, err := (Stored{Body: unhex(body)}).Forward(nil, Delivery{}); err == nil {
			t.Errorf("%s is delivered", body)
		}
	}
}
