package outside

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withBroker starts a broker, hands use a client of it, and stops both.
func withBroker(ctx context.Context, t *testing.T, dir string, use func(*client.Client)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ended := make(chan error, 1)
	go func() { ended <- Serve(ctx, dir, listener) }()
	defer func() {
		listener.Close()
		check(t, <-ended)
	}()
	c, err := client.Dial(ctx, client.Config{Addresses: []string{listener.Addr().String()}, Timeout: time.Minute})
	check(t, err)
	use(c)
	check(t, c.Close(ctx))
}

func TestAMessageOutlivesItsBroker(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dir := t.TempDir()
	withBroker(ctx, t, dir, func(c *client.Client) {
		check(t, c.Send(ctx, client.Message{Destination: "/queue/orders", Body: []byte("order 1")}))
	})
	withBroker(ctx, t, dir, func(c *client.Client) {
		orders, err := c.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{})
		check(t, err)
		order, err := orders.Receive(ctx)
		check(t, err)
		if string(order.Body) != "order 1" {
			t.Errorf("got %q", order.Body)
		}
		check(t, order.Ack(ctx))
	})
}
