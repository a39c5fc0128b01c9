package e2e

import (
	"reflect"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/stompdtest"
)

func TestASTOMPReplyMatchesAnAMQPRequestOfAnyIDType(t *testing.T) {
	t.Parallel()
	address := stompdtest.New(t).Addr()
	requester := peer.ConnectAMQP(t, address)
	replier := peer.Connect(t, address)
	replier.Do(peer.Subscribe("/queue/requests"))
	for _, id := range []any{"plain", "ID:jms", "ID:AMQP_ULONG:1", uint64(1), amqp.UUID{1, 2}, []byte{0, 0xff}} {
		requester.Send("/queue/requests", amqp.Message{
			Properties: &amqp.MessageProperties{MessageID: id, CorrelationID: id, ReplyTo: new("queue://answers")}, Value: "?",
		})
		request, err := replier.NextMessage()
		check(t, err)
		for _, header := range []string{"amqp-message-id", "correlation-id"} {
			replier.Do(peer.Send(request.Header("reply-to"), "!", "correlation-id", request.Header(header)))
			if got := requester.Consume("queue://answers").Properties.CorrelationID; !reflect.DeepEqual(got, id) {
				t.Errorf("%#v came back through %s as %#v", id, header, got)
			}
		}
	}
}

func TestAnAMQPReplyReachesASTOMPReplyQueue(t *testing.T) {
	t.Parallel()
	address := stompdtest.New(t).Addr()
	requester := peer.Connect(t, address)
	replier := peer.ConnectAMQP(t, address)
	for _, id := range []string{"plain", "ID:AMQP_ULONG:1", "ID:AMQP_BINARY:00FF"} {
		requester.Do(peer.Send("/queue/requests", "?", "reply-to", "/temp-queue/answers", "correlation-id", id))
		request := replier.Consume("/queue/requests").Properties
		replier.Send(*request.ReplyTo, amqp.Message{Properties: &amqp.MessageProperties{CorrelationID: request.CorrelationID}, Value: "!"})
		reply, err := requester.NextMessage()
		check(t, err)
		if reply.Header("correlation-id") != id || string(reply.Body) != "!" {
			t.Errorf("%s was answered with %v", id, reply)
		}
	}
}
