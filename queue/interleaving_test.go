package queue

import (
	"runtime"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// These tests have one piece of work happen in the middle of another.

// A consumer with a selector comes across a later message of a group first, and fills the owner's room
// with it. Leaving the earlier one on disk then would take the later one back, again and again.
func TestAGroupGoesOnWhenALaterMessageIsAssignedFirst(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	r.c.dispatcher.maxAside = 1
	r.taskStep = 1000
	sends, bodies := numbered(orders, 5, 0)
	sends[2] = withHeader(inGroup(sends, "g")[2], "color", "blue")
	owner := r.connect("")
	r.read(owner, subscribeOp(Subscription{From: orders, Mode: AckIndividual}), sends[0])
	for _, selector := range []string{"color = 'blue'", "color = 'blue'", "color IS NULL"} {
		r.read(r.connect(""), subscribeOp(Subscription{From: orders, Selector: selector}))
	}
	r.expect("ok", sends[1:]...)
	r.expectBodies(bodiesOf(r.read(owner)), bodies[1:]...)
}

func TestAQueueMadeDuringATransactionDoesNotSplitIt(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	r.subscribeSelectors(1000)
	durable, namesake := Subscription{From: news, Durable: "d"}, Subscription{From: Address{Queue, news.Name}}
	r.drain(durable)
	sends, bodies := numbered(news, 100, 0)
	for i := range sends {
		sends[i].Message.QueueFirst = true
	}
	r.stepsOf(r.connect(""), []Op{commitOp(sends)}, func(step int) {
		if step == 3 {
			r.drain(namesake)
		}
	})
	r.expectBodies(r.drain(durable))
	r.expectBodies(r.drain(namesake), bodies...)
}

func TestConsumersThatCloseWhileTheyWaitForTheOutboxAreForgotten(t *testing.T) {
	r := newRigOn(t, vfs.NewMem(), nil)
	sends, _ := numbered(orders, 2, 2*maxOutboxBytes)
	r.expect("ok", sends...)
	cl := r.connect("")
	r.do(cl, subscribeOp(Subscription{From: orders}))
	r.rest()
	for range 100 {
		subscribe := subscribeOp(Subscription{From: orders})
		r.do(cl, subscribe)
		r.do(cl, Op{Kind: OpUnsubscribe, Subscription: subscribe.Subscription})
	}
	if len(cl.blocked) == 0 || len(cl.blocked) > 10 {
		t.Fatalf("%d consumers wait, and one is open", len(cl.blocked))
	}
}

func TestRoomWakesEveryCallOfAClientThatWaitsForIt(t *testing.T) {
	cfg := DefaultConfig()
	cfg.BlockTimeout = time.Hour
	cfg.Settings = func(Address) Settings { return Settings{MaxLength: 2} }
	e := startEngineWith(t, cfg, nil)
	cl := e.Connect("")
	defer cl.Release()
	cl.Do([]Op{sendOp(orders, "a"), sendOp(orders, "b"), {Kind: OpNothing, WantReceipt: true}})
	awaitEvents(cl)
	newestCall := func() *call {
		e.mu.Lock()
		defer e.mu.Unlock()
		return cl.conn.call
	}
	sent := make(chan bool, 2)
	for range 2 {
		before := newestCall()
		go func() { sent <- cl.Do([]Op{sendOp(orders, "blocked")}) }()
		for newestCall() == before {
			runtime.Gosched()
		}
	}
	if err := e.Delete(orders); err != nil { // which wakes its producers once
		t.Fatal(err)
	}
	for range 2 {
		select {
		case open := <-sent:
			if !open {
				t.Fatal("the send failed")
			}
		case <-time.After(20 * time.Second):
			t.Fatal("a send still waits")
		}
	}
}
