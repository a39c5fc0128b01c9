package queue

import (
	"slices"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/address"
)

// link is a consumer as AMQP has it, on a connection of its own.
type link struct {
	*connection
	r   *rig
	sub *Subscription
}

func (r *rig) attach(sub Subscription) link {
	sub.Link = true
	sub.Mode = AckIndividual
	l := link{r.connect(""), r, &sub}
	r.expectBodies(bodiesOf(r.read(l.connection, Op{Kind: OpSubscribe, Subscription: l.sub})))
	return l
}

func (l link) flow(credit uint64, drain bool) []Event {
	return l.r.read(l.connection, Op{Kind: OpCredit, Subscription: l.sub, Credit: credit, Drain: drain})
}

func (l link) expectDrain(credit uint64, want ...string) []Event {
	l.r.t.Helper()
	events := l.flow(credit, true)
	l.r.expectBodies(bodiesOf(events), want...)
	if len(events) != len(want)+1 || events[len(want)].Kind != EventDrained {
		l.r.t.Fatalf("the drain gave %+v", events)
	}
	return events[:len(want)]
}

func (r *rig) store(to Address, count int) {
	sends, _ := numbered(to, count, 0)
	r.expect("ok", sends...)
}

func TestADrainAlwaysEnds(t *testing.T) {
	r := newRig(t, nil)
	r.store(orders, 3)
	l, browser := r.attach(Subscription{From: orders}), r.attach(Subscription{From: orders, Browse: true})
	browser.expectDrain(1, "0")
	l.expectDrain(0)
	l.expectDrain(2, "0", "1")
	r.attach(Subscription{From: orders, Exclusive: true}).expectDrain(5, "2")
	l.expectDrain(5)
	browser.flow(5, false)
	browser.expectDrain(5)
}

func TestADrainIsAnsweredUnderItsName(t *testing.T) {
	r := newRig(t, nil)
	l := r.attach(Subscription{From: orders})
	for _, name := range []string{"first", "second"} {
		events := r.read(l.connection, Op{Kind: OpCredit, Subscription: l.sub, Credit: 1, Drain: true, Receipt: name})
		if len(events) != 1 || events[0].Kind != EventDrained || events[0].Receipt != name {
			t.Fatalf("the drain %q gave %+v", name, events)
		}
	}
}

func TestADrainWaitsForTheEndOfALongScan(t *testing.T) {
	r := newRig(t, nil)
	r.store(orders, 5000)
	r.expect("ok", withHeader(sendOp(orders, "reply"), "key", "x"))
	sub := Subscription{From: orders, Selector: "key = 'x'"}
	first, second := r.attach(sub), r.attach(sub)
	r.do(second.connection, Op{Kind: OpCredit, Subscription: second.sub, Credit: 5, Drain: true})
	events := append(first.flow(5, true), r.read(second.connection)...)
	drained := slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Kind != EventDrained })
	if r.expectBodies(bodiesOf(events), "reply"); len(drained) != 2 {
		t.Fatalf("%d of 2 drains ended", len(drained))
	}
}

func TestARollbackKeepsTheOrderAndCountsOnlyWhatWasSeen(t *testing.T) {
	r := newRig(t, nil)
	r.store(orders, 3)
	l := r.attach(Subscription{From: orders})
	events := l.expectDrain(3, "0", "1", "2")
	seen := ackOp(OpAck, events[0])
	seen.Tx, seen.Redeliver = 1, true
	ops := []Op{seen, {Kind: OpAbort, Tx: 1}}
	for _, e := range events[1:] {
		release := ackOp(OpNack, e)
		release.Uncounted = true
		ops = append(ops, release)
	}
	r.read(l.connection, ops...)
	for i, e := range l.expectDrain(6, "0", "1", "2") {
		if want := []uint32{2, 1, 1}[i]; e.Delivery.Count != want {
			t.Errorf("message %d has count %d, want %d", i, e.Delivery.Count, want)
		}
	}
}

