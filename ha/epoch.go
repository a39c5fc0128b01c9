package ha

import (
	"context"
	"errors"
	"net"

	"github.com/stompd/stompd/internal/journal"
)

// Broker serves clients for one epoch.
type Broker interface {
	// Serve returns when the connection has ended, and closes it.
	Serve(net.Conn)
	// Stop closes the clients, and returns once the Broker has stopped using the journal. It
	// reports why, if it had failed. It is called once.
	Stop() error
	// Done is closed if the Broker ends by itself.
	Done() <-chan struct{}
}

// epoch is one spell of being live, and its journal.OverlappingLog.
type epoch struct {
	node   *Node
	number uint64
	// over ends when the node stops being live. From then on no flight gets further.
	over context.Context
	end  context.CancelFunc
	// closing asks the broker to stop, which it may do in good order until over.
	closing context.Context
	close   context.CancelFunc
	ended   chan struct{} // the broker has stopped

	// The loop's.
	broker  Broker
	flights flights
}

func (e *epoch) Epoch() uint64 { return e.number }

func (e *epoch) hasEnded() bool {
	select {
	case <-e.ended:
		return true
	default:
		return false
	}
}

// followEpoch tells flights how far they are, and ends and starts epochs as the replica does.
func (n *Node) followEpoch() {
	number := n.replica.Epoch()
	e := n.epoch
	if e != nil && e.number == number {
		e.flights.follow(n.replica)
		return
	}
	if e != nil && e.over.Err() == nil {
		e.end()
		n.log.Info().Uint64("epoch", e.number).Msg("no longer live")
	}
	if number == 0 {
		return
	}
	// The previous broker has ended: this term's first entry was not applied before it had.
	e = &epoch{node: n, number: number, ended: make(chan struct{})}
	e.over, e.end = context.WithCancel(n.ctx)
	e.closing, e.close = context.WithCancel(e.over)
	n.epoch = e
	n.noteStart()
	n.tasks.Go(func() {
		defer close(e.ended)
		if err := e.run(); err != nil {
			n.stop(err)
		}
	})
}

// run has a broker serve the epoch. It returns an error only for a failure of the broker's own.
func (e *epoch) run() error {
	broker, err := e.node.goLive(e)
	if err == nil {
		e.node.post(func() { e.broker = broker })
		select {
		case <-e.closing.Done():
		case <-broker.Done():
		}
		err = broker.Stop()
		if err == nil && e.closing.Err() == nil {
			err = errors.New("the broker ended by itself")
		}
	}
	if errors.Is(err, journal.ErrEpochOver) {
		return nil
	}
	return err
}
