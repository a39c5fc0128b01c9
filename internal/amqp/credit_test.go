package amqp_test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/amqp/wire"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
)

func TestEveryDrainIsAnswered(t *testing.T) {
	b := start(t)
	l := b.connect().Attach(peer.From("q"))
	l.Drain(1000)
	l.Drain(0)
	b.put("q", "0", "1", "2")
	l.Drain(1, "0")
	l.Drain(math.MaxUint32, "1", "2") // the delivery-count wraps
	b.put("q", "3")
	l.Drain(2, "3")
}

func TestCreditCountsFromThePeersDeliveryCount(t *testing.T) {
	b := start(t)
	b.put("q", "0", "1", "2", "3")
	l := b.connect().Attach(peer.From("q"))
	early := l.Flow(2, false)
	early.DeliveryCount.Set = false
	stale := l.Flow(1, false) // less than nothing, by the time that it is sent
	l.Say(early)
	l.Receive()
	l.Receive()
	l.Say(stale)
	l.Sync()
	b.expectQueue("q", "2", "3")
}

// narrow returns a receiver whose session takes only some frames of 512 bytes.
func narrow(b broker, window uint32, attach wire.Attach) *peer.Link {
	p := peer.Dial(b.t, b.address)
	p.Window = window
	return p.Start(wire.Open{MaxFrameSize: wire.Some[uint32](512)}).Attach(attach)
}

func TestTheirWindowClosesInMidMessage(t *testing.T) {
	b := start(t)
	body := strings.Repeat("0123456789", 200)
	b.put("q", body, "next")
	l := narrow(b, 1, peer.From("q"))
	l.Frames.MaxFrameBytes = 512
	l.Say(l.Flow(5, true))
	first := peer.Expect[wire.Transfer](l.Peer)
	l.Sync() // control frames pass, but no transfer, and not the end of the drain
	l.Window = peer.Window
	l.Say(l.SessionFlow())
	if d := l.Finish(first); d.Body != body {
		t.Errorf("got %q", d.Body)
	}
	if d := l.Receive(); d.Body != "next" || d.ID != 1 {
		t.Errorf("got %+v", d)
	}
	l.ExpectDrained(5)
}

func TestCreditThatShrinksGivesBackWhatWasOnItsWay(t *testing.T) {
	b := start(t)
	b.put("q", "0", "1", "2", "3")
	l := narrow(b, 1, peer.From("q"))
	l.Say(l.Flow(100, false))
	l.Receive() // the others are held behind the window
	l.Window = peer.Window
	l.Say(l.Flow(1, false))
	if d := l.Receive(); d.Body != "1" {
		t.Errorf("got %q", d.Body)
	}
	other := b.connect().Attach(peer.From("q"))
	other.Say(other.Flow(1, false))
	given := other.Receive()
	if given.Body != "2" || given.Header.DeliveryCount != 0 {
		t.Errorf("the other consumer got %+v", given)
	}
	l.Sync()
	l.Drain(5, "3")
}

func TestAClosedWindowDoesNotDrawABacklogIntoMemory(t *testing.T) {
	b := start(t)
	bodies := make([]string, 200)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i) + strings.Repeat("x", 20_000)
	}
	b.put("q", bodies...)
	l := narrow(b, 1, peer.From("q"))
	l.Say(l.Flow(1000, false))
	peer.Expect[wire.Transfer](l.Peer)
	l.Sync()
	other := b.connect().Attach(peer.From("q"))
	other.Say(other.Flow(1000, false))
	for range 100 {
		other.Receive()
	}
}

func TestADetachInMidMessageReturnsIt(t *testing.T) {
	b := start(t)
	body := strings.Repeat("x", 2000)
	b.put("q", body)
	attach := peer.From("q")
	attach.SenderSettleMode = wire.SendSettled
	l := narrow(b, 1, attach)
	l.Say(l.Flow(5, false))
	peer.Expect[wire.Transfer](l.Peer)
	l.ExpectError(l.Detach(true), "")
	l.Say(l.SessionFlow())
	l.Sync()
	expectCounts(t, b.expectQueue("q", body), 0)
}

func TestAMessageOverTheLinksLimitEndsTheLinkAndIsKept(t *testing.T) {
	b := start(t)
	body := strings.Repeat("x", 200)
	b.put("q", body)
	attach := peer.From("q")
	attach.MaxMessageSize = 100
	l := b.connect().Attach(attach)
	l.Say(l.Flow(1, false))
	l.ExpectDetach(wire.MessageSizeExceeded)
	l.Sync()
	b.expectQueue("q", body)
}

