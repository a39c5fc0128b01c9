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
	r, stuck := newLargeRig(t), Address{Queue, "stuck"}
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
	if r.live.HeldBytes() > 5<<20 { // Tidy leaves 4 MiB of the 39 to consumers
		t.Fatalf("%d bytes are still held for %d small messages", r.live.HeldBytes(), len(bodies))
	}
	r.live.must(r.live.store.Close())
	r.live.open()
	r.start(r.c.clock.Now)
	r.expectBodies(r.drain(Subscription{From: stuck}), bodies...)
	if held := r.live.HeldBytes(); held != 0 {
		t.Fatalf("%d bytes are held for nothing", held)
	}
}

func TestSurvivorsKeepTheirBodiesWhenTidiedBeforeTheEngineHearsOfThem(t *testing.T) {
	r := newRig(t, nil)
	cl := r.connect("")
	r.read(cl, subscribeOp(Subscription{From: orders}))
	for _, body := range []string{"first", "second"} {
		r.c.commits.SetNote(record.Note{Key: "waste", Value: strings.Repeat(body, 100)})
		r.do(cl, sendOp(orders, body))
		r.c.commits.Boundary(record.EntryBytes)
	}
	r.live.must(r.Append(r.c.commits.Take()))
	r.live.rescue()
	r.release()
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
	cl, before := r.connect(""), len(r.entries)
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
	cl := r.connect("")
	events := r.read(cl, append(inputs, subscribeOp(Subscription{From: orders, Mode: AckIndividual}))...)
	commit := Op{Kind: OpCommit, Tx: 1}
	for i, e := range events {
		ack := ackOp([]OpKind{OpAck, OpNack, OpNack}[i], e)
		ack.Tx, ack.DeadLetter = 1, true
		r.do(cl, ack)
		commit.Sends = append(commit.Sends, inputs[i].Message, withID(news, fmt.Sprint(i)).Message)
	}
	r.do(cl, commit)
	entries := r.c.commits.Take()
	kinds := map[record.Kind]int{}
	r.live.must(record.Read(entries[len(entries)-1], func(rec *record.Record) error {
		kinds[rec.Kind]++
		return nil
	}))
	if kinds[record.MessageStored] != 5 || kinds[record.MessageSettled] != 3 || kinds[record.IDsRemembered] != 1 {
		t.Fatalf("the last of %d entries has only %v", len(entries), kinds)
	}
}
