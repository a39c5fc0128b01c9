package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/queue/internal/scheduler"
)

// These tests count steps and reads, which do not depend on the machine. BenchmarkNeighbours has the times.

func withHeader(op Op, name, value string) Op {
	op.Message.Headers = op.Message.Headers.Append(name, value)
	return op
}

func inGroup(ops []Op, group string) []Op {
	for i := range ops {
		ops[i].Message.Group = []byte(group)
	}
	return ops
}

// stepsUntil works and commits until done, and returns the number of steps.
func (r *rig) stepsUntil(done func() bool) (steps int) {
	for ; !done(); steps++ {
		if steps == 10_000 {
			r.t.Fatal("it never comes")
		}
		r.workOnce()
		if r.c.commits.Size() > 0 {
			r.commitOnce()
		}
	}
	return steps
}

// expectPromptDelivery sends a message, and demands that it reaches an idle client within a few steps.
func (r *rig) expectPromptDelivery(to *connection, send Op) {
	r.t.Helper()
	r.take(to)
	r.do(r.connect(""), send)
	if steps := r.stepsUntil(func() bool { return len(to.waiting) > 0 }); steps > 3 {
		r.t.Fatalf("the delivery took %d steps", steps)
	}
	r.expectBodies(bodiesOf(r.take(to)), string(send.Message.Body))
}

// consumeAll acks whatever a client gets until nothing more comes, and returns the bodies.
func (r *rig) consumeAll(cl *connection, events []Event) (bodies []string) {
	for len(events) > 0 {
		bodies = append(bodies, bodiesOf(events)...)
		var acks []Op
		for _, e := range events {
			acks = append(acks, ackOp(OpAck, e))
		}
		events = r.read(cl, acks...)
	}
	return bodies
}

func TestAQuietSubscriptionIsNotBehindABusyOnesBacklog(t *testing.T) {
	r, quiet := newRigOn(t, vfs.NewMem(), nil), Address{Queue, "quiet"}
	sends, _ := numbered(orders, 5000, 1000)
	r.expect("ok", append(sends, sendOp(quiet, "one"))...)
	cl := r.connect("")
	r.do(cl, subscribeOp(Subscription{From: orders}))
	r.work()
	got := bodiesOf(r.read(cl, subscribeOp(Subscription{From: quiet})))
	if at := slices.Index(got, "one"); len(got) != 5001 || at > maxOutboxBytes/1000 {
		t.Fatalf("it came as number %d of %d", at, len(got))
	}
}

func TestAStuckGroupHoldsUpOnlyItself(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	r.c.dispatcher.maxAside = 100
	stuck, other := r.connect(""), r.connect("")
	sends, bodies := numbered(orders, 5000, 0)
	first := r.read(stuck, subscribeOp(Subscription{From: orders, Mode: AckIndividual, WindowMessages: 1}), inGroup(sends, "stuck")[0])
	r.read(other, append(sends[1:], subscribeOp(Subscription{From: orders}))...)
	if aside := r.c.catalog.byAddress[orders].index.Aside; aside > 100 {
		t.Fatalf("%d messages are set aside in memory", aside)
	}
	urgent := sendOp(orders, "urgent")
	urgent.Message.Priority = 9
	for _, send := range append(inGroup([]Op{sendOp(orders, "grouped")}, "free"), sendOp(orders, "plain"), urgent) {
		r.expectPromptDelivery(other, send)
	}
	r.expectBodies(r.consumeAll(stuck, first), bodies...)
	r.expectBodies(bodiesOf(r.read(other)))
}

func TestAStuckGroupGoesOnInOrderWithTheNextConsumer(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	r.c.dispatcher.maxAside = 100
	stuck, heir := r.connect(""), r.connect("")
	sends, bodies := numbered(orders, 2000, 0)
	r.read(stuck, subscribeOp(Subscription{From: orders, Mode: AckIndividual, WindowMessages: 1}), inGroup(sends, "stuck")[0])
	r.read(heir, append(sends[1:], subscribeOp(Subscription{From: orders}))...)
	r.read(stuck, Op{Kind: OpDisconnect})
	r.expectBodies(bodiesOf(r.read(heir)), bodies...)
}

