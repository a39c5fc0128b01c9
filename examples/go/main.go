// Orders is the producer and the worker of docs/guide.md, with stompd's Go client.
//
//	orders produce    sends each line of standard input as an order
//	orders work       turns each order into an invoice, until it is stopped
//
// STOMP_ADDRESS lists the data nodes as HOST:PORT,HOST:PORT.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/stompd/stompd/client"
)

// plainText makes a message a TextMessage to a JMS consumer.
var plainText = map[string]string{"content-type": "text/plain"}

func main() {
	roles := map[string]func(context.Context, *client.Client) error{"produce": produce, "work": work}
	if len(os.Args) != 2 || roles[os.Args[1]] == nil {
		log.Fatal("usage: orders produce | work")
	}
	ctx := context.Background()
	broker, err := connect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	err = roles[os.Args[1]](ctx, broker)
	if err != nil {
		log.Fatal(err)
	}
}

// connect bounds the wait for a first node. From then on the client reconnects by itself.
func connect(ctx context.Context) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	nodes := cmp.Or(os.Getenv("STOMP_ADDRESS"), "127.0.0.1:61613,127.0.0.1:61614")
	return client.Dial(ctx, client.Config{Addresses: strings.Split(nodes, ",")})
}

func produce(ctx context.Context, broker *client.Client) error {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		order := lines.Text()
		// Send returns once the order is stored. After a takeover it sends again, with the same id.
		err := broker.Send(ctx, client.Message{
			Destination: "/queue/orders",
			DuplicateID: "order-" + order,
			Header:      plainText,
			Body:        []byte(order),
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(lines.Err(), broker.Close(ctx))
}

func work(ctx context.Context, broker *client.Client) error {
	orders, err := broker.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{Prefetch: 10})
	if err != nil {
		return err
	}
	for {
		order, err := orders.Receive(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("working on %s\n", order.Body)
		invoice := client.Message{
			Destination: "/queue/invoices",
			Header:      plainText,
			Body:        fmt.Appendf(nil, "invoice for %s", order.Body),
		}
		err = broker.Commit(ctx, client.Tx{Acks: []*client.Delivery{order}, Sends: []client.Message{invoice}})
		// After ErrStaleAck either the invoice is stored or the order comes again, so go on.
		if err != nil && !errors.Is(err, client.ErrStaleAck) {
			return err
		}
	}
}
