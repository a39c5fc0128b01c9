// Package demo shows a takeover on real processes, and checks each thing that it says.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/admin/api"
)

const (
	orders   = "/queue/orders"
	patience = time.Minute
)

type demo struct {
	cluster
	program string
	out     io.Writer

	epoch        uint64
	client       *client.Client
	subscription *client.Subscription
	unacked      *client.Delivery
}

// Run starts a pair and a witness from program, a stompd, and leaves nothing of them behind.
func Run(ctx context.Context, program string, out io.Writer) error {
	dir, err := os.MkdirTemp("", "stompd-demo-")
	if err != nil {
		return err
	}
	d := &demo{cluster: cluster{dir: dir}, program: program, out: out}
	err = d.play(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	} else if err != nil {
		err = fmt.Errorf("%w\nThe nodes' log ends:\n%s", err, d.lastWords())
	}
	for _, n := range d.nodes() {
		n.kill()
	}
	err = errors.Join(err, os.RemoveAll(dir))
	if err == nil {
		fmt.Fprintln(out, "\nNothing was lost and nothing was doubled. The nodes are stopped and their data is removed.")
	}
	return err
}

func (d *demo) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer func() {
		cancel()
		if d.client != nil {
			_ = d.client.Close(ctx) // at once, since the nodes go next
		}
	}()
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"Start a replicated pair and its witness", d.startCluster},
		{"Send ten orders, each with a duplicate id", d.sendOrders},
		{"Receive all ten, and ack only the first five", d.ackHalf},
		{"Kill the live node with SIGKILL, and send order 11", d.takeOver},
		{"Ack order 10, which the dead node delivered", d.ackStale},
		{"Send order 10 again, as an unsure producer would, and then order 12", d.sendDuplicate},
		{"Receive what is left", d.receiveRest},
	} {
		fmt.Fprintf(d.out, "\n%d. %s\n", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.out, "   "+format+"\n", args...) }

func order(n int) client.Message {
	return client.Message{Destination: orders, Body: fmt.Appendf(nil, "order %d", n), DuplicateID: fmt.Sprint("order-", n)}
}

func (d *demo) startCluster(ctx context.Context) error {
	if err := d.start(ctx, d.program, rand.Text()); err != nil {
		return err
	}
	s, err := d.live.await(ctx, "live and ready for a failover", func(s api.Status) bool { return s.Role == "live" && s.FailoverReady })
	if err != nil {
		return err
	}
	d.epoch = s.Epoch
	d.say("a is live on %s, in epoch %d", d.live.stomp, s.Epoch)
	d.say("b is its backup on %s, with a copy of its own", d.backup.stomp)
	d.say("w is the witness: it votes, and holds no messages")
	d.client, err = client.Dial(ctx, client.Config{Addresses: []string{d.live.stomp, d.backup.stomp}, Timeout: 10 * time.Second})
	return err
}

func (d *demo) sendOrders(ctx context.Context) error {
	for n := 1; n <= 10; n++ {
		if err := d.client.Send(ctx, order(n)); err != nil {
			return err
		}
	}
	d.say("ten receipts: each order is synced to disk on a and on b")
	return nil
}

func (d *demo) receive(ctx context.Context, n int) (*client.Delivery, error) {
	m, err := d.subscription.Receive(ctx)
	if want := order(n).Body; err == nil && string(m.Body) != string(want) {
		err = fmt.Errorf("expected %q and got %q", want, m.Body)
	}
	return m, err
}

func (d *demo) ackHalf(ctx context.Context) (err error) {
	d.subscription, err = d.client.Subscribe(ctx, orders, client.SubscribeOptions{})
	for n := 1; n <= 10 && err == nil; n++ {
		d.unacked, err = d.receive(ctx, n)
		if err == nil && n <= 5 {
			err = d.unacked.Ack(ctx)
		}
	}
	if err == nil {
		d.say("orders 1 to 5 are settled, and 6 to 10 are in flight")
	}
	return err
}

func (d *demo) takeOver(ctx context.Context) error {
	began := time.Now()
	d.live.kill()
	if err := d.client.Send(ctx, order(11)); err != nil {
		return err
	}
	d.say("its receipt came %d ms after the kill; the client reconnected by itself", time.Since(began).Milliseconds())
	s, err := d.backup.await(ctx, "live in a later epoch", func(s api.Status) bool { return s.Role == "live" && s.Epoch > d.epoch })
	if err == nil {
		d.say("b is live, in epoch %d", s.Epoch)
	}
	return err
}

func (d *demo) ackStale(ctx context.Context) error {
	err := d.unacked.Ack(ctx)
	if !errors.Is(err, client.ErrStaleAck) {
		return errors.Join(errors.New("the ack should have failed as stale"), err)
	}
	d.say("it fails, so the order will come again (%v)", err)
	return nil
}

func (d *demo) sendDuplicate(ctx context.Context) error {
	confirm, err := d.client.SendAsync(ctx, order(10))
	if err != nil {
		return err
	}
	if err := confirm.Wait(ctx); err != nil {
		return err
	}
	if !confirm.Duplicate() {
		return errors.New("order 10 was stored twice")
	}
	d.say("the receipt of order 10 has duplicate:true, since b knows the ids that a saw")
	return d.client.Send(ctx, order(12))
}

func (d *demo) receiveRest(ctx context.Context) error {
	for n := 6; n <= 12; n++ {
		m, err := d.receive(ctx, n)
		if err != nil {
			return err
		}
		d.say("%-8s  redelivered:%-5v  after-failover:%v", m.Body, m.Redelivered, m.AfterFailover)
		if m.Redelivered || m.AfterFailover != (n <= 10) {
			return fmt.Errorf("order %d has the wrong flags", n)
		}
		if err := m.Ack(ctx); err != nil {
			return err
		}
	}
	d.say("A delivery that dies with its node is not counted, so redelivered stays false.")
	d.say("after-failover:true warns that a consumer may have seen the order before.")
	return nil
}