func TestBackOffsHoldUpNothingElse(t *testing.T) {
	for _, grouped := range []bool{false, true} {
		r := newRigOn(t, vfs.NewMem(), func(_ *Config, s *Settings) { s.RedeliveryDelay = time.Hour })
		r.c.dispatcher.maxAside = 100
		sends, bodies := numbered(orders, 2000, 0)
		for i := 0; grouped && i < len(sends); i++ {
			inGroup(sends[i:i+1], bodies[i])
		}
		cl := r.connect("")
		events := r.read(cl, append(sends, subscribeOp(Subscription{From: orders, Mode: AckCumulative}))...)
		r.expectBodies(bodiesOf(r.read(cl, ackOp(OpNack, events[len(events)-1]))))
		r.expectPromptDelivery(cl, sendOp(orders, "new"))
		r.wait(time.Hour.Milliseconds() - 1)
		r.expectBodies(bodiesOf(r.read(cl)))
		r.wait(1)
		got := bodiesOf(r.read(cl))
		slices.Sort(got)
		r.expectBodies(got, slices.Sorted(slices.Values(bodies))...)
	}
}

func TestIdleConsumersCostNothing(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	var subscribes []Op
	for i := range 17_000 {
		subscribes = append(subscribes, subscribeOp(Subscription{From: orders, Selector: fmt.Sprintf("key = '%d'", i%2)}))
	}
	last := r.connect("")
	r.read(r.connect(""), subscribes...)
	r.read(last, subscribeOp(Subscription{From: orders, Selector: "key = 'last'"}))
	r.taskStep = 50 * scheduler.Delivery
	for range 3 {
		r.expectPromptDelivery(last, withHeader(sendOp(orders, "for the last"), "key", "last"))
	}
}

func TestConsumersTakeTurnsWhateverTheirSelectors(t *testing.T) {
	r := newRig(t, nil)
	var consumers []*connection
	for _, selector := range []string{"", "", "1 = 1"} {
		consumers = append(consumers, r.connect(""))
		r.read(consumers[len(consumers)-1], subscribeOp(Subscription{From: orders, Selector: selector}))
	}
	sends, _ := numbered(orders, 12, 0)
	for _, send := range sends[:6] {
		r.expect("ok", send)
	}
	r.expect("ok", sends[6:]...)
	for i, cl := range consumers {
		r.expectBodies(bodiesOf(r.read(cl)), fmt.Sprint(i), fmt.Sprint(i+3), fmt.Sprint(i+6), fmt.Sprint(i+9))
	}
}

func TestNewSelectorsTakeOnlyTheirOwnTime(t *testing.T) {
	r := newLargeRig(t)
	sends, _ := numbered(orders, 50_000, 0)
	r.expect("ok", append(sends, withHeader(sendOp(orders, "reply"), "key", "7"))...)
	worker, asker := r.connect(""), r.connect("")
	r.read(worker, subscribeOp(Subscription{From: orders, Selector: "key = 'work'"}))
	for i := range 10 {
		r.do(asker, subscribeOp(Subscription{From: orders, Selector: fmt.Sprintf("key = '%d'", i)}))
	}
	r.expectPromptDelivery(worker, withHeader(sendOp(orders, "work"), "key", "work"))
	if len(asker.waiting) > 0 {
		t.Fatal("the scans were over, so this shows nothing")
	}
	r.expectBodies(bodiesOf(r.read(asker)), "reply")
}

func TestAHangUpReturnsInStepsAndInOrder(t *testing.T) {
	r, other := newLargeRig(t), Address{Queue, "other"}
	sends, bodies := numbered(orders, 30_000, 0)
	holder, heir, bystander := r.connect(""), r.connect(""), r.connect("")
	r.read(bystander, subscribeOp(Subscription{From: other}))
	r.read(holder, append(sends[:29_000:29_000], subscribeOp(Subscription{From: orders, Mode: AckIndividual, WindowMessages: 29_000}))...)
	r.expect("ok", sends[29_000:]...)
	for i := range 100 {
		r.read(bystander, subscribeOp(Subscription{From: orders, Selector: fmt.Sprintf("key = '%d'", i)}))
	}
	r.do(holder, Op{Kind: OpDisconnect, WantReceipt: true})
	r.do(heir, subscribeOp(Subscription{From: orders}))
	r.expectPromptDelivery(bystander, sendOp(other, "meanwhile"))
	if r.c.catalog.byAddress[orders].index.Out.Messages == 0 || len(holder.waiting) > 0 {
		t.Fatal("all was returned at once, or the receipt did not wait for it")
	}
	r.expectBodies(bodiesOf(r.read(heir)), bodies...)
	r.expectTold(holder, "ok")
}

