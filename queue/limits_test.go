package queue

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/queue/internal/pipeline"
)

func (r *rig) expectTold(cl *connection, want string) {
	r.t.Helper()
	if got := answer(r.read(cl)); got != want {
		r.t.Fatalf("the client was told %s, want %s", got, want)
	}
}

func TestOnlyEmptyUnusedQueuesGoAway(t *testing.T) {
	r := newRig(t, nil)
	limit := r.cfg.IdleQueueLimit.Milliseconds()
	idle, watched, recent := Address{Queue, "idle"}, Address{Queue, "watched"}, Address{Queue, "recent"}
	r.drain(Subscription{From: idle})
	r.drain(Subscription{From: recent})
	r.drain(Subscription{From: news, Durable: "kept"})
	r.read(r.connect(""), subscribeOp(Subscription{From: watched}), sendOp(orders, "a"))
	r.wait(limit - 1)
	r.drain(Subscription{From: recent})
	r.wait(1)
	r.crash()
	for address, want := range map[Address]bool{idle: false, watched: true, recent: true, orders: true, {Durable, "kept"}: true} {
		if exists := r.c.catalog.byAddress[address] != nil; exists != want {
			t.Errorf("%s exists: %t", address, exists)
		}
	}
}

func TestAckTimeoutCountsFromEachDelivery(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.AckTimeout = time.Second })
	cl := r.connect("")
	first := r.read(cl, subscribeOp(Subscription{From: orders, Mode: AckIndividual}), sendOp(orders, "a"))
	r.wait(900)
	r.read(cl, sendOp(orders, "b"))
	r.read(cl, ackOp(OpAck, first[0]))
	r.wait(999)
	r.expectTold(cl, "nothing")
	r.wait(1)
	r.expectTold(cl, codeAckTimeout)
	r.expectBodies(r.drain(Subscription{From: orders}), "b")
}

func TestPublishersWaitForASlowSubscriberAndThenItGoes(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.SubscriberBytes = 10_000 })
	slow, publisher := r.connect(""), r.connect("")
	r.read(slow, subscribeOp(Subscription{From: news}))
	sends, bodies := numbered(news, 30, 1000)
	timeout := r.cfg.SlowConsumerTimeout.Milliseconds()

	waiting := r.do(publisher, sends...)
	r.wait(timeout - 1)
	r.expectBodies(bodiesOf(r.read(slow)), bodies[:len(sends)-len(waiting)]...)
	r.expectRetry(publisher)

	if waiting = r.do(publisher, waiting...); len(waiting) == 0 {
		t.Fatal("the publisher was not held up")
	}
	r.wait(timeout)
	r.expectRetry(publisher)
	r.read(publisher, waiting...)
	if r.expectTold(slow, codeSlowConsumer); r.c.index.Published.Buffered.Bytes != 0 {
		t.Fatalf("%d bytes are left buffered", r.c.index.Published.Buffered.Bytes)
	}
}

func (r *rig) expectRetry(cl *connection) {
	r.t.Helper()
	select {
	case <-cl.retry:
	default:
		r.t.Fatal("the op that waits was not woken")
	}
}

func TestClientThatHoardsOutboundMemoryIsEvicted(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.OutboundBytes = 100 << 10 })
	large, other := strings.Repeat("x", 200<<10), Address{Queue, "other"}
	stuck, starved := r.connect(""), r.connect("")
	r.do(stuck, subscribeOp(Subscription{From: orders}), sendOp(orders, large))
	r.rest()
	r.take(stuck) // and never comes back
	r.expectBodies(bodiesOf(r.read(starved, subscribeOp(Subscription{From: other}), sendOp(other, "small"), sendOp(other, large))), "small")
	if r.wait(r.cfg.BlockTimeout.Milliseconds()); !stuck.closed || starved.closed {
		t.Fatalf("closed: the stuck client %t, the starved one %t", stuck.closed, starved.closed)
	}
	r.c.connections.loseWriter(stuck)
	r.expectBodies(bodiesOf(r.read(starved)), large)
	r.expectBodies(r.drain(Subscription{From: orders}), large)
}

func TestUnsubscribingMakesRoomForTheOtherSubscriptions(t *testing.T) {
	r := newRig(t, func(_ *Config, s *Settings) { s.CountBeforeDelivery = true })
	other := Address{Queue, "other"}
	r.expect("ok", sendOp(orders, strings.Repeat("x", maxOutboxBytes)), sendOp(other, "a"))
	cl, hog := r.connect(""), subscribeOp(Subscription{From: orders})
	r.do(cl, hog, subscribeOp(Subscription{From: other}))
	r.do(cl, Op{Kind: OpUnsubscribe, Subscription: hog.Subscription})
	if r.rest(); !cl.woken {
		t.Fatal("the writer sleeps while a message waits")
	}
	r.expectBodies(bodiesOf(r.read(cl)), "a")
}