func TestEachOutcome(t *testing.T) {
	b := start(t)
	b.put("q", "accepted", "released", "modified", "failed", "undeliverable", "rejected", "default", "unsettled")
	attach := peer.From("q")
	attach.Source.DefaultOutcome = failed
	l := b.connect().Attach(attach)
	got := l.Drain(8, "accepted", "released", "modified", "failed", "undeliverable", "rejected", "default", "unsettled")
	undeliverable := wire.State{Kind: wire.Modified, DeliveryFailed: true, UndeliverableHere: true}
	for i, state := range []wire.State{accepted, released, {Kind: wire.Modified}, failed, undeliverable, {Kind: wire.Rejected}, {}} {
		l.Say(got[i].Settle(state))
	}
	l.Say(wire.Disposition{Role: wire.Receiver, First: got[7].ID, State: wire.State{Kind: wire.Received}})
	l.Close()
	expectCounts(t, b.expectQueue("q", "released", "modified", "failed", "default", "unsettled"), 0, 0, 1, 1, 0)
	b.expectQueue("DLQ", "undeliverable", "rejected")
}

func TestAnOrderlyEndCountsNothingAndALostConnectionDoes(t *testing.T) {
	b := start(t)
	b.put("q", "m")
	take := func() *peer.Link {
		l := b.connect().Attach(peer.From("q"))
		expectCounts(t, l.Drain(1, "m"), 0)
		return l
	}
	l := take()
	l.ExpectError(l.Detach(true), "")
	l.Say(peer.Delivery{}.Settle(released)) // as Qpid JMS does, after the detach
	l.Sync()
	l = take()
	l.Say(wire.End{})
	peer.Expect[wire.End](l.Peer)
	take().Close()
	l = take()
	l.Check(l.Conn.Close())
	l = b.connect().Attach(peer.From("q"))
	l.Say(l.Flow(1, false))
	expectCounts(t, []peer.Delivery{l.Receive()}, 1)
}

func TestAMessageThatExpiresInTheClientsBufferIsNoDeadLetter(t *testing.T) {
	b := start(t, "expiry-queue=expired")
	p := b.connect()
	consumer := p.Attach(peer.From("q"))
	consumer.Say(consumer.Flow(1, false))
	expiry := time.Now().Add(500 * time.Millisecond)
	producer := b.connect().Attach(peer.To("q"))
	producer.ExpectAccepted(producer.Send(nil, peer.Text("m", wire.Properties{AbsoluteExpiryTime: wire.Some(expiry.UnixMilli())}.Append(nil))))
	d := consumer.Receive()
	time.Sleep(time.Until(expiry))
	p.Say(d.Settle(wire.State{Kind: wire.Modified, DeliveryFailed: true, UndeliverableHere: true}))
	consumer.Drain(1)
	expired := p.Attach(peer.From("expired"))
	expired.Say(expired.Flow(1, false))
	expired.Receive()
	b.expectQueue("DLQ")
}

func TestARangeMayWrapAndSpanLinks(t *testing.T) {
	b := start(t)
	b.put("one", "0", "1")
	b.put("two", "2", "3", "4")
	p := b.connect()
	p.Attach(peer.From("one")).Drain(2, "0", "1")
	p.Attach(peer.From("two")).Drain(3, "2", "3", "4")
	p.Say(
		wire.Disposition{Role: wire.Sender, First: 0, Last: wire.Some[wire.Serial](4), Settled: true, State: accepted},
		wire.Disposition{Role: wire.Receiver, First: 4, Last: wire.Some[wire.Serial](math.MaxInt32), Settled: true, State: accepted},
		wire.Disposition{Role: wire.Receiver, First: math.MaxInt32 + 10, Last: wire.Some[wire.Serial](2), Settled: true, State: accepted},
	)
	p.Close()
	b.expectQueue("one")
	b.expectQueue("two", "3")
}

func TestARangeThatRunsBackwardsSettlesNothing(t *testing.T) {
	b := start(t)
	b.put("q", "0", "1", "2")
	p := b.connect()
	p.Attach(peer.From("q")).Drain(3, "0", "1", "2")
	p.Say(wire.Disposition{Role: wire.Receiver, First: 1, Last: wire.Some[wire.Serial](0), Settled: true, State: accepted}, wire.End{})
	end := peer.Expect[wire.End](p)
	b.expectQueue("q", "0", "1", "2")
	p.ExpectError(end.Error, wire.InvalidField)
}

