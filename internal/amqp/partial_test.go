package amqp_test

import (
	"testing"

	"github.com/stompd/stompd/internal/amqp/wire"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
)

// A client gets no answer to an ack in a transaction, and need not wait for that of a send. So a
// transaction must take effect whole or fail, whatever has become of its parts.

func TestTwoTransactionsCannotBothCommitOneInput(t *testing.T) {
	b := start(t)
	b.put("in", "input")
	w := newWorker(b)
	input := w.in.Drain(1, "input")[0]
	first := w.tx
	w.Say(wire.Disposition{Role: wire.Receiver, First: input.ID, State: inTransaction(first)})
	w.send(peer.Text("of the first"))

	w.tx = w.coordinator.Declare()
	w.Say(input.Settle(inTransaction(w.tx)))
	w.send(peer.Text("of the second"))
	w.discharge(false, wire.IllegalState)

	w.tx = first
	w.discharge(false, "")
	b.expectQueue("out", "of the first")
}

func TestOneStaleAckInARangeFailsTheCommit(t *testing.T) {
	b := start(t)
	b.put("in", "gone", "held")
	w := newWorker(b)
	got := w.in.Drain(2, "gone", "held")
	w.Say(got[0].Settle(accepted))
	w.Say(wire.Disposition{Role: wire.Receiver, First: got[0].ID, Last: wire.Some(got[1].ID), Settled: true, State: inTransaction(w.tx)})
	w.send(peer.Text("output"))
	w.discharge(false, "stompd:stale-ack")
	w.in.Drain(1, "held")
	b.expectQueue("out")
}

func TestWorkOnASessionThatTheBrokerHasEndedFailsTheCommit(t *testing.T) {
	for name, work := range map[string]func(w *worker) wire.Appender{
		"a send": func(w *worker) wire.Appender {
			send := w.Attach(peer.To("out")).Transfer(peer.Text("ignored"))
			send.State.TxnID = w.tx
			return send
		},
		"an ack": func(w *worker) wire.Appender {
			return w.Attach(peer.From("in")).Drain(1, "input")[0].Settle(inTransaction(w.tx))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			b.put("in", "input")
			w := newWorker(b)
			w.send(peer.Text("output"))
			w.Channel = 1
			w.Say(wire.Begin{IncomingWindow: peer.Window})
			peer.Expect[wire.Begin](w.Peer)
			late := work(w)
			w.Say(wire.Detach{Handle: 99}, late) // the bad handle ends the session
			w.ExpectError(peer.Expect[wire.End](w.Peer).Error, wire.UnattachedHandle)
			w.Channel = 0
			w.discharge(false, wire.IllegalState)
			b.expectQueue("out")
		})
	}
}

func TestACommitThatFailsSettlesNothing(t *testing.T) {
	b := start(t)
	b.put("in", "input")
	w := newWorker(b)
	input := w.in.Drain(1, "input")[0]
	w.Say(wire.Disposition{Role: wire.Receiver, First: input.ID, State: inTransaction(w.tx)})
	w.ExpectError(w.out.Send(w.tx, []byte("no sections")).Cause(), wire.DecodeError)
	w.Say(w.coordinator.Transfer(peer.Discharge(w.tx, false)))
	answer := peer.Expect[wire.Disposition](w.Peer)
	if answer.Role == wire.Sender {
		t.Fatalf("the input was settled as %v, although its commit fails", answer.State.Kind)
	}
	w.ExpectError(answer.State.Cause(), wire.DecodeError)

	w.Say(input.Settle(accepted)) // it is still this consumer's to settle
	w.Close()
	b.expectQueue("in")
}

func TestACommitThatFindsNoRoomSettlesNothing(t *testing.T) {
	b := start(t, "max-length=1", "block-timeout=50ms")
	b.put("in", "input")
	b.put("out", "in the way")
	w := newWorker(b)
	input := w.in.Drain(1, "input")[0]
	w.Say(wire.Disposition{Role: wire.Receiver, First: input.ID, State: inTransaction(w.tx)})
	w.send(peer.Text("output"))
	w.Say(w.coordinator.Transfer(peer.Discharge(w.tx, false)))
	answer := peer.Expect[wire.Disposition](w.Peer)
	if answer.Role == wire.Sender {
		t.Fatalf("the input was settled as %v, although its commit fails", answer.State.Kind)
	}
	w.ExpectError(answer.State.Cause(), wire.ResourceLimitExceeded)
	w.Close()
	b.expectQueue("in", "input")
	b.expectQueue("out", "in the way")
}

func TestARollbackUndoesItsAck(t *testing.T) {
	b := start(t)
	b.put("in", "input", "next")
	w := newWorker(b)
	w.Say(w.in.Drain(1, "input")[0].Settle(inTransaction(w.tx)))
	w.discharge(true, "")
	w.in.Drain(1, "input")
}
