package session

import (
	"bytes"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/clock"
	"github.com/stompd/stompd/queue"
)

// storeAMQP puts a message into /queue/q as the AMQP front end does.
func (b *broker) storeAMQP(m amqp.Message) {
	b.address()
	payload, err := m.MarshalBinary()
	check(b.t, err)
	in, err := mapping.Read(payload, mapping.Arrival{
		Now: clock.Wall(), MaxHeadBytes: 1 << 16, SpellReplyTo: func(a mapping.Address) string { return "/queue/" + a.Text },
	})
	check(b.t, err)
	client := b.engine.Connect("")
	defer client.Release()
	client.Do([]queue.Op{{Kind: queue.OpSend, Message: queue.Message{
		To: queue.Address{Kind: queue.Queue, Name: "q"}, Headers: in.Headers, Properties: in.Properties, Body: in.Body, Expires: in.Expires,
	}}})
}

func (p *peer) subscribeAs(version string) *peer {
	p.write(encode("CONNECT", "", "accept-version:"+version))
	p.expect("CONNECTED", "version:"+version)
	p.write(encode("SUBSCRIBE", "", "destination:/queue/q", "id:1"))
	return p
}

func TestAnAMQPMessageReachesEveryVersion(t *testing.T) {
	for version, awkward := range map[string]string{"1.0": "odd:a:b\\", "1.1": `odd:a\cb\\`, "1.2": `odd:a\cb\\`} {
		b := newBroker(t)
		b.storeAMQP(amqp.Message{
			Header:     &amqp.MessageHeader{Durable: true, Priority: 7, TTL: patience},
			Properties: &amqp.MessageProperties{CorrelationID: "c", ReplyTo: new("answers"), Subject: new("order")},
			ApplicationProperties: map[string]any{
				"n": int32(-1), "raw": []byte{0, 1}, "odd": `a:b\`, "expires": "mine", "none": nil,
				"destination": "forged", "ack": "forged", "a\x00ck": "forged", " ack": "x", "line": "x\nack:forged",
			},
			Value: "héllo",
		})
		f := b.dial().subscribeAs(version).expect("MESSAGE", "destination:/queue/q", "!ack", "!none", "persistent:true", "priority:7",
			"expires:1????????????", "correlation-id:c", "reply-to:/queue/answers", "type:order", "n:-1", "raw:AAE=", awkward,
			"content-type:text/plain;charset=utf-8")
		if f.body != "héllo" || strings.Contains(f.raw, "destination:forged") || version == "1.0" && strings.Contains(f.raw, "\n ack") {
			t.Errorf("version %s got %q", version, f.raw)
		}
	}
}

func TestDataSectionsAreJoined(t *testing.T) {
	b := newBroker(t)
	p := b.dial().subscribeAs("1.2")
	for _, size := range []int{0, 1, leastPartBytes - 1, leastPartBytes, largeBodyBytes + 1} {
		var sections [][]byte
		for i := range 40 {
			sections = append(sections, bytes.Repeat([]byte{byte(i)}, size))
		}
		b.storeAMQP(amqp.Message{Data: sections})
		if f := p.expect("MESSAGE", "!content-type"); f.body != string(bytes.Join(sections, nil)) {
			t.Errorf("sections of %d bytes came as %d: %.80q", size, len(f.body), f.body)
		}
	}
}

type inActiveMQDialect struct{ net.Conn }

func (inActiveMQDialect) Dialect() string { return "activemq" }

func TestADialectGivesALengthOnlyToAnAMQPBodyThatIsNotText(t *testing.T) {
	b := newBroker(t)
	b.address()
	near, far := net.Pipe()
	b.serving.Go(func() { b.hub.Serve(inActiveMQDialect{far}, b.engine) })
	p := newPeer(t, near).subscribeAs("1.2")
	for _, c := range []struct {
		sent amqp.Message
		want string
	}{
		{amqp.Message{Value: ""}, "!content-length"},
		{amqp.Message{Value: "a\x00"}, "content-length:2"},
		{amqp.Message{Data: [][]byte{[]byte("a")}}, "content-length:1"},
		{amqp.Message{Value: true}, "content-length:4"},
	} {
		b.storeAMQP(c.sent)
		p.expect("MESSAGE", c.want, "!redelivered")
	}
}

func TestAnEncodedBodyCanBeSentOnButNotMadeUp(t *testing.T) {
	b := newBroker(t)
	b.storeAMQP(amqp.Message{Value: map[string]any{"n": int64(1)}})
	body := b.dial().subscribeAs("1.2").expect("MESSAGE", "amqp-body:encoded").body
	headers := func(body string) []string {
		return []string{"destination:/queue/other", "amqp-body:encoded", "content-length:" + strconv.Itoa(len(body))}
	}
	b.connect().confirm("SEND", body, headers(body)...)
	for _, bad := range []string{"", "text", body[:len(body)-1], body + body} {
		p := b.connect()
		p.write(encode("SEND", bad, headers(bad)...))
		p.refused("invalid-header", "message:*amqp-body*")
	}
}

func TestNoSENDMakesAnAMQPMessageAndEachKeepsWhetherItHadALength(t *testing.T) {
	b := newBroker(t)
	p := b.connect()
	p.confirm("SEND", "a", "destination:/queue/q", "amqp-message-id:ID\\c1", "amqp-body:true")
	p.confirm("SEND", "\x00Sw@", "destination:/queue/q", "amqp-body:encoded", "content-length:4")

	client := b.engine.Connect("")
	defer client.Release()
	client.Do([]queue.Op{{Kind: queue.OpSubscribe, Subscription: &queue.Subscription{From: queue.Address{Kind: queue.Queue, Name: "q"}}}})
	var events []queue.Event
	eventually(t, "both messages", func() bool {
		events = client.Take(events)
		return len(events) == 2
	})
	for i, e := range events {
		if d := e.Delivery; d.Properties != nil || d.HasLength != (i == 1) || bytes.Contains(d.Headers, []byte("content-length")) {
			t.Errorf("message %d is %+v", i, d)
		}
	}
	if format := b.store.Format(); format != 1 {
		t.Errorf("the format is %d", format)
	}
}
