//go:build browser

package console_test

import (
	"context"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

func home(httpAddress string) string { return "http://" + httpAddress + "/" }

// peer is a STOMP client of the broker that the console shows.
type peer struct {
	t   *testing.T
	ctx context.Context
	*client.Client
}

func dial(t *testing.T, addresses ...string) peer {
	t.Helper()
	return dialWith(t, client.Config{Addresses: addresses})
}

func dialWith(t *testing.T, config client.Config) peer {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*process.Patience)
	t.Cleanup(cancel)
	c, err := client.Dial(ctx, config)
	must(t, err)
	t.Cleanup(func() { _ = c.Close(ctx) }) // ctx is over, so this waits for nothing
	return peer{t, ctx, c}
}

// send takes the names and values of headers in turn.
func (c peer) send(destination, body string, headers ...string) {
	c.t.Helper()
	m := client.Message{Destination: destination, Body: []byte(body), Header: map[string]string{}}
	for i := 0; i < len(headers); i += 2 {
		m.Header[headers[i]] = headers[i+1]
	}
	must(c.t, c.Send(c.ctx, m))
}

// subscribe returns a function that waits for the next delivery.
func (c peer) subscribe(destination string, prefetch int) func() *client.Delivery {
	c.t.Helper()
	s, err := c.Subscribe(c.ctx, destination, client.SubscribeOptions{Prefetch: prefetch})
	must(c.t, err)
	return func() *client.Delivery {
		c.t.Helper()
		d, err := s.Receive(c.ctx)
		must(c.t, err)
		return d
	}
}

func expectBody(t *testing.T, d *client.Delivery, want string) {
	t.Helper()
	if string(d.Body) != want {
		t.Fatalf("the consumer got %q, want %q", d.Body, want)
	}
}
