// Package stompd runs a broker inside a Go program. It is the broker of `stompd serve`, with the
// same settings and guarantees. For tests, package stompdtest is shorter.
//
// The process stays the program's own: a broker takes no signal, reads no environment variable,
// does not tune the garbage collector, and never exits. Any number can run side by side.
package stompd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/server"
)

// Options say how to run a broker. It needs either a directory or InMemory.
type Options struct {
	// Dir is the data directory, made if need be. It is the setting "data".
	Dir string
	// InMemory keeps everything in memory instead, so all messages are lost when the broker ends.
	InMemory bool
	// Settings have the names and values of the config file, such as "max-body-size": "1MiB". Items
	// of a list are joined by commas. "listen" and "http" default to free ports on loopback.
	Settings map[string]string
	// Log takes the broker's log, a line at a time and from one goroutine. With nil there is none.
	Log io.Writer
}

// Broker is a running broker. Its methods may be called from any goroutine.
type Broker struct {
	addresses server.Addresses
	stop      context.CancelFunc
	done      chan struct{}
	err       error // set before done is closed
}

// Start returns once the broker accepts clients. The context bounds only that wait: the broker runs
// until Close, or until it fails.
//
// A standby accepts clients once it has taken over. A member of a cluster does so at once, and
// serves them when the cluster has a live node.
func Start(ctx context.Context, options Options) (*Broker, error) {
	cfg, err := options.config()
	if err != nil {
		return nil, fmt.Errorf("stompd: %w", err)
	}
	serverOptions := server.Options{Config: cfg, Version: version(), Log: options.Log}
	if options.InMemory {
		serverOptions.FS = vfs.NewMem()
	}
	b, err := start(ctx, serverOptions)
	if err != nil {
		return nil, fmt.Errorf("stompd: %w", err)
	}
	return b, nil
}

func start(ctx context.Context, options server.Options) (*Broker, error) {
	s, err := server.New(ctx, options)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.Background())
	b := &Broker{stop: stop, done: make(chan struct{})}
	go func() {
		defer close(b.done)
		b.err = s.Run(running)
	}()
	select {
	case b.addresses = <-s.Listening():
		return b, nil
	case <-b.done:
		return nil, b.Close()
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), b.Close())
	}
}

// Addr is the HOST:PORT of the first STOMP listener. A cluster's witness has none.
func (b *Broker) Addr() string { return b.addresses.STOMP }

// HTTPAddr is the HOST:PORT of the console, the API, the metrics and the health checks.
func (b *Broker) HTTPAddr() string { return b.addresses.HTTP }

// Done is closed when the broker has ended, by Close or by a failure, such as that of its disk.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Err is the failure that ended the broker. It is nil until Done is closed, and after an orderly stop.
func (b *Broker) Err() error {
	select {
	case <-b.done:
		return b.err
	default:
		return nil
	}
}

// Close stops the broker in order, and returns when its ports and its directory are free. It
// returns Err, and may be repeated.
func (b *Broker) Close() error {
	b.stop()
	<-b.done
	return b.err
}

// memoryStoreBytes is small, since there is no disk for the store's caches to spare.
const memoryStoreBytes = 16 << 20

func (o Options) config() (*config.Config, error) {
	cfg, err := config.Embedded(o.Settings)
	if err != nil {
		return nil, err
	}
	hasDir := o.Dir != "" || cfg.Given("data")
	switch {
	case o.Dir != "" && cfg.Given("data") && o.Dir != cfg.Data:
		return nil, fmt.Errorf("Options.Dir is %q and the setting data is %q: leave one of them out", o.Dir, cfg.Data)
	case !o.InMemory && !hasDir:
		return nil, errors.New("there is no data directory: set Options.Dir, or InMemory if messages need not outlast the broker")
	case !o.InMemory:
		cfg.Data = cmp.Or(o.Dir, cfg.Data)
	case hasDir:
		return nil, errors.New("a broker in memory has no data directory: leave out InMemory, or the directory")
	case cfg.IsMember() || cfg.Standby:
		return nil, errors.New("a standby or a member of a cluster needs a data directory: set Options.Dir instead of InMemory")
	default:
		cfg.Data = "(memory)"
		cfg.StoreBytes = memoryStoreBytes
	}
	return cfg, nil
}

// version is that of this module in the program that embeds it.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "dev"
	}
	for _, module := range info.Deps {
		if module.Path == "github.com/stompd/stompd" && strings.HasPrefix(module.Version, "v") {
			return module.Version[1:]
		}
	}
	return "dev"
}
