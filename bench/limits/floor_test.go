//go:build linux

package main

import (
	"bytes"
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/cli/bench"
)

func startFloor(t *testing.T) (config bench.Config, l *log) {
	t.Helper()
	l, err := createLog(t.TempDir(), 1<<20)
	if errors.Is(err, syscall.EINVAL) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.file.Close() })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() { _ = newFloor(l).serve(listener) }()
	return bench.Config{Address: listener.Addr().String(), Queues: 1, Count: 100, Patience: time.Minute}, l
}

func TestTheFloorStoresAndDeliversEveryMessage(t *testing.T) {
	for workload, want := range map[string]struct{ stored, delivered int }{
		"stream": {100, 100}, "sync": {100, 100}, "tx": {100, 100}, "fanout": {0, 10_000},
	} {
		config, l := startFloor(t)
		config.Workload = workload
		result, err := bench.Run(t.Context(), config)
		if err != nil || result.Confirmed != 100 || int(result.Consumed) != want.delivered {
			t.Errorf("%s: got %+v, %v", workload, result, err)
		}
		onDisk, err := os.ReadFile(l.file.Name())
		if err != nil {
			t.Fatal(err)
		}
		// The rest of a block may hold older messages once more.
		stored := bytes.Count(onDisk, []byte("content-length:1024\n"))
		if stored < want.stored || (stored > 0) != (want.stored > 0) {
			t.Errorf("%s: %d messages are on disk, want %d", workload, stored, want.stored)
		}
	}
}

func TestTheFloorConfirmsNothingThatItCouldNotSync(t *testing.T) {
	config, l := startFloor(t)
	config.Workload = "latency"
	l.file.Close()
	result, err := bench.Run(t.Context(), config)
	if err == nil {
		t.Errorf("got %+v, want a failure", result)
	}
}