func TestAStopWaitsForWhatIsBeingReturned(t *testing.T) {
	r := newRig(t, nil)
	sends, _ := numbered(orders, 10_000, 0)
	r.read(r.connect(""), append(sends, subscribeOp(Subscription{From: orders, Mode: AckIndividual}))...)
	r.c.stop()
	r.wait(stopGraceMs)
	r.crash()
	events := r.read(r.connect(""), subscribeOp(Subscription{From: orders}))
	if last := events[len(events)-1].Delivery; len(events) != len(sends) || last.Count != 2 || last.AfterFailover {
		t.Fatalf("the last of %d messages has count %d, and after-failover %t", len(events), last.Count, last.AfterFailover)
	}
}

func TestOnlyItsOwnSendersWaitForALargeRing(t *testing.T) {
	r := newRig(t, nil)
	var sends []Op
	for i := range 1000 {
		sends = append(sends, withID(news, fmt.Sprint(i)))
	}
	r.expect("ok", sends...)
	r.crash()
	sender := r.connect("")
	if len(r.perform(sender, sends[0])) == 0 {
		t.Fatal("the ring was read under the lock")
	}
	if len(r.perform(r.connect(""), withID(orders, "other"))) > 0 {
		t.Fatal("a send to another destination waits too")
	}
	r.step()
	r.expectRetry(sender)
	r.expect("duplicate", sends[0])
}

// stepsOf runs ops that wait for nothing, calls between after each step but the last, and counts the steps.
func (r *rig) stepsOf(cl *connection, ops []Op, between func(step int)) (steps int) {
	prepare(ops)
	for {
		var waits bool
		ops, waits = r.performOnce(cl, ops)
		r.step()
		steps++
		if len(ops) == 0 {
			return steps
		}
		if waits {
			r.rest()
		}
		between(steps)
	}
}

func (r *rig) subscribeSelectors(count int) {
	cl := r.connect("")
	for i := range count {
		r.do(cl, subscribeOp(Subscription{From: news, Selector: fmt.Sprintf("key = '%d'", i)}))
	}
}

func TestSendsAmongManySelectorsGoInSteps(t *testing.T) {
	r := newRig(t, nil)
	r.subscribeSelectors(1000)
	sends, _ := numbered(news, 100, 0)
	for _, ops := range [][]Op{sends, {commitOp(sends)}} {
		if steps := r.stepsOf(r.connect(""), ops, func(int) {}); steps < 5 {
			t.Errorf("100,000 selectors were applied in %d steps", steps)
		}
	}
}

func TestNoSubscriptionGetsAPartOfATransactionThatTakesManySteps(t *testing.T) {
	r := newRig(t, nil)
	r.subscribeSelectors(1000)
	steady, late := Subscription{From: news, Durable: "steady"}, Subscription{From: news, Durable: "late"}
	changing := Subscription{From: news, Durable: "changing", Selector: "1 = 1"}
	changed := Subscription{From: news, Durable: "changing", Selector: "2 = 2"}
	for _, sub := range []Subscription{steady, changing, {From: news, Durable: "ending"}} {
		r.drain(sub)
	}
	sends, bodies := numbered(news, 100, 0)
	r.stepsOf(r.connect(""), []Op{commitOp(sends)}, func(step int) {
		if step == 3 {
			r.drain(late)
			r.expect("ok", Op{Kind: OpDeleteDurable, Name: "ending"}, sendOp(news, "between"))
		}
	})
	r.expectBodies(r.drain(steady), append([]string{"between"}, bodies...)...)
	r.expectBodies(r.drain(late), "between")

	r.drain(changing)
	r.stepsOf(r.connect(""), []Op{commitOp(sends)}, func(step int) {
		if step == 3 {
			r.drain(changed)
		}
	})
	r.expectBodies(r.drain(changed), bodies...)
}

