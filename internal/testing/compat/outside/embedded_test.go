package outside

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/stompdtest"
)

func TestFiftyBrokersRunSideBySide(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var clients []*client.Client
	for i := range 50 {
		c, err := client.Dial(ctx, client.Config{Addresses: []string{stompdtest.New(t).Addr()}})
		check(t, err)
		defer c.Close(ctx)
		// A broker that shared anything with another would drop this as a duplicate, or give out the other's.
		check(t, c.Send(ctx, client.Message{Destination: "/queue/orders", DuplicateID: "same", Body: fmt.Append(nil, i)}))
		clients = append(clients, c)
	}
	for i, c := range clients {
		orders, err := c.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{})
		check(t, err)
		order, err := orders.Receive(ctx)
		check(t, err)
		if string(order.Body) != fmt.Sprint(i) {
			t.Errorf("broker %d gave %q", i, order.Body)
		}
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	t.Logf("they hold %d MiB of heap", memory.HeapAlloc>>20)
}
