package queue

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/queue/internal/pipeline"
)

func TestPlainSubscribersHaveOneBoundBetweenThem(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.OutboundBytes, cfg.SubscriberBytes = 1<<20, 500<<10 })
	large, publisher := strings.Repeat("x", 400<<10), r.connect("")
	var stuck []*connection
	for _, name := range []string{"a", "b", "c"} {
		topic := Address{Topic, name}
		for range 2 { // they share the message, so it counts once
			cl := r.connect("")
			r.read(cl, subscribeOp(Subscription{From: topic}))
			stuck = append(stuck, cl)
		}
		if len(r.do(publisher, sendOp(topic, large))) > 0 {
			t.Fatalf("no room for topic %s", name)
		}
	}
	reader := r.connect("")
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
	cl := r.connect("")
	r.do(cl, subscribeOp(Subscription{From: orders}))
	if &cl.waiting[0].message[0] == &r.cached(cl.consumers[0].outstanding.find(1))[0] {
		t.Fatal("the message keeps its whole transaction in memory")
	}
}

// cached returns the bytes of a delivery's message as the cache has them.
func (r *rig) cached(d *delivery) []byte {
	message, _ := r.c.store.load(d.slot)
	return message
}

// consumeWithNoCommit lets a consumer take all that it is offered while the journal does not answer.
func (r *rig) consumeWithNoCommit(from Address) (cl *connection, taken int) {
	cl = r.connect("")
	r.do(cl, subscribeOp(Subscription{From: from}))
	for {
		r.work()
		more := len(r.take(cl))
		taken += more
		if more+len(cl.waiting) == 0 && r.c.nextWork() > r.c.clock.Now {
			return cl, taken
		}
	}
}

func TestStalledJournalDoesNotPullTheBacklogIntoMemory(t *testing.T) {
	const backlog = pipeline.JammedWeight * 9 / 8
	r := newLargeRig(t)
	sends := slices.Repeat([]Op{sendOp(orders, "")}, backlog/64)
	for range 64 {
		r.expect("ok", sends...)
	}
	cl, taken := r.consumeWithNoCommit(orders)
	if held := r.c.index.Weight; held > pipeline.JammedWeight+16<<10 {
		t.Errorf("the index of %d messages is in memory", held)
	}
	if taken += len(r.read(cl)); taken != backlog {
		t.Errorf("%d of %d messages came once the journal went on", taken, backlog)
	}
}

func TestStalledJournalDoesNotGatherExpiredBodies(t *testing.T) {
	const size, pairs = 1 << 20, pipeline.JammedBytes >> 20 * 5 / 4
	skipIfShort(t)
	r := newRigOn(t, vfs.NewMem(), func(_ *Config, s *Settings) { s.ExpiryQueue = "expired" })
	expiring := sendOp(orders, strings.Repeat("x", size))
	expiring.Message.Expires = r.c.clock.Now + 1000
	for range pairs {
		r.expect("ok", expiring, sendOp(orders, "fresh"))
	}
	r.c.clock.Now += 1000
	cl, taken := r.consumeWithNoCommit(orders)
	if gathered := r.c.commits.Size(); gathered > pipeline.JammedBytes+pipeline.OverfullBytes {
		t.Errorf("%d bytes wait for the journal", gathered)
	}
	taken += len(r.read(cl))
	if moved := r.c.catalog.byAddress[Address{Queue, "expired"}].index.Stored.Messages; taken != pairs || moved != pairs {
		t.Errorf("%d messages came and %d expired, of %d each", taken, moved, pairs)
	}
}

func TestTransactionReturnsTheRejectsThatItHasNoRoomToCopy(t *testing.T) {
	const size = 1 << 20
	r := newRigOn(t, vfs.NewMem(), func(cfg *Config, _ *Settings) { cfg.OutboundBytes = 4 << 20 })
	moved := int64(r.c.store.maxDeadLetterBytes() / size)
	count := moved + 1
	for range count {
		r.expect("ok", sendOp(orders, strings.Repeat("x", size)))
	}
	cl := r.connect("")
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
		if got := r.c.catalog.byAddress[Address{Queue, "DLQ"}].index.Stored.Messages; got != want {
			t.Fatalf("%d dead letters, want %d", got, want)
		}
	}
	rejectAll(r.read(cl, subscribeOp(Subscription{From: orders, Mode: AckIndividual})))
	expectDead(moved)
	r.wait(DefaultSettings().RedeliveryDelay.Milliseconds())
	rejectAll(r.read(cl))
	expectDead(count)
}