func TestManyAcksGoInSteps(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	sends, _ := numbered(orders, 20_000, 0)
	cl := r.connect("")
	events := r.read(cl, append(sends, subscribeOp(Subscription{From: orders, Mode: AckCumulative}))...)
	byID := Op{Kind: OpAck, ByMessageID: true, Ref: events[len(events)-1].Delivery.ID.Append(nil)}
	if steps := r.stepsOf(cl, []Op{byID}, func(int) {}); steps < 4 || !r.c.catalog.byAddress[orders].empty() {
		t.Fatalf("%d steps left %v", steps, r.c.catalog.byAddress[orders].index.Stored)
	}
}

func TestACommitIsBoundedByItsWorkAndHasRoomForABystander(t *testing.T) {
	r := newRig(t, func(_ *Config, s *Settings) { s.LastValue = true })
	sends, _ := numbered(orders, 10_000, 0)
	for i := range sends {
		sends[i].Message.LastValueKey = sends[i].Message.Body
	}
	if taken := len(sends) - len(r.do(r.connect(""), sends...)); taken > 2000 {
		t.Errorf("%d last-value keys are in one commit", taken)
	}
	if len(r.do(r.connect(""), sendOp(Address{Queue, "other"}, "x"))) > 0 {
		t.Error("the bystander waits for the next commit")
	}
}

func TestABacklogWrittenInTurnIsNotReadWholeForEachQueue(t *testing.T) {
	r := newLargeRig(t)
	const queues, each = 1000, 10
	var sends []Op
	for i := range queues * each {
		sends = append(sends, sendOp(Address{Queue, fmt.Sprint(i % queues)}, strings.Repeat("x", 1000)))
	}
	r.expect("ok", sends...)
	got := r.drain(Subscription{From: Address{Queue, "500"}})
	if read := r.live.disk.entryBytes; len(got) != each || read == 0 || read > 50*each*1000 {
		t.Fatalf("%d bytes were read for %d messages", read, len(got))
	}
}

func TestASweepReadsOnlyWhereMessagesExpire(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	sends, _ := numbered(orders, 10_001, 0)
	for i := range sends {
		sends[i].Message.Expires = r.c.clock.Now + 24*time.Hour.Milliseconds()
	}
	sends[0].Message.Expires = r.c.clock.Now + 500
	r.expect("ok", sends[1:]...)
	r.expect("ok", sends[0])
	r.wait(500)
	q := r.c.catalog.byAddress[orders]
	if q.counters.Expired != 1 || q.expiry.looks != 1 {
		t.Fatalf("%d messages were looked at, and %d expired", q.expiry.looks, q.counters.Expired)
	}
	r.wait(24 * time.Hour.Milliseconds())
	if !q.empty() {
		t.Fatalf("%v is left", q.index.Stored)
	}
}

func TestASharedBodyDoesNotPinTheFlowAroundIt(t *testing.T) {
	r := newLargeRig(t)
	r.read(r.subscribeMany(200, true, Subscription{}), Op{Kind: OpDisconnect})
	sends, _ := numbered(orders, 10_000, 1000)
	for i := 0; i < len(sends); i += 200 {
		sends[i].Message.To = news
	}
	r.expect("ok", sends...)
	r.drain(Subscription{From: orders})
	if held := r.live.HeldBytes(); held > 50*(10<<10) {
		t.Fatalf("50 messages of 1 KB hold %d bytes", held)
	}
}

func TestAReceiptComesBeforeWhatItsOpCausesHoweverManyStepsThatTakes(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	sends, _ := numbered(orders, 10_001, 0)
	cl := r.connect("")
	events := r.read(cl, append(sends, subscribeOp(Subscription{From: orders, Mode: AckCumulative, WindowMessages: 10_000}))...)
	ack := ackOp(OpAck, events[len(events)-1])
	ack.WantReceipt = true
	steps := r.stepsOf(cl, []Op{ack}, func(int) {})
	if events = r.read(cl); steps < 2 || len(events) != 2 || events[0].Kind != EventReceipt {
		t.Fatalf("after %d steps: %+v", steps, events)
	}
}

func TestAMessageThatWasJustSentNeedsNoRead(t *testing.T) {
	r := newRig(t, nil)
	r.expect("ok", sendOp(orders, "reply"))
	r.expectBodies(r.drain(Subscription{From: orders}), "reply")
	if reads := r.live.disk.entryReads; reads > 0 {
		t.Fatalf("%d entries were read", reads)
	}
}
