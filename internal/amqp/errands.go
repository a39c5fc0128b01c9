package amqp

import (
	"github.com/stompd/stompd/queue"
)

// errands are what the writer needs of the engine. It may not run an operation itself, so it leaves them
// to whoever next has the turn, and starts the steward in case the reader is waiting for the socket.
type errands struct {
	calls   []func()
	written []queue.Token // pre-settled deliveries, to be acked
	regrant []*consumer   // those whose credit in the engine is out of date

	stewardRuns bool
	abandoned   bool          // the client is closed, so no errand will be run
	wake        chan struct{} // of the steward
	// writerWaits says that deliveries are piling up behind a closed window, and that the writer takes no
	// more events until the engine has been told to stop.
	writerWaits bool
}

func (e *errands) any() bool { return len(e.calls)+len(e.written)+len(e.regrant) > 0 }

// later has a call made by one who has the turn.
func (c *connection) later(call func()) { c.errands.calls = append(c.errands.calls, call) }

// runErrands comes first in each turn, so that a message which has been released is back in its queue
// before more credit is granted. Credit itself comes last: see grantCredit.
func (c *connection) runErrands() {
	calls := c.errands.calls
	c.errands.calls = nil
	for _, call := range calls {
		call()
		c.submitIfFull()
	}
	c.ackWritten()
}

func (c *connection) ackWritten() {
	written := c.errands.written
	c.errands.written = nil
	for _, token := range written {
		c.addAck(queue.OpAck, token, reply{})
		c.submitIfFull()
	}
}

// afterTurn wakes those for whom a turn has left work.
func (c *connection) afterTurn() {
	if c.errands.writerWaits && !c.errands.any() {
		c.errands.writerWaits = false
		signal(c.wakeWriter)
	}
	if len(c.out) > 0 || c.flows.any() || c.ready.len() > 0 {
		signal(c.wakeWriter)
	}
	if len(c.parked) > 0 && !c.errands.stewardRuns {
		c.callSteward()
	}
}

func (c *connection) callSteward() {
	if c.errands.stewardRuns {
		signal(c.errands.wake)
		return
	}
	c.errands.stewardRuns = true
	go c.steward()
}

// steward runs errands and parked operations until there are none. It needs no lock.
func (c *connection) steward() {
	for c.takeTurn(c.retryParked) {
		c.mu.Lock()
		hasErrands := c.errands.any()
		needed := hasErrands || len(c.parked) > 0
		c.errands.stewardRuns = needed
		deadline := c.nextParkingDeadline()
		c.mu.Unlock()
		if !needed {
			return
		}
		if !hasErrands {
			select {
			case <-c.client.Room():
			case <-c.errands.wake:
			case <-deadline:
			}
		}
	}
	// The client is closed. stewardRuns stays set, so that no other is started.
	c.mu.Lock()
	c.errands.abandoned = true
	c.mu.Unlock()
	signal(c.wakeWriter)
}
