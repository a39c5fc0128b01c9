package queue

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/headers"
	"github.com/stompd/stompd/queue/internal/backlog"
)

var elsewhere = Address{Queue, "elsewhere"}

// configuredOperator has no messages, and gives the queue elsewhere settings of its own.
func configuredOperator(t *testing.T, change func(*Settings)) operator {
	cfg := DefaultConfig()
	cfg.Settings = func(address Address) Settings {
		settings := DefaultSettings()
		if address == elsewhere {
			change(&settings)
		}
		return settings
	}
	e := startEngineWith(t, cfg, nil)
	o := operator{T: t, Engine: e, client: e.Connect("")}
	t.Cleanup(o.client.Release)
	return o
}

// store sends a copy of m for each letter, with the letter as its body.
func (o operator) store(m Message, letters string) {
	for _, letter := range letters {
		m.Body = []byte{byte(letter)}
		o.client.Do([]Op{{Kind: OpSend, WantReceipt: true, Message: m}})
		awaitEvents(o.client)
	}
}

// hold has a client of its own take one message of orders, and returns what gives it back.
func (o operator) hold(selector string) (giveBack func()) {
	cl := o.Connect("")
	o.Cleanup(cl.Release)
	sub := &Subscription{From: orders, Selector: selector, Mode: AckIndividual, WindowMessages: 1}
	cl.Do([]Op{{Kind: OpSubscribe, Subscription: sub}})
	awaitEvents(cl)
	return func() {
		cl.Do([]Op{{Kind: OpUnsubscribe, Subscription: sub, WantReceipt: true}})
		awaitEvents(cl)
	}
}

func (o operator) wantIn(address Address, want string) {
	o.Helper()
	o.wantBodies(o.browse(address, Page{Limit: 100}), want)
}

func (o operator) wantRefusal(text string) func(Result, error) {
	return func(got Result, err error) {
		o.Helper()
		if got != (Result{}) || err == nil || !strings.Contains(err.Error(), text) {
			o.Fatalf("got %+v, %v; want a refusal with %q", got, err, text)
		}
	}
}

func TestAJobTakesOnlyWhatItsDryRunSaw(t *testing.T) {
	o, seen := newOperator(t), ""
	o.store(Message{To: elsewhere}, "m")
	giveBack := o.hold("n = 3")
	o.wantResult(Result{Messages: 9})(o.Purge(t.Context(), orders, Selection{DryRun: true, Seen: &seen}))
	giveBack()
	o.store(Message{To: orders}, "n")
	o.store(Message{To: orders, Priority: 9}, "p")
	o.wantResult(Result{Messages: 1})(o.Move(t.Context(), elsewhere, orders, Selection{}))
	o.wantResult(Result{Messages: 9})(o.Purge(t.Context(), orders, Selection{Seen: &seen}))
	o.wantIn(orders, "p3nm")
}

func TestAJobLeavesAMessageWhoseDelayEndedAfterItsDryRun(t *testing.T) {
	o, seen := newOperator(t), ""
	o.wantResult(Result{Messages: 10})(o.Purge(t.Context(), orders, Selection{DryRun: true, Seen: &seen}))
	o.store(Message{To: orders, DeliverAt: time.Now().UnixMilli() + 20, Priority: 9}, "d")
	o.hold("n IS NULL")() // waits until it is due
	o.wantResult(Result{Messages: 10})(o.Purge(t.Context(), orders, Selection{Seen: &seen}))
	o.wantIn(orders, "d")
}

func TestAJobStopsWhereTheLimitOfItsDryRunDid(t *testing.T) {
	o, seen := newOperator(t), ""
	o.wantResult(Result{Messages: 3})(o.Move(t.Context(), orders, elsewhere, Selection{DryRun: true, Limit: 3, Seen: &seen}))
	o.wantResult(Result{Messages: 2})(o.Purge(t.Context(), orders, Selection{Limit: 2}))
	o.wantResult(Result{Messages: 1})(o.Move(t.Context(), orders, elsewhere, Selection{Limit: 3, Seen: &seen}))
	o.wantIn(elsewhere, "2")
}

func TestADryRunHoldsForOneRequestQueueAndEpoch(t *testing.T) {
	o, seen := newOperator(t), ""
	o.wantResult(Result{Messages: 2})(o.Purge(t.Context(), orders, Selection{DryRun: true, Selector: "n IN ('1', '8')", Seen: &seen}))
	confirm := Selection{Selector: "n IN ('1', '8')", Seen: &seen}
	o.wantRefusal("another request")(o.Purge(t.Context(), orders, Selection{Seen: &seen}))
	o.wantRefusal("another request")(o.Move(t.Context(), orders, elsewhere, confirm))
	o.wantRefusal("not what a dry run gave")(o.Purge(t.Context(), orders, Selection{Seen: new(seen[:len(seen)-2])}))
	o.wantRefusal("took over")(newOperator(t).Purge(t.Context(), orders, confirm))
	if err := o.Delete(orders); err != nil {
		t.Fatal(err)
	}
	o.store(Message{To: orders}, "x")
	o.wantRefusal("made anew")(o.Purge(t.Context(), orders, confirm))
}

func TestASightingIsBounded(t *testing.T) {
	var g sighting
	for number := range uint64(10 * maxSpans) {
		g.add(backlog.Place{Number: number})
		g.passOver()
	}
	_, err := parseSighting(g.String())
	if len(g.spans) != maxSpans+1 || err == nil || !strings.Contains(err.Error(), "too many") {
		t.Fatalf("%d spans, and %v", len(g.spans), err)
	}
}

