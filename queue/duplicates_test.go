package queue

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func withID(to Address, id string) Op {
	op := sendOp(to, id)
	op.Message.DuplicateID = []byte(id)
	return op
}

func resend(id string, since uint64) Op {
	op := withID(orders, id)
	op.Message.Resent, op.Message.Since = true, since
	return op
}

func (r *rig) sendIDs(to Address, ids string) {
	r.t.Helper()
	for id := range strings.FieldsSeq(ids) {
		r.expect("ok", withID(to, id))
	}
}

func TestShrunkenRingKeepsTheNewest(t *testing.T) {
	var settings *Settings
	r := newRig(t, func(_ *Config, s *Settings) { settings = s })
	r.expect("ok", withID(orders, "a"), withID(orders, "b"), withID(orders, "c"), withID(orders, "d"))
	settings.IDCacheSize = 2
	r.crash()
	r.expect("duplicate", withID(orders, "c"))
	r.sendIDs(orders, "b")
	settings.IDCacheSize = 10
	r.crash()
	r.expect("duplicate", withID(orders, "d"))
	r.expect("duplicate", withID(orders, "b"))
	r.sendIDs(orders, "a c")
}

func TestRingsUnloadUnderTheirBudgetAndForgetNothing(t *testing.T) {
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.IDCacheBytes = 2000 })
	for _, want := range []string{"ok", "duplicate"} {
		for i := range 50 {
			r.expect(want, withID(Address{Queue, fmt.Sprint(i)}, "x"))
			if r.wait(1); r.c.ids.Bytes() > r.cfg.IDCacheBytes {
				t.Fatalf("%d rings take %d bytes", r.c.ids.Len(), r.c.ids.Bytes())
			}
		}
	}
}

func TestUnpersistedRingsRefuseRatherThanForget(t *testing.T) {
	r := newRig(t, func(cfg *Config, s *Settings) { cfg.IDCacheBytes, s.PersistIDCache = 2000, false })
	sent := 0
	for ; sent < 50 && r.ask(withID(Address{Queue, fmt.Sprint(sent)}, "x")) == "ok"; sent++ {
		r.wait(1)
	}
	r.expect(codeLimit, withID(orders, "x"))
	for i := range max(sent, 1) {
		r.expect("duplicate", withID(Address{Queue, fmt.Sprint(i)}, "x"))
	}
}

func TestRingsThatAreTurnedOffUnloadToo(t *testing.T) {
	r := newRig(t, func(cfg *Config, s *Settings) { cfg.IDCacheBytes, s.IDCacheSize = 2000, 0 })
	since := r.c.index.Released
	r.sendIDs(orders, "a a")
	for i := range 50 {
		r.sendIDs(Address{Topic, fmt.Sprint(i)}, "a")
		r.wait(1)
	}
	if r.c.ids.Bytes() > r.cfg.IDCacheBytes || r.c.ids.Loaded(ringKey(orders)) != nil {
		t.Fatalf("%d rings take %d bytes", r.c.ids.Len(), r.c.ids.Bytes())
	}
	r.expect(codeOutcomeUnknown, resend("a", since))
}

func TestRingGrowsRatherThanForgetAYoungID(t *testing.T) {
	r := newRig(t, func(_ *Config, s *Settings) { s.IDCacheSize, s.IDCacheMinAge = 2, time.Minute })
	r.sendIDs(orders, "a b c d")
	r.crash()
	r.wait(59_000)
	r.sendIDs(orders, "e")
	r.expect("duplicate", withID(orders, "a"))
	r.wait(1000)
	r.sendIDs(orders, "f d")
	r.expect("duplicate", withID(orders, "e"))
}

func TestResendBeyondTheRingHasAnUnknownOutcome(t *testing.T) {
	r := newRig(t, func(_ *Config, s *Settings) { s.IDCacheSize = 2 })
	beforeA := r.c.index.Released
	r.sendIDs(orders, "a")
	afterA := r.c.index.Released
	r.sendIDs(orders, "b c")
	for range 2 {
		r.expect(codeOutcomeUnknown, resend("a", beforeA))
		r.expect(codeOutcomeUnknown, Op{Kind: OpCommit, Sends: []Message{resend("a", beforeA).Message}})
		r.expect("duplicate", resend("b", beforeA))
		r.crash()
	}
	r.expect("ok", resend("never sent", afterA))
	r.expectBodies(r.drain(Subscription{From: orders}), "a", "b", "c", "never sent")
}

func TestResendToAnUnpersistedRingHasAnUnknownOutcomeAfterARestart(t *testing.T) {
	var settings *Settings
	r := newRig(t, func(_ *Config, s *Settings) { settings, s.PersistIDCache = s, false })
	r.sendIDs(orders, "first")
	since := r.c.index.Released
	r.expect("ok", resend("a", since))
	r.expect("duplicate", resend("a", since))
	for _, settings.PersistIDCache = range []bool{false, true, true} {
		r.crash()
		r.expect(codeOutcomeUnknown, resend("a", since))
		r.expect("ok", resend(fmt.Sprint("new in ", r.epoch), r.c.index.Released))
	}
}

func TestRingOutlivesItsIdleQueueUntilItsOwnLimit(t *testing.T) {
	const hour = 3_600_000
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.IDCacheIdleLimit = 5 * time.Hour })
	pass := func(hours int) {
		for range 2 * hours {
			r.wait(hour / 2)
		}
	}
	since := r.c.index.Released
	r.sendIDs(orders, "a")
	r.drain(Subscription{From: orders})
	if pass(4); len(r.c.catalog.byAddress)+r.c.ids.Len() > 0 {
		t.Fatalf("%d queues and %d rings are still in memory", len(r.c.catalog.byAddress), r.c.ids.Len())
	}
	r.expect("duplicate", withID(orders, "a"))
	if pass(7); len(r.live.contents()) != 1 {
		t.Fatalf("more than the broker's own key is left: %q", r.live.contents())
	}
	r.crash()
	r.expect(codeOutcomeUnknown, resend("a", since))
	r.sendIDs(orders, "a")
}

func TestEveryDuplicateIsCountedInTheLog(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, func(cfg *Config, _ *Settings) { cfg.Log = zerolog.New(&log) })
	r.sendIDs(orders, "a")
	for range 100 {
		r.expect("duplicate", withID(orders, "a"))
	}
	r.wait(1000)
	if text := log.String(); strings.Count(text, "duplicate message detected") != 11 || !strings.Contains(text, `"count":90`) {
		t.Fatalf("want ten lines, and one for the other 90:\n%s", text)
	}
}
