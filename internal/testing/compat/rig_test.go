//go:build released

package compat

import (
	"context"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

// version is one of the two binaries.
type version struct {
	name   string
	binary func(testing.TB) string
}

var (
	released = version{"released", process.Released}
	today    = version{"today's", process.Binary}
)

// inEachDirection runs a test for an upgrade, and for going back.
func inEachDirection(t *testing.T, test func(t *testing.T, from, to version)) {
	t.Run("upgrade", func(t *testing.T) {
		t.Parallel()
		test(t, released, today)
	})
	t.Run("going back", func(t *testing.T) {
		t.Parallel()
		test(t, today, released)
	})
}

// run returns what a command printed, and fails the test unless it succeeded.
func (v version) run(t *testing.T, args ...string) string {
	t.Helper()
	result := process.RunBinary(t, v.binary(t), "", args...)
	if result.Code != 0 {
		t.Fatalf("%s stompd %q ended with code %d: %s%s", v.name, args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (v version) start(t *testing.T) *process.Node {
	t.Helper()
	n := process.New(t)
	n.Binary = v.binary(t)
	n.Restart()
	return n
}

func (v version) startPair(t *testing.T) *process.Cluster {
	t.Helper()
	pair := process.NewCluster(t, []string{"a", "b", process.Witness})
	for _, n := range pair.Nodes {
		n.Binary = v.binary(t)
	}
	return pair.Start()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patiently bounds one step of a test.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	t.Cleanup(cancel)
	return ctx
}

func dial(t *testing.T, addresses ...string) *client.Client {
	t.Helper()
	c, err := client.Dial(patiently(t), client.Config{Addresses: addresses, Timeout: process.Patience})
	check(t, err)
	t.Cleanup(func() { _ = c.Close(t.Context()) }) // that context has ended, so it waits for nothing
	return c
}

// source is a queue or a durable subscription, with the headers that subscribe to it.
type source struct {
	destination string
	header      map[string]string
}

func (s source) subscribe(t *testing.T, c *client.Client) *client.Subscription {
	t.Helper()
	subscription, err := c.Subscribe(patiently(t), s.destination, client.SubscribeOptions{Cumulative: true, Header: s.header})
	check(t, err)
	return subscription
}

// declare makes a durable subscription, and leaves it.
func (s source) declare(t *testing.T, c *client.Client) {
	t.Helper()
	check(t, s.subscribe(t, c).Close(patiently(t)))
}

// lastBody ends what drain reads, so that a message too many shows as surely as one too few.
const lastBody = "the end"

func sendLast(t *testing.T, c *client.Client, destination string) {
	t.Helper()
	last := client.Message{Destination: destination, Body: []byte(lastBody), Header: map[string]string{"priority": "0"}}
	check(t, c.Send(patiently(t), last))
}

// drain consumes all that comes before the message of sendLast.
func (s source) drain(t *testing.T, c *client.Client) (deliveries []*client.Delivery) {
	t.Helper()
	ctx, subscription := patiently(t), s.subscribe(t, c)
	for {
		d, err := subscription.Receive(ctx)
		check(t, err)
		if string(d.Body) == lastBody {
			check(t, subscription.Close(ctx, d))
			return deliveries
		}
		deliveries = append(deliveries, d)
		if len(deliveries)%500 == 0 { // half of the window
			check(t, d.Ack(ctx))
		}
	}
}

// wantBodies fails the test unless the deliveries have just these bodies, in this order.
func wantBodies(t *testing.T, what string, deliveries []*client.Delivery, want []string) {
	t.Helper()
	for i, d := range deliveries[:min(len(deliveries), len(want))] {
		if string(d.Body) != want[i] {
			t.Fatalf("%s: message %d is %.40q, want %.40q", what, i, d.Body, want[i])
		}
	}
	if len(deliveries) != len(want) {
		t.Fatalf("%s has %d messages, want %d", what, len(deliveries), len(want))
	}
}
