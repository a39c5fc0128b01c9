package queue

import (
	"fmt"
	"testing"

	"github.com/stompd/stompd/queue/internal/backlog"
	"github.com/stompd/stompd/queue/internal/bodies"
)

func TestBacklogBeyondTheReadAheadKeepsItsOrder(t *testing.T) {
	skipIfShort(t)
	r := newRig(t, nil)
	cl := r.connect("")
	r.read(cl, subscribeOp(Subscription{From: orders, Mode: AckCumulative, WindowMessages: 1000}))
	sends, bodies := numbered(orders, 4*backlog.MaxTailWeight, 0)
	r.expect("ok", sends...)
	if r.c.index.Weight > 2*backlog.MaxTailWeight {
		t.Fatalf("%d slots are in memory", r.c.index.Weight)
	}
	var got []string
	for events := r.read(cl); len(events) > 0; events = r.read(cl, ackOp(OpAck, events[len(events)-1])) {
		got = append(got, bodiesOf(events)...)
	}
	r.expectBodies(got, bodies...)
}

func TestMoreReturnsThanAViewRemembersKeepTheirOrder(t *testing.T) {
	skipIfShort(t)
	r := newRig(t, nil)
	sends, bodies := numbered(orders, backlog.MaxReturns+1000, 0)
	r.expect("ok", sends...)
	first, second := r.connect(""), r.connect("")
	r.read(first, subscribeOp(Subscription{From: orders, Mode: AckIndividual}))
	r.read(second, subscribeOp(Subscription{From: orders}))
	r.read(first, Op{Kind: OpDisconnect})
	r.expectBodies(bodiesOf(r.read(second)), bodies...)
}

func TestEqualDelaysKeepTheirOrderWhileManyFallDue(t *testing.T) {
	skipIfShort(t)
	r := newRig(t, nil)
	sends, bodies := numbered(orders, 48<<10, 0)
	for i := range sends {
		sends[i].Message.DeliverAt = r.c.clock.Now + 1
	}
	last := len(sends) - 1
	r.expect("ok", sends[:last]...)
	r.c.clock.Now++
	r.workOnce()
	sends[last].Message.DeliverAt++
	r.do(r.connect(""), sends[last])
	r.live.must(r.Append(r.c.commits.Take()))
	r.release()
	r.wait(1)
	r.expectBodies(r.drain(Subscription{From: orders}), bodies...)
}

func TestGroupKeepsItsOrderAcrossAnExclusiveConsumer(t *testing.T) {
	r := newRig(t, nil)
	sends, _ := numbered(orders, 3, 0)
	for i := range sends {
		sends[i].Message.Group = []byte("g")
	}
	owner, passer := r.connect(""), r.connect("")
	events := r.read(owner, subscribeOp(Subscription{From: orders, Mode: AckIndividual}), sends[0])
	r.expectBodies(bodiesOf(r.read(passer, subscribeOp(Subscription{From: orders, Exclusive: true}), sends[1])))
	r.read(passer, Op{Kind: OpDisconnect})
	events = append(events, r.read(owner, sends[2])...)
	events = append(events, r.read(owner, ackOp(OpAck, events[0]))...)
	r.expectBodies(bodiesOf(events), "0", "1", "2")
}

func TestBrowserOfADurableSubscriptionHasItsOwnSelector(t *testing.T) {
	r, urgent := newRig(t, nil), sendOp(news, "urgent")
	urgent.Message.Priority = 9
	r.drain(Subscription{From: news, Durable: "d"})
	r.expect("ok", sendOp(news, "usual"), urgent)
	r.expectBodies(r.drain(Subscription{From: news, Durable: "d", Browse: true, Selector: "JMSPriority < 9"}), "usual")
	r.expectBodies(r.drain(Subscription{From: news, Durable: "d"}), "urgent", "usual")
}

func TestUnselectedMessagesAreReadOnce(t *testing.T) {
	skipIfShort(t)
	r := newRig(t, nil)
	sends, _ := numbered(orders, 2000, 1000)
	r.expect("ok", sends...)
	r.crash()
	cl := r.connect("")
	r.expectBodies(bodiesOf(r.read(cl, subscribeOp(Subscription{From: orders, Selector: "wanted = 'yes'"}))))
	if r.live.disk.entryReads == 0 {
		t.Fatal("the backlog was not read from disk, so this shows nothing")
	}
	wanted := sendOp(orders, "wanted")
	wanted.Message.Headers = wanted.Message.Headers.Append("wanted", "yes")
	for range 5 {
		r.c.bodies = bodies.New(r.c.disk, r.c.loader, r.c.budget)
		r.live.disk.entryReads = 0
		r.expectBodies(bodiesOf(r.read(cl, sends[0], wanted)), "wanted")
		if reads := r.live.disk.entryReads; reads > 0 {
			t.Fatalf("a send read %d old entries", reads)
		}
	}
}

func TestSelectorSeesAnExpiryThatNoHeaderGives(t *testing.T) {
	r := newRig(t, nil)
	for _, to := range []Address{orders, news} {
		cl, brief := r.connect(""), sendOp(to, "brief")
		brief.Message.Expires = r.c.clock.Now + 1000
		events := r.read(cl, subscribeOp(Subscription{From: to, Selector: "JMSExpiration > 0"}), sendOp(to, "lasting"), brief)
		r.expectBodies(bodiesOf(events), "brief")
	}
}

// BenchmarkPublishAmongWildcards should take about as long with either number of subscriptions.
func BenchmarkPublishAmongWildcards(b *testing.B) {
	for _, count := range []int{1, 10_000} {
		b.Run(fmt.Sprint(count, " subscriptions"), func(b *testing.B) {
			r := newRig(b, nil)
			var cl *connection
			for i := count - 1; i >= 0; i-- {
				cl = r.connect("")
				r.do(cl, subscribeOp(Subscription{From: Address{Topic, fmt.Sprintf("prices.*.s%d.#", i)}}))
			}
			send := []Op{sendOp(Address{Topic, "prices.eu.s0.bid"}, "1.25")}
			for b.Loop() {
				r.perform(cl, send...)
				if len(r.c.take(cl)) != 1 {
					b.Fatal("the message did not come")
				}
			}
		})
	}
}