func TestALinkEndsWithoutItsConnection(t *testing.T) {
	expectEnd := func(l link, code string) {
		t.Helper()
		events := l.r.read(l.connection)
		if len(events) == 0 || events[len(events)-1].Kind != EventUnsubscribed || answer(events) != code || l.closed {
			t.Fatalf("got %+v, want the link to end with %s", events, code)
		}
	}
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.AckTimeout, cfg.SubscriberBytes = time.Minute, 1000 })
	r.store(orders, 1)
	l := r.attach(Subscription{From: orders})
	l.flow(1, false)
	r.wait(time.Minute.Milliseconds())
	expectEnd(l, codeAckTimeout)

	l = r.attach(Subscription{From: orders})
	r.c.subscriptions.deleteQueue(r.c.catalog.byAddress[orders])
	expectEnd(l, codeDeleted)

	l = r.attach(Subscription{From: news})
	sends, _ := numbered(news, 3, 1000)
	r.do(r.connect(""), sends...)
	r.wait(r.cfg.SlowConsumerTimeout.Milliseconds())
	expectEnd(l, codeSlowConsumer)
}

func TestATransientSubscriptionEndsWithItsLastConsumerOrItsEpoch(t *testing.T) {
	r := newRig(t, nil)
	sub := Subscription{From: news, Durable: address.TransientDurable("", "s")}
	first, second := r.attach(sub), r.attach(sub)
	r.store(news, 2)
	r.read(first.connection, Op{Kind: OpDisconnect})
	second.expectDrain(1, "0")
	r.read(second.connection, Op{Kind: OpDisconnect})
	r.attach(sub).expectDrain(5)
	r.store(news, 2)
	r.crash()
	r.rest()
	if len(r.c.catalog.byID) > 0 {
		t.Fatalf("%d queues are left", len(r.c.catalog.byID))
	}
}

func TestAChangeReplacesASharedSubscription(t *testing.T) {
	r := newRig(t, nil)
	sub := Subscription{From: news, Durable: "s", Replaces: true}
	r.drain(sub)
	r.store(news, 1)
	sub.Selector = "1 = 1"
	r.expectBodies(r.drain(sub))
}

func TestOnlyItsMakerDeletesAReplyQueue(t *testing.T) {
	r, reply := newRig(t, nil), Address{Temporary, "r"}
	maker, remove := r.connect(""), Op{Kind: OpDeleteTemporary, Name: reply.Name}
	r.read(maker, Op{Kind: OpMakeTemporary, Name: reply.Name}, sendOp(reply, "x"))
	r.expect("ok", remove)
	kept := r.c.catalog.byAddress[reply] != nil
	r.read(maker, remove)
	if !kept || len(r.c.catalog.byID)+len(maker.temporaries) > 0 {
		t.Fatalf("kept from another client: %t; %d queues are left", kept, len(r.c.catalog.byID))
	}
}

func TestTryStopsAtAFullQueueAndOtherOpsGoOn(t *testing.T) {
	cfg, settings := DefaultConfig(), DefaultSettings()
	settings.MaxLength = 1
	cfg.BlockTimeout = 0
	cfg.Settings = func(Address) Settings { return settings }
	cl := startEngineWith(t, cfg, nil).Connect("")
	defer cl.Release()
	rest, open := cl.Try([]Op{sendOp(orders, "0"), sendOp(orders, "1"), sendOp(orders, "2")})
	if len(rest) != 2 || !open {
		t.Fatalf("%d ops are left; open: %t", len(rest), open)
	}
	cl.Do([]Op{subscribeOp(Subscription{From: orders, Mode: AckIndividual})})
	for len(rest) > 0 {
		<-cl.Room()
		rest, _ = cl.Try(rest)
	}
	var got []string
	for len(got) < 3 {
		got = append(got, bodiesOf(awaitEvents(cl))...)
	}
	if !slices.Equal(got, []string{"0", "1", "2"}) {
		t.Fatalf("got %q", got)
	}
}
