package queue

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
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

// consumeWithNoCommit lets a consumer take all that it is offered while the journal does not answer.
func (r *rig) consumeWithNoCommit(from Address) (cl *client, taken int) {
	cl = r.c.connect("")
	r.do(cl, subscribeOp(Subscription{From: from}))
	for {
		r.work()
		more := len(r.c.take(cl))
		if taken += more; more == 0 && r.c.nextWork() > r.c.now {
			return cl, taken
		}
	}
}

func TestStalledJournalDoesNotPullTheBacklogIntoMemory(t *testing.T) {
	const backlog = maxUncommittedWeight * 9 / 8
	r := newLargeRig(t)
	sends := slices.Repeat([]Op{sendOp(orders, "")}, backlog/64)
	for range 64 {
		r.expect("ok", sends...)
	}
	cl, taken := r.consumeWithNoCommit(orders)
	held := 0
	for _, run := range r.c.queues[orders].runs {
		held += run.weight()
	}
	if held > maxUncommittedWeight+stepBudget {
		t.Errorf("the index of %d messages is in memory", held)
	}
	if taken += len(r.read(cl)); taken != backlog {
		t.Errorf("%d of %d messages came once the journal went on", taken, backlog)
	}
}

func TestStalledJournalDoesNotGatherExpiredBodies(t *testing.T) {
	const size, pairs = 1 << 20, maxDispatchBytes >> 20 * 5 / 4
	skipIfShort(t)
	r := newRigOn(t, vfs.NewMem(), func(_ *Config, s *Settings) { s.ExpiryQueue = "expired" })
	expiring := sendOp(orders, strings.Repeat("x", size))
	expiring.Message.Expires = r.c.now + 1000
	for range pairs {
		r.expect("ok", expiring, sendOp(orders, "fresh"))
	}
	r.c.now += 1000
	cl, taken := r.consumeWithNoCommit(orders)
	if gathered := r.c.out.Size(); gathered > maxDispatchBytes+maxUncommittedBytes {
		t.Errorf("%d bytes wait for the journal", gathered)
	}
	taken += len(r.read(cl))
	if moved := r.c.queues[Address{Queue, "expired"}].stored.messages; taken != pairs || moved != pairs {
		t.Errorf("%d messages came and %d expired, of %d each", taken, moved, pairs)
	}
}

func TestTransactionReturnsTheRejectsThatItHasNoRoomToCopy(t *testing.T) {
	const size = 16 << 20
	const moved, count = maxDeadLetterBytes / size, maxDeadLetterBytes/size + 1
	r := newLargeRig(t)
	for range count {
		r.expect("ok", sendOp(orders, strings.Repeat("x", size)))
	}
	cl := r.c.connect("")
	rejectAll := func(deliveries []Event) {
		for _, e := range deliveries {
			reject := ackOp(OpNack, e)
			reject.DeadLetter, reject.Tx = true, 1
			r.do(cl, reject)
		}
		r.read(cl, Op{Kind: OpCommit, Tx: 1})
	}
	expectDead := func(want int64) {
		t.Helper()
		if got := r.c.queues[Address{Queue, "DLQ"}].stored.messages; got != want {
			t.Fatalf("%d dead letters, want %d", got, want)
		}
	}
	rejectAll(r.read(cl, subscribeOp(Subscription{From: orders, Mode: AckIndividual})))
	expectDead(moved)
	r.wait(DefaultSettings().RedeliveryDelay.Milliseconds())
	rejectAll(r.read(cl))
	expectDead(count)
}
