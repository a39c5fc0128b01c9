//go:build released

package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

const (
	orders        = 600 // of which the first are consumed
	consumed      = 100
	subscriptions = 300 // each gets the prices
	prices        = 400
)

var (
	large     = strings.Repeat("0123456789", 100_000) // more than an entry holds
	evenPrice = source{"/topic/prices.*::even", map[string]string{"selector": "parity = 'even' OR parity IS NULL"}}
)

func priceSubscription(i int) source {
	return source{destination: fmt.Sprint("/topic/prices.gold::s", i)}
}

func order(i int) client.Message {
	return client.Message{Destination: "/queue/orders", Body: fmt.Append(nil, "order ", i), DuplicateID: fmt.Sprint(i)}
}

func price(i int) client.Message {
	parity := []string{"even", "odd"}[i%2]
	return client.Message{Destination: "/topic/prices.gold", Body: fmt.Append(nil, "price ", i), Header: map[string]string{"parity": parity}}
}

// fill stores some of each kind of state.
func fill(t *testing.T, v version, n *process.Node) {
	ctx, c := patiently(t), dial(t, n.Addr)
	evenPrice.declare(t, c)
	for i := range subscriptions {
		priceSubscription(i).declare(t, c)
	}
	send := func(m client.Message) {
		_, err := c.SendAsync(ctx, m) // a missing message shows a failure
		check(t, err)
	}
	for i := range orders {
		send(order(i))
	}
	var tx client.Tx
	for i := range prices / 2 {
		send(price(i))
		tx.Sends = append(tx.Sends, price(prices/2+i))
	}
	check(t, c.Commit(ctx, tx))
	send(client.Message{Destination: "/queue/mixed", Body: []byte(large)})
	send(client.Message{Destination: "/queue/mixed", Body: []byte("urgent"), Header: map[string]string{"priority": "9", "colour": "red"}})
	send(client.Message{Destination: "/queue/later", Body: []byte("tomorrow"), Header: map[string]string{"x-delay": "86400000"}})
	send(client.Message{Destination: "/queue/bad", Body: []byte("poison")})

	waiting := source{destination: "/queue/orders"}.subscribe(t, c)
	var last *client.Delivery
	for range consumed {
		var err error
		last, err = waiting.Receive(ctx)
		check(t, err)
	}
	check(t, waiting.Close(ctx, last))
	poison, err := source{destination: "/queue/bad"}.subscribe(t, c).Receive(ctx)
	check(t, err)
	check(t, poison.Reject(ctx))
	check(t, c.Close(ctx))
	v.run(t, "settings", "set", "/queue/orders", "max-length=12345", "--http", n.HTTP)
}

// verify consumes what fill stored.
func verify(t *testing.T, v version, n *process.Node) {
	c := dial(t, n.Addr)
	resent, err := c.SendAsync(patiently(t), order(0))
	check(t, err)
	check(t, resent.Wait(patiently(t)))
	if !resent.Duplicate() {
		t.Error("the duplicate id of a consumed order is forgotten")
	}
	for _, destination := range []string{"/queue/orders", "/queue/mixed", "/queue/later", "/queue/DLQ", "/topic/prices.gold"} {
		sendLast(t, c, destination)
	}
	holds := func(s source, want ...string) []*client.Delivery {
		t.Helper()
		deliveries := s.drain(t, c)
		wantBodies(t, s.destination, deliveries, want)
		return deliveries
	}
	holds(source{destination: "/queue/orders"}, bodies(order, consumed, orders, 1)...)
	holds(evenPrice, bodies(price, 0, prices, 2)...)
	for _, i := range []int{0, subscriptions / 2, subscriptions - 1} {
		holds(priceSubscription(i), bodies(price, 0, prices, 1)...)
	}
	holds(source{destination: "/queue/later"})
	if urgent := holds(source{destination: "/queue/mixed"}, "urgent", large)[0]; urgent.Header["colour"] != "red" {
		t.Errorf("a message has the headers %v", urgent.Header)
	}
	if dead := holds(source{destination: "/queue/DLQ"}, "poison")[0]; dead.Header["original-destination"] != "/queue/bad" {
		t.Errorf("the dead letter has the headers %v", dead.Header)
	}
	if _, metrics := n.Get("/metrics"); !strings.Contains(metrics, "\nstompd_delayed_messages 1\n") {
		t.Error("the delayed message is gone")
	}
	if settings := v.run(t, "settings", "get", "/queue/orders", "--http", n.HTTP); !strings.Contains(settings, "12345") {
		t.Errorf("the stored setting is gone:\n%s", settings)
	}
}

func bodies(message func(int) client.Message, first, end, step int) (texts []string) {
	for i := first; i < end; i += step {
		texts = append(texts, string(message(i).Body))
	}
	return texts
}

func TestADataDirectoryOpensWhole(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*process.Node){"stopped": (*process.Node).Stop, "killed": (*process.Node).Kill} {
		t.Run(name, func(t *testing.T) {
			inEachDirection(t, func(t *testing.T, from, to version) {
				n := from.start(t)
				fill(t, from, n)
				end(n)
				to.run(t, "data", "check", "--data", n.Dir)
				n.Binary = to.binary(t)
				n.Restart()
				verify(t, to, n)

				n.Stop()
				from.run(t, "data", "check", "--data", n.Dir) // which both have written to by now
			})
		})
	}
}

func TestABackupRestoresWhole(t *testing.T) {
	t.Parallel()
	inEachDirection(t, func(t *testing.T, from, to version) {
		original, file := from.start(t), filepath.Join(t.TempDir(), "backup")
		fill(t, from, original)
		from.run(t, "backup", file, "--http", original.HTTP)
		original.Kill()

		n := process.New(t)
		to.run(t, "restore", file, "--data", n.Dir)
		n.Binary = to.binary(t)
		n.Restart()
		verify(t, to, n)
	})
}

// An emptied member gets a snapshot from a live node of the other version, and then serves it.
func TestAMemberIsRebuiltByTheOtherVersion(t *testing.T) {
	t.Parallel()
	inEachDirection(t, func(t *testing.T, from, to version) {
		pair := from.startPair(t)
		live, backup := pair.Roles()
		fill(t, from, live)
		backup.Wipe()
		backup.Binary = to.binary(t)
		pair.Start()
		live.Kill()
		backup.WaitRole("live")
		verify(t, to, backup)
	})
}
