package queue

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/pipeline"
	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

// subscribeMany makes subscriptions to the topic news on one client: durable ones, or plain ones.
func (r *rig) subscribeMany(count int, durable bool, sub Subscription) *connection {
	cl := r.connect("")
	var ops []Op
	for i := range count {
		sub.From = news
		if durable {
			sub.Durable = fmt.Sprint(i)
		}
		ops = append(ops, subscribeOp(sub))
	}
	r.read(cl, ops...)
	return cl
}

func commitOp(sends []Op) Op {
	commit := Op{Kind: OpCommit, Tx: 1}
	for _, send := range sends {
		commit.Sends = append(commit.Sends, send.Message)
	}
	return commit
}

func TestProducerWaitsForTheCopiesThatItMakes(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	r.read(r.subscribeMany(1000, true, Subscription{}), Op{Kind: OpDisconnect})
	sends, _ := numbered(news, 2000, 0)
	if taken := len(sends) - len(r.do(r.connect(""), sends...)); taken > 200 {
		t.Fatalf("%d messages to 1000 subscriptions wait for one commit", taken)
	}
}

func TestTransactionWithTooManyCopiesStoresNothing(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.TransactionCopies = 100 })
	r.read(r.subscribeMany(10, true, Subscription{}), Op{Kind: OpDisconnect})
	sends, bodies := numbered(news, 11, 0)
	r.expect(codeLimit, commitOp(sends))
	r.expect("ok", commitOp(sends[1:]))
	r.expectBodies(r.drain(Subscription{From: news, Durable: "3"}), bodies[1:]...)
}

func TestPlainSubscribersShareATransaction(t *testing.T) {
	const subscribers, messages = 50, 400
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.TransactionCopies = subscribers })
	reader := r.subscribeMany(subscribers, false, Subscription{Mode: AckIndividual, WindowMessages: 1})
	sends, _ := numbered(news, messages, 0)
	r.expect("ok", commitOp(sends))
	if r.c.index.Weight > 10*subscribers || r.c.index.Published.Bytes > 200*messages {
		t.Fatalf("%d slots and %d bytes are in memory", r.c.index.Weight, r.c.index.Published.Bytes)
	}
	got := 0
	for events := r.read(reader); len(events) > 0; {
		got += len(events)
		var acks []Op
		for _, e := range events {
			acks = append(acks, ackOp(OpAck, e))
		}
		events = r.read(reader, acks...)
	}
	if got != subscribers*messages || r.c.index.Published.Bytes != 0 {
		t.Fatalf("%d messages came, and %d bytes are left", got, r.c.index.Published.Bytes)
	}
}

func TestSubscribersThatWaitForABusyBrokerAreNotSlow(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.SubscriberBytes = 10_000 })
	var readers []*connection
	for range 30 {
		readers = append(readers, r.subscribeMany(1, false, Subscription{Mode: AckIndividual, WindowMessages: 1}))
	}
	sends, _ := numbered(news, 30, 1000)
	r.expect("ok", commitOp(sends))
	if len(r.do(r.connect(""), sends[0])) == 0 {
		t.Fatal("the publisher was not held up")
	}
	for _, cl := range readers[1:] {
		r.read(cl, ackOp(OpAck, r.read(cl)[0]))
	}
	r.wait(r.cfg.SlowConsumerTimeout.Milliseconds())
	if !readers[0].closed || readers[1].closed {
		t.Fatalf("closed: the one that took nothing %t, one that took its share %t", readers[0].closed, readers[1].closed)
	}
}

func TestConsumersOfAWideTopicHaveOneBoundBetweenThem(t *testing.T) {
	const subscriptions, messages = 200, 1000
	skipIfShort(t)
	r := newRigOn(t, vfs.NewMem(), func(cfg *Config, _ *Settings) { cfg.OutboundBytes = 1 << 20 })
	reader := r.subscribeMany(subscriptions, true, Subscription{Mode: AckCumulative})
	sends, _ := numbered(news, messages, 0)
	r.expect("ok", sends...)
	got := 0
	for events := r.read(reader); len(events) > 0; {
		if r.c.index.Weight > 2*r.c.index.MaxWeight {
			t.Fatalf("%d slots are in memory", r.c.index.Weight)
		}
		got += len(events)
		var acks []Op
		acked := map[*Subscription]bool{}
		for _, e := range slices.Backward(events) {
			if !acked[e.Subscription] {
				acked[e.Subscription] = true
				acks = append(acks, ackOp(OpAck, e))
			}
		}
		events = r.read(reader, acks...)
	}
	if got != subscriptions*messages {
		t.Fatalf("%d messages came", got)
	}
}

