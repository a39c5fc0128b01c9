package amqp_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/amqp/wire"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
)

// worker consumes from "in" and sends to "out", in transactions.
type worker struct {
	*peer.Peer
	coordinator, in, out *peer.Link
	tx                   []byte
}

func newWorker(b broker) *worker {
	p := b.connect()
	w := &worker{Peer: p, coordinator: p.Coordinator(), in: p.Attach(peer.From("in")), out: p.Attach(peer.To("out"))}
	w.tx = w.coordinator.Declare()
	return w
}

func (w *worker) send(payload []byte) {
	w.T.Helper()
	outcome := w.out.Send(w.tx, payload)
	w.ExpectAccepted(outcome)
	if !bytes.Equal(outcome.TxnID, w.tx) {
		w.T.Errorf("the outcome is for the transaction %q", outcome.TxnID)
	}
}

// discharge expects a condition, or none, and declares the next transaction.
func (w *worker) discharge(fail bool, condition string) {
	w.T.Helper()
	w.ExpectError(w.coordinator.Send(nil, peer.Discharge(w.tx, fail)).Cause(), condition)
	w.tx = w.coordinator.Declare()
}

func TestACommitTakesItsSendsAndAcksTogether(t *testing.T) {
	b := start(t)
	b.put("in", "input")
	w := newWorker(b)
	w.Say(w.in.Drain(1, "input")[0].Settle(inTransaction(w.tx)))
	w.send(peer.Text("output"))
	b.expectQueue("out")
	w.discharge(false, "")
	w.Close()
	b.expectQueue("in")
	b.expectQueue("out", "output")
}

func TestARollbackWithPrefetchKeepsTheOrderAndCountsOnlyWhatWasSeen(t *testing.T) {
	b := start(t)
	b.put("in", "0", "1", "2")
	w := newWorker(b)
	got := w.in.Drain(10, "0", "1", "2")
	w.Say(got[0].Settle(inTransaction(w.tx)))
	w.send(peer.Text("output"))
	w.discharge(true, "")
	w.Say(got[1].Settle(released), got[2].Settle(released))
	expectCounts(t, w.in.Drain(10, "0", "1", "2"), 1, 0, 0)
	b.expectQueue("out")
}

func TestAnAckThatIsLeftUnsettledStaysAtARollbackAndIsSettledAtACommit(t *testing.T) {
	b := start(t)
	b.put("in", "kept", "abandoned")
	w := newWorker(b)
	got := w.in.Drain(2, "kept", "abandoned")
	w.Say(wire.Disposition{Role: wire.Receiver, First: got[0].ID, Last: wire.Some(got[1].ID), State: inTransaction(w.tx)})
	w.Say(got[1].Settle(inTransaction(w.tx)))
	w.discharge(true, "")
	w.in.Drain(5, "abandoned")

	w.Say(wire.Disposition{Role: wire.Receiver, First: got[0].ID, State: inTransaction(w.tx)})
	commit := w.coordinator.Transfer(peer.Discharge(w.tx, false))
	w.Say(commit)
	w.ExpectAccepted(w.Outcome(got[0].ID))
	w.ExpectAccepted(w.Outcome(commit.DeliveryID.Value))
	w.Close()
	b.expectQueue("in", "abandoned")
}

func TestAnOutcomeMayFollowARollbackWithoutWaitingForIt(t *testing.T) {
	b := start(t)
	b.put("in", "accepted", "released", "in the next")
	w := newWorker(b)
	next := w.coordinator.Declare()
	got := w.in.Drain(3, "accepted", "released", "in the next")
	w.Say(wire.Disposition{Role: wire.Receiver, First: got[0].ID, Last: wire.Some(got[2].ID), State: inTransaction(w.tx)})
	rollback := w.coordinator.Transfer(peer.Discharge(w.tx, true))
	w.Say(rollback, got[0].Settle(accepted), got[1].Settle(released), got[2].Settle(inTransaction(next)))
	w.ExpectAccepted(w.Outcome(rollback.DeliveryID.Value))
	w.ExpectAccepted(w.coordinator.Send(nil, peer.Discharge(next, false)))
	w.Close()
	expectCounts(t, b.expectQueue("in", "released"), 0)
}

func TestAnyPartThatFailsFailsTheCommit(t *testing.T) {
	for condition, spoil := range map[string]func(*worker){
		wire.DecodeError: func(w *worker) {
			w.ExpectError(w.out.Send(w.tx, []byte("no sections")).Cause(), wire.DecodeError)
		},
		"stompd:duplicate-id": func(w *worker) {
			once := peer.Text("once", peer.Property("_AMQ_DUPL_ID", "1"))
			other := w.Attach(peer.To("other"))
			w.ExpectAccepted(other.Send(nil, once))
			w.ExpectAccepted(other.Send(w.tx, once))
		},
		"stompd:stale-ack": func(w *worker) { w.Say(peer.Delivery{ID: 77}.Settle(inTransaction(w.tx))) },
		wire.IllegalState: func(w *worker) {
			half := w.Attach(peer.To("out")).Transfer(peer.Text("half"))
			half.More, half.State.TxnID = true, w.tx
			w.Say(half)
		},
		wire.InvalidField: func(w *worker) {
			l := w.Attach(peer.To("out"))
			w.Say(wire.Transfer{Handle: l.Handle, State: wire.State{TxnID: w.tx}})
			l.ExpectDetach(wire.InvalidField)
		},
		wire.ResourceLimitExceeded: func(w *worker) { // a queue that stays full
			other := w.Attach(peer.To("other"))
			other.Put("0", "1")
			w.ExpectAccepted(other.Send(w.tx, peer.Text("2")))
		},
	} {
		t.Run(condition, func(t *testing.T) {
			b := start(t, "max-length=2", "block-timeout=50ms")
			b.put("in", "input")
			w := newWorker(b)
			w.Say(w.in.Drain(1, "input")[0].Settle(inTransaction(w.tx)))
			w.send(peer.Text("output"))
			spoil(w)
			w.discharge(false, condition)
			expectCounts(t, w.in.Drain(1, "input"), 1)
			w.send(peer.Text("goes on"))
			w.discharge(false, "")
			b.expectQueue("out", "goes on")
		})
	}
}

