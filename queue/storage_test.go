package queue

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stompd/stompd/queue/internal/record"
)

var news = Address{Topic, "news"}

// numbered returns sends with the bodies "0", "1" and so on, each padded with size dots.
func numbered(to Address, count, size int) (ops []Op, bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprint(i, strings.Repeat(".", size)))
		ops = append(ops, sendOp(to, bodies[i]))
	}
	return ops, bodies
}

func TestStuckQueueDoesNotPinTheDisk(t *testing.T) {
	r, stuck := newRig(t, nil), Address{Queue, "stuck"}
	sends, bodies := numbered(stuck, 200, 0)
	bulk := sendOp(orders, strings.Repeat("x", 200<<10))
	for _, send := range sends {
		r.expect("ok", send, bulk)
	}
	before := r.live.HeldBytes()
	if r.live.tidyWith(r.live.State.Tidy); r.live.HeldBytes() != before {
		t.Fatal("entries were tidied while all their messages wait")
	}
	r.drain(Subscription{From: orders})
	for range 100 {
		r.live.tidyWith(r.live.State.Tidy)
	}
	if r.live.HeldBytes() > 33<<20 { // Tidy leaves 32 MiB of the 39 to consumers
		t.Fatalf("%d bytes are still held for %d small messages", r.live.HeldBytes(), len(bodies))
	}
	r.crash()
	r.expectBodies(r.drain(Subscription{From: stuck}), bodies...)
	if held := r.live.HeldBytes(); held != 0 {
		t.Fatalf("%d bytes are held for nothing", held)
	}
}

func TestSurvivorsKeepTheirBodiesWhenTidiedBeforeTheEngineHearsOfThem(t *testing.T) {
	r := newRig(t, nil)
	cl := r.c.connect("")
	r.read(cl, subscribeOp(Subscription{From: orders}))
	for _, body := range []string{"first", "second"} {
		r.c.out.SetNote(record.Note{Key: "waste", Value: strings.Repeat(body, 100)})
		r.do(cl, sendOp(orders, body))
		r.c.out.Boundary(record.EntryBytes)
	}
	r.live.must(r.Append(r.c.takeEntries()))
	r.live.rescue()
	r.c.release()
	r.step()
	r.expectBodies(bodiesOf(r.read(cl)), "first", "second")
}

func TestBodyIsStoredOnceForAllDurableSubscriptions(t *testing.T) {
	r, body := newRig(t, nil), strings.Repeat("payload ", 1000)
	durable := func(i int) Subscription { return Subscription{From: news, Durable: fmt.Sprint(i)} }
	for i := range 50 {
		r.drain(durable(i))
	}
	r.expect("ok", sendOp(news, body))
	r.live.rescue()
	r.crash()
	if copies, held := bytes.Count(slices.Concat(r.entries...), []byte(body)), r.live.HeldBytes(); copies != 1 || held > 9000 {
		t.Fatalf("%d copies were written, and %d bytes are held", copies, held)
	}
	for i := range 50 {
		r.expectBodies(r.drain(durable(i)), body)
	}
	if held := r.live.HeldBytes(); held != 0 {
		t.Fatalf("%d bytes are held for nothing", held)
	}
}

func TestTopicThatNobodyKeepsWritesOnlyDuplicateIDs(t *testing.T) {
	r := newRig(t, nil)
	cl, before := r.c.connect(""), len(r.entries)
	events := r.read(cl, subscribeOp(Subscription{From: news, Mode: AckIndividual}), sendOp(news, "a"))
	r.expectBodies(bodiesOf(events), "a")
	if r.read(cl, ackOp(OpAck, events[0])); len(r.entries) != before {
		t.Fatalf("wrote %q", r.entries[before:])
	}
	r.expectBodies(bodiesOf(r.read(cl, withID(news, "once only"))), "once only")
	if written := r.entries[before:]; len(written) != 1 || bytes.Contains(written[0], []byte("once only")) {
		t.Fatalf("wrote %q, want one entry without the body", written)
	}
	r.crash()
	r.expect("duplicate", withID(news, "once only"))
}

func TestTransactionOfAnySizeIsOneEntry(t *testing.T) {
	r := newRig(t, nil)
	inputs, _ := numbered(orders, 3, record.EntryBytes)
	cl := r.c.connect("")
	events := r.read(cl, append(inputs, subscribeOp(Subscription{From: orders, Mode: AckIndividual}))...)
	commit := Op{Kind: OpCommit, Tx: 1}
	for i, e := range events {
		ack := ackOp([]OpKind{OpAck, OpNack, OpNack}[i], e)
		ack.Tx, ack.DeadLetter = 1, true
		r.do(cl, ack)
		commit.Sends = append(commit.Sends, inputs[i].Message, withID(news, fmt.Sprint(i)).Message)
	}
	r.do(cl, commit)
	entries := r.c.takeEntries()
	kinds := map[record.Kind]int{}
	r.live.must(record.Read(entries[len(entries)-1], func(rec *record.Record) error {
		kinds[rec.Kind]++
		return nil
	}))
	if kinds[record.MessageStored] != 5 || kinds[record.MessageSettled] != 3 || kinds[record.IDsRemembered] != 1 {
		t.Fatalf("the last of %d entries has only %v", len(entries), kinds)
	}
}

