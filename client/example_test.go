package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/stompd/stompd/client"
)

func Example() {
	ctx := context.Background()
	// For a pair, the addresses might be {"127.0.0.1:61613", "127.0.0.1:61614"}.
	c, err := client.Dial(ctx, client.Config{Addresses: addresses})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)

	if err := c.Send(ctx, client.Message{Destination: "/queue/greetings", Body: []byte("hello")}); err != nil {
		log.Fatal(err)
	}
	greetings, err := c.Subscribe(ctx, "/queue/greetings", client.SubscribeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	d, err := greetings.Receive(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", d.Body)
	// A stale ack is no cause to stop: the message comes again.
	if err := d.Ack(ctx); err != nil && !errors.Is(err, client.ErrStaleAck) {
		log.Fatal(err)
	}
	// Output: hello
}

// Sends that are not waited for one by one share the broker's disk syncs.
func ExampleClient_SendAsync() {
	ctx := context.Background()
	c, err := client.Dial(ctx, client.Config{Addresses: addresses})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)

	var confirms []*client.Confirm
	for _, id := range []string{"payment-1", "payment-2", "payment-1"} {
		confirm, err := c.SendAsync(ctx, client.Message{Destination: "/queue/payments", DuplicateID: id})
		if err != nil {
			log.Fatal(err)
		}
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if err := confirm.Wait(ctx); err != nil {
			log.Fatal(err)
		}
		fmt.Println("duplicate:", confirm.Duplicate())
	}
	// Output:
	// duplicate: false
	// duplicate: false
	// duplicate: true
}

// Each order gives exactly one invoice, whenever the broker or this program dies.
func ExampleClient_Commit() {
	ctx := context.Background()
	c, err := client.Dial(ctx, client.Config{Addresses: addresses})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)
	if err := c.Send(ctx, client.Message{Destination: "/queue/orders", Body: []byte("order 7")}); err != nil {
		log.Fatal(err)
	}

	orders, err := c.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for range 1 { // a real worker goes on for ever
		order, err := orders.Receive(ctx)
		if err != nil {
			log.Fatal(err)
		}
		invoice := client.Message{Destination: "/queue/invoices", Body: fmt.Appendf(nil, "invoice for %s", order.Body)}
		switch err := c.Commit(ctx, client.Tx{Acks: []*client.Delivery{order}, Sends: []client.Message{invoice}}); {
		case errors.Is(err, client.ErrStaleAck):
			continue // a failover: the order comes again if, and only if, its invoice was not stored
		case err != nil:
			log.Fatal(err)
		}
		fmt.Printf("%s\n", invoice.Body)
	}
	// Output: invoice for order 7
}

func ExampleError() {
	ctx := context.Background()
	c, err := client.Dial(ctx, client.Config{Addresses: addresses})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close(ctx)

	err = c.Send(ctx, client.Message{Destination: "/queue/offers", Header: map[string]string{"expires": "soon"}})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println("refused:", refusal.Code)
	}
	fmt.Println("may be stored:", errors.Is(err, client.ErrOutcomeUnknown))
	// Output:
	// refused: invalid-header
	// may be stored: false
}
