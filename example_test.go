package stompd_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/stompd/stompd"
	"github.com/stompd/stompd/client"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A message outlasts the broker that confirmed it.
func ExampleStart() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "orders")
	must(err)
	defer os.RemoveAll(dir)
	options := stompd.Options{Dir: dir, Settings: map[string]string{"max-body-size": "1MiB"}}

	broker, err := stompd.Start(ctx, options)
	must(err)
	producer, err := client.Dial(ctx, client.Config{Addresses: []string{broker.Addr()}})
	must(err)
	must(producer.Send(ctx, client.Message{Destination: "/queue/orders", Body: []byte("order 1")}))
	must(producer.Close(ctx))
	must(broker.Close())

	broker, err = stompd.Start(ctx, options)
	must(err)
	defer broker.Close()
	consumer, err := client.Dial(ctx, client.Config{Addresses: []string{broker.Addr()}})
	must(err)
	defer consumer.Close(ctx)
	orders, err := consumer.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{})
	must(err)
	order, err := orders.Receive(ctx)
	must(err)
	fmt.Printf("%s\n", order.Body)
	must(order.Ack(ctx))
	// Output: order 1
}

// A mistake in a setting gets the error that it would get in the config file.
func ExampleOptions() {
	_, err := stompd.Start(context.Background(), stompd.Options{
		InMemory: true,
		Settings: map[string]string{"id-cash-size": "3", "when-full": "explode"},
	})
	fmt.Println(err)
	// Output:
	// stompd: unknown key "id-cash-size": the nearest valid key is "id-cache-size"
	// when-full: "explode" is not one of block, refuse, drop-oldest
}

// A program runs until it is asked to stop, or its broker fails.
func ExampleBroker_Done() {
	ctx, stop := context.WithCancel(context.Background()) // or signal.NotifyContext
	broker, err := stompd.Start(ctx, stompd.Options{InMemory: true})
	must(err)
	stop()

	select {
	case <-ctx.Done():
		fmt.Println("stopped:", broker.Close())
	case <-broker.Done():
		fmt.Println("failed:", broker.Err())
	}
	// Output: stopped: <nil>
}
