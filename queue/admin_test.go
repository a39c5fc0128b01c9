package queue

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/stompd/stompd/internal/headers"
)

// operator is an engine with ten messages in orders, whose bodies and header n count from 0.
type operator struct {
	*testing.T
	*Engine
	client *Client
}

func newOperator(t *testing.T) operator {
	o := operator{T: t, Engine: startEngine(t, nil)}
	o.client = o.Connect("")
	t.Cleanup(o.client.Release)
	for n := range 10 {
		text := strconv.Itoa(n)
		o.client.Do([]Op{{Kind: OpSend, WantReceipt: n == 9, Message: Message{
			To: orders, Body: []byte(text), DuplicateID: []byte(text), Headers: headers.Block{}.Append("n", text),
		}}})
	}
	awaitEvents(o.client)
	return o
}

func (o operator) browse(address Address, page Page) []MessageReport {
	o.Helper()
	page.BodyBytes = 100
	reports, err := o.Browse(o.Context(), address, page)
	if err != nil {
		o.Fatal(err)
	}
	return reports
}

func (o operator) wantBodies(reports []MessageReport, want string) {
	o.Helper()
	got := ""
	for _, r := range reports {
		got += string(r.Body)
	}
	if got != want {
		o.Fatalf("bodies are %q, want %q", got, want)
	}
}

func (o operator) wantResult(want Result) func(Result, error) {
	return func(got Result, err error) {
		o.Helper()
		if err != nil || got != want {
			o.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestBrowsingPagesAndSelects(t *testing.T) {
	o := newOperator(t)
	first := o.browse(orders, Page{Limit: 4})
	o.wantBodies(first, "0123")
	o.wantBodies(o.browse(orders, Page{Limit: 100, After: first[3].Key}), "456789")
	o.wantBodies(o.browse(orders, Page{Limit: 2, Selector: "n > 6"}), "78")
	if _, err := o.Browse(o.Context(), orders, Page{Limit: 1, After: "x"}); !errors.Is(err, ErrInvalid) {
		t.Fatalf("a bad key gave %v", err)
	}
	if _, err := o.Inspect(Address{Queue, "absent"}); !errors.Is(err, ErrNotFound) {
		t.Fatalf("a missing queue gave %v", err)
	}
}

func TestPurgeAndMoveTakeOnlyWhatIsChosen(t *testing.T) {
	o, other := newOperator(t), Address{Queue, "other"}
	all := o.browse(orders, Page{Limit: 100})
	o.wantResult(Result{Messages: 10})(o.Purge(t.Context(), orders, Selection{DryRun: true}))
	o.wantResult(Result{Messages: 1})(o.Purge(t.Context(), orders, Selection{Keys: []string{all[1].Key, all[1].Key}}))
	o.wantResult(Result{Messages: 3})(o.Move(t.Context(), orders, other, Selection{Selector: "n >= 5", Limit: 3}))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if result, err := o.Purge(cancelled, orders, Selection{}); result.Messages != 0 || !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled purge gave %+v, %v", result, err)
	}
	o.wantBodies(o.browse(orders, Page{Limit: 100}), "023489")
	moved := o.browse(other, Page{Limit: 100})
	if o.wantBodies(moved, "567"); moved[0].ID != all[5].ID {
		t.Fatalf("the move changed id %s to %s", all[5].ID, moved[0].ID)
	}
}

func TestDeadLetterIsSeenAndRetried(t *testing.T) {
	o, dlq := newOperator(t), Address{Queue, "DLQ"}
	sub := &Subscription{ID: "s", From: orders, Mode: AckIndividual, WindowMessages: 1}
	o.client.Do([]Op{{Kind: OpSubscribe, Subscription: sub}})
	token := awaitEvents(o.client)[0].Delivery.Token.Append(nil)

	held, err := o.InFlight(orders, Page{Limit: 10, BodyBytes: 1})
	if o.wantBodies(held, "0"); err != nil || held[0].Holder.Client != o.client.Number() || held[0].Holder.Subscription != "s" {
		t.Fatalf("in flight: %+v, %v", held[0].Holder, err)
	}
	if s, err := o.Inspect(orders); err != nil || s.Ready != 9 || s.InFlight != 1 || s.OldestReady == 0 || s.OldestInFlight == 0 {
		t.Fatalf("summary: %+v, %v", s, err)
	}
	if err := o.SetPaused(orders, true); err != nil {
		t.Fatal(err)
	}
	o.client.Do([]Op{{Kind: OpNack, Ref: token, DeadLetter: true}})
	o.wantBodies(o.browse(dlq, Page{Limit: 100}), "0")
	o.wantResult(Result{Skipped: 9})(o.Retry(t.Context(), orders, Selection{}))
	o.wantResult(Result{Messages: 1})(o.Retry(t.Context(), dlq, Selection{}))
	back := o.browse(orders, Page{Limit: 100})
	if o.wantBodies(back, "1234567890"); !slices.Equal(back[9].Headers, headers.Block("n:0\n")) {
		t.Fatalf("the retried message has headers %q", back[9].Headers)
	}
}

func TestDuplicateCacheOutlivesItsQueueUntilCleared(t *testing.T) {
	o := newOperator(t)
	if err := o.Delete(orders); err != nil {
		t.Fatal(err)
	}
	if r, err := o.LookUpID(orders, []byte("3")); err != nil || !r.Known || r.IDs != 10 {
		t.Fatalf("before: %+v, %v", r, err)
	}
	if n, err := o.ClearIDs(orders); err != nil || n != 10 {
		t.Fatalf("cleared %d, %v", n, err)
	}
	for range 2 { // the second look loads the ring from disk
		if r, err := o.LookUpID(orders, []byte("3")); err != nil || r != (IDReport{}) {
			t.Fatalf("after: %+v, %v", r, err)
		}
	}
}
