package queue

import (
	"strings"
	"testing"
)

func TestPlainSubscribersHaveOneBoundBetweenThem(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.OutboundBytes, cfg.SubscriberBytes = 1<<20, 500<<10 })
	large, publisher := strings.Repeat("x", 400<<10), r.c.connect("")
	var stuck []*client
	for _, name := range []string{"a", "b", "c"} {
		topic := Address{Topic, name}
		for range 2 { // they share the message, so it counts once
			cl := r.c.connect("")
			r.read(cl, subscribeOp(Subscription{From: topic}))
			stuck = append(stuck, cl)
		}
		if len(r.do(publisher, sendOp(topic, large))) > 0 {
			t.Fatalf("no room for topic %s", name)
		}
	}
	reader := r.c.connect("")
	r.read(reader, subscribeOp(Subscription{From: news}))
	waiting := r.do(publisher, sendOp(news, "small"), sendOp(news, large))
	if r.expectBodies(bodiesOf(r.read(reader)), "small"); len(waiting) != 1 {
		t.Fatalf("%d sends wait", len(waiting))
	}

	r.wait(r.cfg.SlowConsumerTimeout.Milliseconds())
	for i, cl := range stuck {
		if cl.closed != (i < 4) {
			t.Errorf("subscriber %d is closed: %t", i, cl.closed)
		}
	}
	r.expectRetry(publisher)
	r.read(publisher, waiting...)
	r.expectBodies(bodiesOf(r.read(reader)), large)
}

func TestOutboxKeepsNoLargeEntryForASmallMessage(t *testing.T) {
	r := newRig(t, nil)
	other := sendOp(Address{Queue, "other"}, strings.Repeat("x", 1<<20))
	r.expect("ok", Op{Kind: OpCommit, Tx: 1, Sends: []Message{sendOp(orders, "a").Message, other.Message}})
	cl := r.c.connect("")
	r.do(cl, subscribeOp(Subscription{From: orders}))
	if &cl.waiting[0].message[0] == &r.c.load(cl.consumers[0].outstanding.find(1).slot)[0] {
		t.Fatal("the message keeps its whole transaction in memory")
	}
}

func TestOneVeryLargeEntryStaysCachedBesideSmallOnes(t *testing.T) {
	var cache bodyCache
	large := make([]byte, 2*bodyCacheBytes)
	cache.put(1, large)
	if cache.put(2, []byte("small")); cache.get(1) == nil {
		t.Error("a small entry put the large one out")
	}
	if cache.put(3, large); cache.get(1) != nil {
		t.Error("two very large entries are kept")
	}
}
