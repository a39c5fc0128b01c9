// Package outside runs a broker from another module, with only the names that the release
// exported. It stands for the programs that do, so a change that breaks it must be changed, and
// this package must not.
package outside

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/queue"
	"github.com/stompd/stompd/session"
)

// Serve runs a broker on a data directory until the listener is closed.
func Serve(ctx context.Context, dir string, listener net.Listener) error {
	state := queue.NewState()
	options := zeroOptions(ha.Standby)
	options.Dir = dir
	options.Machine = state
	options.MinFreeBytes = 1 << 20
	options.MemoryBytes = 8 << 20
	store, err := ha.Standby(ctx, options, func() {})
	if err != nil {
		return err
	}
	log, err := store.Standalone()
	if err != nil {
		return errors.Join(err, store.Close())
	}
	config := queue.DefaultConfig()
	config.DiskFull = store.Full
	engine, err := queue.Start(state, log, config)
	if err != nil {
		return errors.Join(err, store.Close())
	}

	hub := session.NewHub(session.DefaultConfig())
	var clients sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if err != nil {
			break
		}
		clients.Go(func() { hub.Serve(conn, engine) })
	}
	err = engine.Stop()
	clients.Wait()
	return errors.Join(err, store.Close())
}

// zeroOptions has the compiler infer the type of the options, which this module may not import.
func zeroOptions[Options, Store any](func(context.Context, Options, func()) (Store, error)) Options {
	var options Options
	return options
}