func TestExpiryOnAWideTopicWaitsForTheDisk(t *testing.T) {
	skipIfShort(t)
	r := newRigOn(t, vfs.NewMem(), func(_ *Config, s *Settings) { s.ExpiryQueue = "expired" })
	r.subscribeMany(200, true, Subscription{})
	late := sendOp(news, string(bytes.Repeat([]byte("x"), 1<<20)))
	late.Message.Expires = r.c.clock.Now - 1
	r.do(r.connect(""), late)
	r.live.must(r.Append(r.c.commits.Take()))
	r.release()
	r.step()
	r.work()
	if gathered := r.c.commits.Size(); gathered > pipeline.JammedBytes+pipeline.OverfullBytes {
		t.Fatalf("%d bytes wait for the journal", gathered)
	}
}

// batchWatcher notes the largest batch that a ledger fills.
type batchWatcher struct {
	*State
	largest int
}

func (w *batchWatcher) Apply(b *pebble.Batch, entries []journal.Entry) ([]uint64, error) {
	released, err := w.State.Apply(b, entries)
	w.largest = max(w.largest, b.Len())
	return released, err
}

// A backup is given many commits at once. Here each acks what the one before stored.
func TestBackupAppliesManyWideCommitsInSmallBatches(t *testing.T) {
	skipIfShort(t)
	r := newRigOn(t, vfs.NewMem(), nil)
	r.read(r.subscribeMany(500, true, Subscription{}), Op{Kind: OpDisconnect})
	reader := r.connect("")
	sends, _ := numbered(news, 2*record.RunLength+100, 0)
	r.read(reader, subscribeOp(Subscription{From: news, Durable: "499"}))
	for range 3 {
		r.expect("ok", commitOp(sends))
		r.read(reader)
	}
	backup := &batchWatcher{State: NewState()}
	store, err := journal.Open(journal.Options{Dir: "data", FS: vfs.NewMem(), Machine: backup})
	r.live.must(err)
	defer store.Close()
	log, err := store.Standalone()
	r.live.must(err)
	r.live.must(log.Append(r.entries))
	if backup.largest > 4<<20 || backup.HeldBytes() != r.live.HeldBytes() {
		t.Fatalf("a batch of %d bytes; %d bytes held, want %d", backup.largest, backup.HeldBytes(), r.live.HeldBytes())
	}
	_, err = backup.ledger.Audit(t.Context())
	r.live.must(err)
}

func TestReplyQueueTakesItsIDsAlong(t *testing.T) {
	for _, crash := range []bool{false, true} {
		r, reply := newRig(t, nil), Address{Temporary, "r"}
		cl := r.connect("")
		r.read(cl, Op{Kind: OpMakeTemporary, Name: reply.Name}, withID(reply, "a"))
		if crash {
			r.crash()
			r.rest()
		} else {
			r.read(cl, Op{Kind: OpDisconnect})
		}
		stored, err := r.c.disk.Rings(record.RingKey{})
		if err != nil || len(stored)+r.c.ids.Len() > 0 {
			t.Errorf("crash %t: %d rings are stored and %d in memory: %v", crash, len(stored), r.c.ids.Len(), err)
		}
	}
}

func TestClientsGoOnWhileACommitToManyQueuesIsReleased(t *testing.T) {
	const queues = 50
	r := newRig(t, nil)
	var sends []Op
	for i := range queues {
		send := sendOp(Address{Queue, fmt.Sprint(i)}, "first")
		send.Message.Expires = r.c.clock.Wall() + 60_000
		sends = append(sends, send)
	}
	cl := r.connect("")
	r.do(cl, sends...)
	r.live.must(r.Append(r.c.commits.Take()))
	r.c.confirm()
	steps := 0
	r.live.ledger.Tell(math.MaxInt, func(news *ledger.News) {
		rest := *news
		for ; len(rest.Runs) > 0; steps++ {
			r.c.budget.Step = 5 * scheduler.Op
			r.c.budget.Begin()
			rest.Runs = r.c.learnAhead(rest.Runs)
			r.do(cl, subscribeOp(Subscription{From: Address{Queue, fmt.Sprint(steps)}}), sendOp(orders, "meanwhile"))
			if r.work() > 0 || len(r.take(cl)) > 0 {
				t.Fatal("a task ran while the commit was half released")
			}
		}
		r.c.release(&rest)
	})
	if got := r.read(cl); steps < 5 || len(got) != steps {
		t.Fatalf("%d deliveries to the subscriptions of %d steps", len(got), steps)
	}
	if got := r.drain(Subscription{From: orders}); len(got) != steps {
		t.Fatalf("%d of the %d sends made meanwhile arrived", len(got), steps)
	}
}