func TestDeleteRefusesADestinationThatHasChanged(t *testing.T) {
	o, seen := newOperator(t), ""
	look := func() {
		if _, err := o.DeleteSeen(orders, &seen, true); err != nil {
			t.Fatal(err)
		}
	}
	look()
	o.wantResult(Result{Messages: 1})(o.Purge(t.Context(), orders, Selection{Limit: 1}))
	o.store(Message{To: orders}, "x")
	if found, err := o.DeleteSeen(orders, &seen, false); err == nil || found.Ready != 10 {
		t.Fatalf("with as many messages, but one new: %+v, %v", found, err)
	}
	look()
	if found, err := o.DeleteSeen(orders, &seen, false); err != nil || found.Ready != 10 {
		t.Fatalf("unchanged: %+v, %v", found, err)
	}
	if _, err := o.Inspect(orders); !errors.Is(err, ErrNotFound) {
		t.Fatalf("after the delete: %v", err)
	}
}

func TestMovingIntoAFullQueueTakesForce(t *testing.T) {
	for _, c := range []struct {
		policy FullPolicy
		cost   Result
		after  string
	}{
		{FullDropOldest, Result{Messages: 3, Dropped: 2}, "cxyz"},
		{FullRefuse, Result{Messages: 3, Unfit: 2}, "abcxyz"},
		{FullBlock, Result{Messages: 3, Unfit: 2}, "abcxyz"},
	} {
		o := configuredOperator(t, func(s *Settings) { s.MaxLength, s.WhenFull = 4, c.policy })
		o.store(Message{To: elsewhere}, "abc")
		o.store(Message{To: orders, Headers: headers.Block{}.Append(headerOriginalDestination, elsewhere.String())}, "xyz")
		o.wantResult(c.cost)(o.Move(t.Context(), orders, elsewhere, Selection{DryRun: true}))
		o.wantRefusal("no room")(o.Move(t.Context(), orders, elsewhere, Selection{}))
		o.wantRefusal("no room")(o.Retry(t.Context(), orders, Selection{}))
		o.wantIn(elsewhere, "abc")
		o.wantResult(c.cost)(o.Retry(t.Context(), orders, Selection{Force: true}))
		o.wantIn(elsewhere, c.after)
	}
}

func TestForceDropsNoMoreThanTheDryRunSaid(t *testing.T) {
	o, seen := configuredOperator(t, func(s *Settings) { s.MaxBytes, s.WhenFull = 100, FullDropOldest }), ""
	o.store(Message{To: elsewhere}, "a")
	o.store(Message{To: orders}, "tuvwxyz")
	from, _ := o.Inspect(orders)
	to, _ := o.Inspect(elsewhere)
	o.wantResult(Result{Messages: 7, DroppedBytes: from.Bytes + to.Bytes - 100})(
		o.Move(t.Context(), orders, elsewhere, Selection{DryRun: true, Seen: &seen}))
	o.store(Message{To: elsewhere}, "b")
	o.wantRefusal("drop more")(o.Move(t.Context(), orders, elsewhere, Selection{Force: true, Seen: &seen}))
}

func TestAnIDNamesAMessageAsItsKeyDoes(t *testing.T) {
	o := newOperator(t)
	all := o.browse(orders, Page{Limit: 100})
	o.hold("n = 5")
	if r, err := o.Message(orders, all[5].ID, 1); err != nil || r.Key != all[5].Key || r.Holder == nil {
		t.Fatalf("in flight: %+v, %v", r, err)
	}
	o.wantResult(Result{Messages: 2})(o.Move(t.Context(), orders, elsewhere, Selection{Keys: []string{all[7].ID, all[2].Key, all[5].ID}}))
	if r, err := o.Message(elsewhere, all[7].ID, 1); err != nil || string(r.Body) != "7" {
		t.Fatalf("moved: %+v, %v", r, err)
	}
	if _, err := o.Message(orders, all[7].ID, 1); !errors.Is(err, ErrNotFound) {
		t.Fatalf("gone: %v", err)
	}
	o.wantResult(Result{Messages: 1})(o.Purge(t.Context(), elsewhere, Selection{Keys: []string{all[7].ID}}))
	o.wantIn(elsewhere, "2")
}

func TestARetriedMessageKeepsItsLastValueKey(t *testing.T) {
	o := configuredOperator(t, func(s *Settings) { s.LastValue, s.ExpiryQueue = true, orders.Name })
	keyed := Message{To: elsewhere, LastValueKey: []byte("a:b"), Headers: headers.Block{}.Append("_AMQ_LVQ_NAME", "a:b")}
	expired := keyed
	expired.Expires = 1
	o.store(expired, "x")
	sub := &Subscription{From: orders, Mode: AckIndividual}
	o.client.Do([]Op{{Kind: OpSubscribe, Subscription: sub}})
	awaitEvents(o.client) // it has reached the expiry queue
	o.client.Do([]Op{{Kind: OpUnsubscribe, Subscription: sub, WantReceipt: true}})
	awaitEvents(o.client)
	o.wantResult(Result{Messages: 1})(o.Retry(t.Context(), orders, Selection{}))
	o.store(keyed, "y")
	o.wantIn(elsewhere, "y")
}

func TestRetrySkipsNamesThatNoConsumerCanRead(t *testing.T) {
	o := newOperator(t)
	for _, name := range []string{"a::b", "a ", "a\x00b", "a\xff", "", "/reply-queue/x"} {
		stored := headerOriginalDestination + ":/queue/" + strings.ReplaceAll(name, ":", `\c`) + "\n" // with its NUL
		o.store(Message{To: elsewhere, Headers: headers.Block(stored)}, "x")
	}
	o.wantResult(Result{Skipped: 6})(o.Retry(t.Context(), elsewhere, Selection{}))
	o.wantRefusal("NUL")(o.Move(t.Context(), orders, Address{Queue, "a\x00b"}, Selection{}))
}