func TestACommitWaitsForRoom(t *testing.T) {
	b := start(t, "max-length=1")
	b.put("out", "fills it")
	w := newWorker(b)
	w.send(peer.Text("output"))
	commit := w.coordinator.Transfer(peer.Discharge(w.tx, false))
	w.Say(commit)
	w.Sync()
	consumer := b.connect().Attach(peer.From("out"))
	consumer.Drain(1, "fills it")
	w.ExpectAccepted(w.Outcome(commit.DeliveryID.Value))
	consumer.Drain(1, "output")
}

func TestATransactionSpansSessionsAndEndsWithItsCoordinator(t *testing.T) {
	b := start(t)
	b.put("in", "input")
	w := newWorker(b)
	w.Channel = 1
	w.Say(wire.Begin{IncomingWindow: peer.Window})
	peer.Expect[wire.Begin](w.Peer)
	in, out := w.Attach(peer.From("in")), w.Attach(peer.To("out"))
	w.Say(in.Drain(1, "input")[0].Settle(inTransaction(w.tx)))
	w.ExpectAccepted(out.Send(w.tx, peer.Text("output")))
	w.Channel = 0
	w.ExpectError(w.coordinator.Detach(true), "")
	expectCounts(t, b.expectQueue("in", "input"), 1)
	w.ExpectError(w.out.Send(w.tx, peer.Text("late")).Cause(), wire.UnknownTransaction)
	w.ExpectError(w.Coordinator().Send(nil, peer.Discharge(w.tx, false)).Cause(), wire.UnknownTransaction)
	b.expectQueue("out")
}

func TestACoordinatorRefusesWhatItCannotDo(t *testing.T) {
	b := start(t, "max-transactions=1")
	p := b.connect()
	l := p.Coordinator()
	l.ExpectError(l.Send(nil, peer.Text("no command")).Cause(), wire.DecodeError)
	distributed := wire.Declare{GlobalID: wire.NewString("xid")}.Append(wire.DescValue.Append(nil))
	l.ExpectError(l.Send(nil, distributed).Cause(), wire.NotImplemented)
	l.Declare()
	l.ExpectError(l.Send(nil, wire.Declare{}.Append(wire.DescValue.Append(nil))).Cause(), wire.ResourceLimitExceeded)

	onlyAccepted := &wire.Source{Outcomes: []string{wire.DescAccepted.Symbol()}}
	l = p.Attach(wire.Attach{Role: wire.Sender, Source: onlyAccepted, Coordinator: &wire.Coordinator{}})
	l.Say(l.Transfer(peer.Discharge([]byte("none"), false)))
	l.ExpectDetach(wire.UnknownTransaction)
}

func TestAnyFrameOfAMessageMayNameItsTransactionButNotTwo(t *testing.T) {
	b := start(t)
	w := newWorker(b)
	payload := peer.Text("output")
	begun := w.out.Transfer(payload[:4])
	begun.More = true
	rest := wire.Transfer{Handle: w.out.Handle, Payload: payload[4:], State: wire.State{TxnID: w.tx}}
	w.Say(begun, rest)
	w.ExpectAccepted(w.Outcome(begun.DeliveryID.Value))
	w.discharge(true, "")

	other := w.coordinator.Declare()
	begun = w.out.Transfer(payload[:4])
	begun.More = true
	begun.State.TxnID = w.tx
	rest.State.TxnID = other
	w.Say(begun, rest)
	w.out.ExpectDetach(wire.InvalidField)
	w.discharge(false, wire.IllegalState)
	w.ExpectError(w.coordinator.Send(nil, peer.Discharge(other, false)).Cause(), wire.InvalidField)
	b.expectQueue("out")
}

func TestTheLimitsOfTransactionsFailOnlyTheCommit(t *testing.T) {
	for _, limit := range []string{"max-transaction-frames=2", "max-transaction-size=1000"} {
		t.Run(limit, func(t *testing.T) {
			b := start(t, limit, "max-body-size=1000")
			w := newWorker(b)
			large := peer.Text(strings.Repeat("x", 400))
			w.send(large)
			w.send(large)
			w.ExpectError(w.out.Send(w.tx, large).Cause(), wire.ResourceLimitExceeded)
			w.discharge(false, wire.ResourceLimitExceeded)
			w.send(peer.Text("goes on"))
			w.discharge(false, "")
			b.expectQueue("out", "goes on")
		})
	}
}
