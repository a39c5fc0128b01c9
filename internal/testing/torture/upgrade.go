package main

import (
	"errors"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

// A trial starts in data format 1, with AMQP consumers but no AMQP message. Part of the way through,
// the pioneer sends one, and faults strike while that raises the format.
//
// A set-up that starts on the first release has its members upgraded and taken back until then, all but
// one, the holdout. Its pioneer tries from the start, and must be refused until the holdout is upgraded.

// swapVersion restarts a member on the other version.
func (t *trial) swapVersion() {
	n := pick(t.rand, t.others(t.holdout))
	if n.binary == t.binaries.released {
		t.restartOn(n, t.binaries.current, "upgrade")
	} else {
		t.restartOn(n, t.binaries.released, "downgrade")
	}
}

func (t *trial) restartOn(n *node, binary, kind string) {
	if t.rand.IntN(3) == 0 {
		t.killNode(n, kind)
	} else {
		t.endInOrder(kind, n, n.stop)
	}
	n.binary = binary
	if n == t.holdout {
		t.load.amend(func(h *history.History) { h.Upgraded = t.load.now() })
	}
	n.launch()
}

func (t *trial) finishUpgrade() {
	for _, n := range append(t.others(t.holdout), t.holdout) {
		if n.binary != t.binaries.current {
			t.restartOn(n, t.binaries.current, "upgrade")
		}
	}
	t.holdout = nil
}

// raiseFormat is the round in which the first AMQP message is stored.
func (t *trial) raiseFormat() {
	t.beginRound()
	t.say("the change of format")
	began := time.Now()
	if t.holdout != nil {
		t.finishUpgrade()
	}
	if t.clustered && t.rand.IntN(2) == 0 {
		t.slowLink() // which draws the change out
	}
	t.load.pioneerMayGo.Store(true)
	// It is on from when a directory is marked with the new format, until the pioneer has its receipt,
	// or another epoch has begun with or without the change.
	raise := moment{inRaise, func() bool {
		marked := t.lastLogged(raisesFormat)
		return marked.After(began) && marked.After(t.lastLogged(goesLive)) && !t.load.formatRaised.Load()
	}}
	for range 3 + t.rand.IntN(6) {
		if !t.await(raise.on, t.load.formatRaised.Load, 100*time.Microsecond) {
			break
		}
		t.strikeDuring([]moment{raise}, t.live)
		t.heal()
		t.wait(0, t.startTime/2)
	}
	t.recover()
	t.eventually(func() error {
		if !t.load.formatRaised.Load() {
			return errors.New("no AMQP message is taken")
		}
		return nil
	})
}
