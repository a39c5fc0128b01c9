package e2e

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

// keepBusy sends numbered messages without a break. finish checks that no send failed, and that each
// is there once and in order.
func keepBusy(t *testing.T, addresses []string) (finish func()) {
	const queue = "/queue/busy"
	ctx, cancel := context.WithTimeout(t.Context(), 4*process.Patience)
	t.Cleanup(cancel)
	c, err := client.Dial(ctx, client.Config{Addresses: addresses})
	check(t, err)
	t.Cleanup(func() { _ = c.Close(ctx) })

	stop, stopped := make(chan struct{}), make(chan error, 1)
	sent, longest := 0, time.Duration(0)
	go func() {
		for ; ; sent++ {
			select {
			case <-stop:
				stopped <- nil
				return
			default:
			}
			start := time.Now()
			if err := c.Send(ctx, client.Message{Destination: queue, Body: []byte(strconv.Itoa(sent))}); err != nil {
				stopped <- err
				return
			}
			longest = max(longest, time.Since(start))
		}
	}()
	return func() {
		close(stop)
		check(t, <-stopped)
		t.Logf("%d sends, of which the slowest took %v", sent, longest)
		p := peer.Connect(t, addresses[0])
		p.Do(peer.Send(queue, strconv.Itoa(sent)), peer.Consume(queue, 0))
		for i := range sent + 1 {
			if m, err := p.NextMessage(); err != nil || string(m.Body) != strconv.Itoa(i) {
				t.Fatalf("message %d of %d is %v, %v", i, sent, m, err)
			}
		}
	}
}
