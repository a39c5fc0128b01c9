package client_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/stompdtest"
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

func TestNackWithGivesADelayAndAReason(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	broker := stompdtest.New(t, "redelivery-delay=1h", "max-redelivery-delay=1h")
	c, err := client.Dial(ctx, client.Config{Addresses: []string{broker.Addr()}, Timeout: patience})
	must(t, err)
	defer c.Close(ctx)
	must(t, c.Send(ctx, client.Message{Destination: "/queue/jobs"}))
	jobs, err := c.Subscribe(ctx, "/queue/jobs", client.SubscribeOptions{})
	must(t, err)
	fail := func(options client.NackOptions) {
		t.Helper()
		d, err := jobs.Receive(ctx)
		must(t, err)
		must(t, d.NackWith(ctx, options))
	}

	const delay = 50 * time.Millisecond
	start := time.Now()
	fail(client.NackOptions{Delay: delay})
	fail(client.NackOptions{Delay: -1})
	if waited := time.Since(start); waited < delay-time.Millisecond { // the broker counts whole milliseconds
		t.Errorf("the message came again after %v, want %v", waited, delay)
	}
	fail(client.NackOptions{Reject: true, Reason: "no stock:\n\x00" + strings.Repeat("x", 100_000)})

	dead, err := c.Subscribe(ctx, "/queue/DLQ", client.SubscribeOptions{})
	must(t, err)
	d, err := dead.Receive(ctx)
	must(t, err)
	want := "no stock:  " + strings.Repeat("x", 1013)
	if got := d.Header["dead-letter-consumer-reason"]; got != want || d.Header["dead-letter-attempts"] != "3" {
		t.Errorf("the dead letter has %q, want 3 attempts and the reason %q", d.Header, want)
	}
}
