package client_test

import (
	"context"
	"log"
	"net"
	"os"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/server"
)

// addresses are those of the broker that the examples use.
var addresses = []string{freeAddress()}

func freeAddress() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer l.Close()
	return l.Addr().String()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stompd-examples-")
	check(err)
	defer os.RemoveAll(dir)
	cfg, err := config.Load(map[string]string{"data": dir, "listen": addresses[0], "http": freeAddress(), "log-level": "error"}, nil)
	check(err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		check(server.Run(ctx, cfg, "test"))
	}()
	// Until it has both ports, a test's own sockets could take them.
	c, err := client.Dial(ctx, client.Config{Addresses: addresses})
	check(err)
	check(c.Close(ctx))
	m.Run()
	stop()
	<-stopped
}