func TestBacklogBeyondTheReadAheadKeepsItsOrder(t *testing.T) {
	r := newRig(t, nil)
	cl := r.c.connect("")
	r.read(cl, subscribeOp(Subscription{From: orders, Mode: AckCumulative, WindowMessages: 1000}))
	sends, bodies := numbered(orders, 4*maxFeedWeight, 0)
	r.expect("ok", sends...)
	if runs := len(r.c.queues[orders].runs); runs*record.RunLength > 2*maxFeedWeight {
		t.Fatalf("%d runs are in memory", runs)
	}
	var got []string
	for events := r.read(cl); len(events) > 0; events = r.read(cl, ackOp(OpAck, events[len(events)-1])) {
		got = append(got, bodiesOf(events)...)
	}
	r.expectBodies(got, bodies...)
}

func TestMoreReturnsThanAViewRemembersKeepTheirOrder(t *testing.T) {
	r := newRig(t, nil)
	sends, bodies := numbered(orders, maxReturned+1000, 0)
	r.expect("ok", sends...)
	first, second := r.c.connect(""), r.c.connect("")
	r.read(first, subscribeOp(Subscription{From: orders, Mode: AckIndividual}))
	r.read(second, subscribeOp(Subscription{From: orders}))
	r.read(first, Op{Kind: OpDisconnect})
	r.expectBodies(bodiesOf(r.read(second)), bodies...)
}

func TestEqualDelaysKeepTheirOrderWhileManyFallDue(t *testing.T) {
	r := newRig(t, nil)
	sends, bodies := numbered(orders, 3*stepBudget, 0)
	for i := range sends {
		sends[i].Message.DeliverAt = r.c.now + 1
	}
	last := len(sends) - 1
	r.expect("ok", sends[:last]...)
	r.c.now++
	r.c.work()
	sends[last].Message.DeliverAt++
	r.do(r.c.connect(""), sends[last])
	r.live.must(r.Append(r.c.takeEntries()))
	r.c.release()
	r.wait(1)
	r.expectBodies(r.drain(Subscription{From: orders}), bodies...)
}

func TestUnselectedMessagesAreReadOnce(t *testing.T) {
	r := newRig(t, nil)
	sends, _ := numbered(orders, 2000, 1000)
	r.expect("ok", sends...)
	r.crash()
	cl := r.c.connect("")
	r.expectBodies(bodiesOf(r.read(cl, subscribeOp(Subscription{From: orders, Selector: "wanted = 'yes'"}))))
	if r.live.disk.entryReads == 0 {
		t.Fatal("the backlog was not read from disk, so this shows nothing")
	}
	wanted := sendOp(orders, "wanted")
	wanted.Message.Headers = wanted.Message.Headers.Append("wanted", "yes")
	for range 5 {
		r.c.bodies, r.live.disk.entryReads = bodyCache{}, 0
		r.expectBodies(bodiesOf(r.read(cl, sends[0], wanted)), "wanted")
		if reads := r.live.disk.entryReads; reads > 0 {
			t.Fatalf("a send read %d old entries", reads)
		}
	}
}

func TestSelectorSeesAnExpiryThatNoHeaderGives(t *testing.T) {
	r := newRig(t, nil)
	for _, to := range []Address{orders, news} {
		cl, brief := r.c.connect(""), sendOp(to, "brief")
		brief.Message.Expires = r.c.now + 1000
		events := r.read(cl, subscribeOp(Subscription{From: to, Selector: "JMSExpiration > 0"}), sendOp(to, "lasting"), brief)
		r.expectBodies(bodiesOf(events), "brief")
	}
}

// BenchmarkPublishAmongWildcards should take about as long with either number of subscriptions.
func BenchmarkPublishAmongWildcards(b *testing.B) {
	for _, count := range []int{1, 10_000} {
		b.Run(fmt.Sprint(count, " subscriptions"), func(b *testing.B) {
			r := newRig(b, nil)
			var cl *client
			for i := count - 1; i >= 0; i-- {
				cl = r.c.connect("")
				r.do(cl, subscribeOp(Subscription{From: Address{Topic, fmt.Sprintf("prices.*.s%d.#", i)}}))
			}
			send := []Op{sendOp(Address{Topic, "prices.eu.s0.bid"}, "1.25")}
			for b.Loop() {
				if r.c.do(cl, send); len(r.c.take(cl)) != 1 {
					b.Fatal("the message did not come")
				}
			}
		})
	}
}
