package client_test

import (
	"context"
	"testing"

	"github.com/stompd/stompd/client"
)

func TestCumulativeAckSettlesEarlierDeliveriesAndNackReturnsOne(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c, err := client.Dial(ctx, client.Config{Addresses: addresses, Timeout: patience})
	must(t, err)
	defer c.Close(ctx)
	send := func(body string) {
		must(t, c.Send(ctx, client.Message{Destination: "/queue/settling", Body: []byte(body)}))
	}
	subscribe := func() *client.Subscription {
		s, err := c.Subscribe(ctx, "/queue/settling", client.SubscribeOptions{Cumulative: true})
		must(t, err)
		return s
	}
	s := subscribe()
	expect := func(body string, count int) *client.Delivery {
		t.Helper()
		d, err := s.Receive(ctx)
		if must(t, err); string(d.Body) != body || d.Count != count {
			t.Fatalf("got delivery %d of %q, want delivery %d of %q", d.Count, d.Body, count, body)
		}
		return d
	}

	send("a")
	send("b")
	send("c")
	expect("a", 1)
	must(t, expect("b", 1).Ack(ctx))
	must(t, expect("c", 1).Nack(ctx))
	must(t, expect("c", 2).Ack(ctx))

	must(t, s.Close(ctx))
	s = subscribe()
	send("last")
	must(t, expect("last", 1).Ack(ctx))
}
