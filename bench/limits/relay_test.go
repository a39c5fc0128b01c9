package main

import (
	"net"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/cli/bench"
)

func TestBenchCountsEveryDeliveryThroughTheRelay(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = serveRelay(listener) }()
	for workload, deliveries := range map[string]uint64{"stream": 300, "tx": 300, "fanout": 30_000} {
		result, err := bench.Run(t.Context(), bench.Config{
			Address: listener.Addr().String(), Workload: workload, Queues: 1, Count: 300, Patience: time.Minute,
		})
		if err != nil || result.Confirmed != 300 || result.Consumed != deliveries {
			t.Errorf("%s: got %+v, %v", workload, result, err)
		}
	}
}
