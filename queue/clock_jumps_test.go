package queue

import (
	"math"
	"testing"
	"time"

	"github.com/stompd/stompd/queue/internal/idcache"
)

const yearMs = 365 * 24 * 3600 * 1000

var jumping = Address{Queue, "jumping"}

func (r *rig) jump(ms int64) {
	r.c.clock.Skew += ms
	r.rest()
}

func (r *rig) holdOne() (*connection, Event) {
	r.expect("ok", sendOp(jumping, "m"))
	cl := r.connect("")
	events := r.read(cl, subscribeOp(Subscription{From: jumping, Mode: AckIndividual}))
	r.expectBodies(bodiesOf(events), "m")
	return cl, events[len(events)-1]
}

func TestAJumpNeitherFiresNorStallsATimeout(t *testing.T) {
	for _, ms := range []int64{yearMs, -yearMs} {
		r := newRig(t, func(cfg *Config, _ *Settings) { cfg.AckTimeout = time.Minute })
		cl, _ := r.holdOne()
		r.jump(ms)
		r.wait(59_999)
		if got := answer(r.read(cl)); got != "nothing" {
			t.Errorf("after a jump of %d ms, %s came early", ms, got)
		}
		r.wait(1)
		if got := answer(r.read(cl)); got != codeAckTimeout {
			t.Errorf("after a jump of %d ms, got %s for a timeout", ms, got)
		}
	}
}

func TestABackOffStoredByAClockThatWasAheadEndsInTime(t *testing.T) {
	r := newRig(t, nil)
	cl, e := r.holdOne()
	r.read(cl, ackOp(OpNack, e))
	r.c.clock.Now -= yearMs
	r.crash()
	cl = r.connect("")
	r.expectBodies(bodiesOf(r.read(cl, subscribeOp(Subscription{From: jumping}))))
	r.wait(DefaultSettings().RedeliveryDelay.Milliseconds())
	r.expectBodies(bodiesOf(r.read(cl)), "m")
}

func TestExpiryDelayAndTimestampFollowTheWallClock(t *testing.T) {
	r := newRig(t, nil)
	r.jump(-yearMs)
	sent := r.c.clock.Wall()
	expiring, delayed, distant := sendOp(jumping, "expiring"), sendOp(jumping, "delayed"), sendOp(jumping, "distant")
	expiring.Message.Expires, delayed.Message.DeliverAt, distant.Message.DeliverAt = sent+1000, sent+1000, math.MaxInt64-1
	r.expect("ok", expiring, delayed, distant)
	r.expectBodies(r.drain(Subscription{From: jumping, Browse: true}), "expiring")
	r.jump(1000)
	events := r.read(r.connect(""), subscribeOp(Subscription{From: jumping}))
	r.expectBodies(bodiesOf(events), "delayed")
	if got := events[len(events)-1].Delivery.Timestamp; got != sent {
		t.Errorf("the timestamp is %d, want %d", got, sent)
	}
}

func TestAJumpForwardForgetsNoDuplicateID(t *testing.T) {
	r := newRig(t, func(_ *Config, s *Settings) { s.IDCacheSize, s.IDCacheMinAge = 1, 24*time.Hour })
	first, second := sendOp(jumping, "1"), sendOp(jumping, "2")
	first.Message.DuplicateID, second.Message.DuplicateID = []byte("1"), []byte("2")
	r.expect("ok", first)
	r.jump(yearMs)
	r.expect("ok", second)
	r.expectBodies(r.drain(Subscription{From: jumping}), "1", "2")
	r.wait(2 * r.cfg.IdleQueueLimit.Milliseconds())
	r.wait(idcache.SweepMs)
	r.expect("duplicate", first)
}