func TestAReceiverThatSettlesSecondIsAnswered(t *testing.T) {
	b := start(t)
	b.put("q", "m")
	attach := peer.From("q")
	attach.ReceiverSettleMode = wire.SettleSecond
	l := b.connect().Attach(attach)
	if l.Answer.ReceiverSettleMode != wire.SettleSecond || l.Answer.SenderSettleMode != wire.SendUnsettled {
		t.Errorf("the modes were not echoed: %+v", l.Answer)
	}
	d := l.Drain(1, "m")[0]
	l.Say(wire.Disposition{Role: wire.Receiver, First: d.ID, State: accepted})
	l.ExpectAccepted(l.Outcome(d.ID))
	l.Close()
	b.expectQueue("q")
}

func TestAPreSettledLinkTakesOnlyItsCredit(t *testing.T) {
	b := start(t)
	b.put("q", "0", "1", "2")
	attach := peer.From("q")
	attach.SenderSettleMode = wire.SendSettled
	l := b.connect().Attach(attach)
	if got := l.Drain(2, "0", "1"); !got[0].Settled {
		t.Error("the transfer is not settled")
	}
	l.Close()
	b.expectQueue("q", "2")
}

func TestABrowserTakesNothing(t *testing.T) {
	b := start(t)
	b.put("q", "0", "1")
	attach := peer.From("q", "queue")
	attach.Source.DistributionMode = wire.DistributeCopy
	l := b.connect().Attach(attach)
	l.Say(l.Drain(1, "0")[0].Settle(accepted))
	l.Drain(5, "1")
	l.Drain(5)
	b.expectQueue("q", "0", "1")
}

func TestABrowserThatSettlesSecondIsAnswered(t *testing.T) {
	b := start(t)
	b.put("q", "m")
	attach := peer.From("q")
	attach.Source.DistributionMode = wire.DistributeCopy
	attach.ReceiverSettleMode = wire.SettleSecond
	l := b.connect().Attach(attach)
	d := l.Drain(1, "m")[0]
	l.Say(wire.Disposition{Role: wire.Receiver, First: d.ID + 1, State: accepted}) // which has not been sent
	l.Say(wire.Disposition{Role: wire.Receiver, First: d.ID, State: accepted})
	l.Outcome(d.ID)
	b.expectQueue("q", "m")
}

func TestARangeMayMixABrowsersDeliveriesWithAConsumers(t *testing.T) {
	b := start(t)
	b.put("browsed", "0", "2")
	b.put("consumed", "1")
	p := b.connect()
	attach := peer.From("browsed")
	attach.Source.DistributionMode = wire.DistributeCopy
	browser := p.Attach(attach)
	browser.Drain(1, "0")
	p.Attach(peer.From("consumed")).Drain(1, "1")
	browser.Drain(1, "2")
	p.Say(wire.Disposition{Role: wire.Receiver, First: 0, Last: wire.Some[wire.Serial](2), State: accepted})
	for id := range wire.Serial(3) {
		p.Outcome(id)
	}
}

func TestAMessageThatIsReleasedAgainAndAgainBacksOffAndLetsOthersPass(t *testing.T) {
	b := start(t)
	b.put("q", "poison", "good")
	l := b.connect().Attach(peer.From("q"))
	next := func() peer.Delivery {
		l.Say(l.Flow(1, false))
		return l.Receive()
	}
	d := next()
	var releasedAt time.Time
	for releases := 0; d.Body == "poison"; releases++ {
		if releases == 20 {
			t.Fatal("the message comes back at once, for ever")
		}
		releasedAt = time.Now()
		l.Say(d.Settle(released))
		d = next()
	}
	d = next()
	if waited := time.Since(releasedAt); d.Body != "poison" || d.Header.DeliveryCount != 0 || waited < 200*time.Millisecond {
		t.Errorf("got %+v after %v", d, waited)
	}
	l.Say(d.Settle(released))
	l.Close() // which returns it without a wait
	expectCounts(t, b.expectQueue("q", "poison", "good"), 0, 0)
}

func TestWhatWasOnlyPrefetchedNeverBacksOff(t *testing.T) {
	b := start(t)
	b.put("in", "0", "1")
	w := newWorker(b)
	for range 20 {
		w.Say(w.in.Drain(1, "0")[0].Settle(released))
	}
	w.Say(w.in.Drain(1, "0")[0].Settle(inTransaction(w.tx)))
	for range 20 { // with its buffer full, Qpid JMS rolls back without a drain
		w.Say(w.in.Flow(1, false))
		w.Say(w.in.Receive().Settle(released))
	}
	w.in.Drain(1, "1")
}