func TestOutboxKeepsFewWholeEntries(t *testing.T) {
	r := newRig(t, nil)
	for range 3 * maxSharedPieces {
		r.expect("ok", sendOp(orders, "a"))
	}
	cl := r.connect("")
	r.do(cl, subscribeOp(Subscription{From: orders}))
	shared := 0
	for d := range cl.consumers[0].outstanding.after(0) {
		if &cl.waiting[d.number-1].message[0] == &r.cached(d)[0] {
			shared++
		}
	}
	if len(cl.waiting) != 3*maxSharedPieces || shared != maxSharedPieces {
		t.Fatalf("%d of %d messages keep their entries in memory", shared, len(cl.waiting))
	}
}

func TestCumulativeRejectWaitsForTheDisk(t *testing.T) {
	r := newLargeRig(t)
	sends, bodies := numbered(orders, 12, 1<<20)
	cl := r.connect("")
	events := r.read(cl, append(sends, subscribeOp(Subscription{From: orders, Mode: AckCumulative}))...)
	reject := ackOp(OpNack, events[len(events)-1])
	reject.DeadLetter = true
	if r.do(cl, reject); r.c.commits.Size() > pipeline.OverfullBytes+2<<20 {
		t.Fatalf("%d bytes have gathered", r.c.commits.Size())
	}
	r.rest()
	r.expectRetry(cl)
	r.read(cl, reject)
	r.expectBodies(r.drain(Subscription{From: deadQueue}), bodies...)
}

func TestStuckGroupDoesNotCollectDroppedMessages(t *testing.T) {
	r := newRig(t, func(_ *Config, s *Settings) { s.MaxLength, s.WhenFull = 10, FullDropOldest })
	sends, bodies := numbered(orders, 2000, 0)
	stuck := r.connect("")
	r.read(stuck, subscribeOp(Subscription{From: orders, Mode: AckIndividual, WindowMessages: 1}))
	other := r.connect("")
	r.read(other, subscribeOp(Subscription{From: orders}))
	for i := range sends {
		sends[i].Message.Group = []byte("g")
		if r.do(other, sends[i]); i%10 == 0 {
			r.rest()
		}
	}
	if r.rest(); stuck.consumers[0].assigned.Len() > 300 {
		t.Fatalf("%d messages are set aside in a queue of 10", stuck.consumers[0].assigned.Len())
	}
	r.read(stuck, ackOp(OpAck, r.read(stuck)[0]), Op{Kind: OpDisconnect})
	r.expectBodies(bodiesOf(r.read(other)), bodies[len(bodies)-10:]...)
}

func TestDestinationsAreLimited(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.MaxDestinations = 2 })
	third, delayed := Address{Queue, "third"}, sendOp(news, "later")
	delayed.Message.DeliverAt = r.c.clock.Now + 1000
	r.expect("ok", sendOp(orders, "a"), subscribeOp(Subscription{From: Address{Queue, "second"}}))
	for _, op := range []Op{
		sendOp(third, "a"), subscribeOp(Subscription{From: third}), subscribeOp(Subscription{From: news, Durable: "d"}),
		{Kind: OpMakeTemporary, Name: "reply"}, delayed,
	} {
		r.expect(codeLimit, op)
	}
	for i := range 10 {
		r.expect("ok", sendOp(Address{Topic, fmt.Sprint(i)}, "a"))
	}
	if len(r.c.catalog.byAddress) > 4 {
		t.Fatalf("%d destinations are in memory", len(r.c.catalog.byAddress))
	}
	r.wait(r.cfg.IdleQueueLimit.Milliseconds())
	r.expect("ok", sendOp(third, "a"))
}

func TestFullDiskRefusesOnlyWhatWouldBeStored(t *testing.T) {
	full := false
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.DiskFull = func() bool { return full } })
	r.sendIDs(orders, "a")
	full = true
	r.expect(codeDiskFull, sendOp(orders, "b"))
	r.expect(codeDiskFull, withID(news, "c"))
	r.expect(codeDiskFull, Op{Kind: OpCommit, Sends: []Message{sendOp(news, "d").Message, withID(orders, "e").Message}})
	r.expect("duplicate", withID(orders, "a"))
	r.expect("ok", sendOp(news, "f"))
	r.expectBodies(r.drain(Subscription{From: orders}), "a")
	full = false
	r.sendIDs(orders, "e")
}

func TestDeletingAReplyQueueUnderItsOwnerRemovesItOnce(t *testing.T) {
	r, reply := newRig(t, nil), Address{Temporary, "r"}
	cl := r.connect("")
	r.read(cl, Op{Kind: OpMakeTemporary, Name: reply.Name}, subscribeOp(Subscription{From: reply}))
	r.c.subscriptions.deleteQueue(r.c.catalog.byAddress[reply])
	r.expectTold(cl, codeDeleted)
}
