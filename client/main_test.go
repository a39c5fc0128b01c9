package client_test

import (
	"context"
	"log"
	"testing"

	"github.com/stompd/stompd"
)

// addresses are those of the broker that the examples use.
var addresses []string

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func TestMain(m *testing.M) {
	broker, err := stompd.Start(context.Background(), stompd.Options{InMemory: true})
	check(err)
	addresses = []string{broker.Addr()}
	m.Run()
	check(broker.Close())
}
