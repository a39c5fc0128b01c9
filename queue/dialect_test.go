package queue

import "testing"

// These test the options that dialects need of the engine.

var rates = Address{Topic, "rates"}

func TestSingleNackLeavesEarlierDeliveriesOutstanding(t *testing.T) {
	r := newRig(t, nil)
	jobs := Address{Queue, "jobs"}
	r.expect("ok", sendOp(jobs, "1"), sendOp(jobs, "2"), sendOp(jobs, "3"), sendOp(jobs, "4"))
	cl := r.connect("")
	got := r.read(cl, subscribeOp(Subscription{From: jobs, Mode: AckCumulative}))
	nack := ackOp(OpNack, got[1])
	nack.DeadLetter, nack.Single = true, true
	r.read(cl, nack, ackOp(OpAck, got[2]), Op{Kind: OpDisconnect})
	r.expectBodies(r.drain(Subscription{From: Address{Queue, "DLQ"}}), "2")
	r.expectBodies(r.drain(Subscription{From: jobs}), "4")
}

func TestUnsharedSubscriptionHasOneConsumerAndStartsEmptyWhenChanged(t *testing.T) {
	r := newRig(t, nil)
	sub := Subscription{From: rates, Durable: "d", Unshared: true}
	first := r.connect("")
	r.read(first, subscribeOp(sub))
	r.expect(codeConflict, subscribeOp(sub))
	r.read(first, Op{Kind: OpDisconnect})

	r.expect("ok", sendOp(rates, "kept"))
	r.expectBodies(r.drain(sub), "kept")

	r.expect("ok", sendOp(rates, "old"))
	sub.From = Address{Topic, "other"}
	r.expect("ok", subscribeOp(sub))
	r.expect("ok", sendOp(rates, "old topic"), sendOp(sub.From, "new"))
	r.crash()
	r.expectBodies(r.drain(sub), "new")
}

func TestSubscriptionAsQueueKeepsWhatASelectorLeaves(t *testing.T) {
	r := newRig(t, nil)
	all := Subscription{From: rates, Durable: "d", AsQueue: true}
	urgent := all
	urgent.Selector = "JMSPriority = 9"
	r.expect("ok", subscribeOp(urgent))
	r.crash()
	high := sendOp(rates, "high")
	high.Message.Priority = 9
	r.expect("ok", sendOp(rates, "low"), high)
	r.expectBodies(r.drain(urgent), "high")
	r.expectBodies(r.drain(all), "low")
}

func TestBrowsingDoesNotMakeADurableSubscription(t *testing.T) {
	r := newRig(t, nil)
	r.expect(codeNoDestination, subscribeOp(Subscription{From: rates, Durable: "d", Browse: true}))
	r.expect(codeNoDestination, sendOp(Address{Durable, "d"}, "x"))
}

func TestQueueFirstTakesAQueueOnlyIfItExists(t *testing.T) {
	r := newRig(t, nil)
	send := func(body string, priority uint8) {
		op := sendOp(rates, body)
		op.Message.QueueFirst, op.Message.Priority = true, priority
		r.expect("ok", op)
	}
	subscriber := r.connect("")
	r.read(subscriber, subscribeOp(Subscription{From: rates, QueueFirst: true}))
	send("published", 4)
	r.expect("ok", sendOp(Address{Queue, rates.Name}, "makes the queue"))
	send("queued", 9)
	r.expectBodies(bodiesOf(r.read(subscriber)), "published")
	r.expectBodies(r.drain(Subscription{From: rates, QueueFirst: true, Selector: "JMSPriority = 9"}), "queued")
	r.expectBodies(r.drain(Subscription{From: rates, QueueFirst: true}), "makes the queue")
}
