package queue

import (
	"errors"
	"slices"
	"testing"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/pipeline"
)

// distantLog is a cluster's log whose other members answer only when the test says so. It applies
// at once, which is as far ahead of the engine as a ledger can be.
type distantLog struct {
	journal.Log
	started chan distantFlight
}

// distantFlight is durable, or fails, by what is sent on it.
type distantFlight chan error

func (l distantLog) Start(payloads [][]byte) (journal.Flight, error) {
	f := make(distantFlight)
	err := l.Append(payloads)
	l.started <- f
	return f, err
}

func (distantFlight) Written() error   { return nil }
func (f distantFlight) Durable() error { return <-f }
func (distantFlight) Applied() error   { return nil }

// startWithFlights returns an engine that has a commit in flight for each body, and a client that
// has sent them and consumes them.
func startWithFlights(t *testing.T, bodies ...string) (e *Engine, cl *Client, flights []distantFlight) {
	started := make(chan distantFlight)
	e = startEngine(t, func(inner journal.Log) journal.Log { return distantLog{inner, started} })
	cl = e.Connect("")
	t.Cleanup(cl.Release)
	cl.Do([]Op{{Kind: OpSubscribe, WantReceipt: true, Subscription: &Subscription{From: orders, Mode: AckIndividual}}})
	close(<-started)
	awaitEvents(cl)
	for _, body := range bodies {
		cl.Do([]Op{{Kind: OpSend, WantReceipt: true, Receipt: body, Message: Message{To: orders, Body: []byte(body)}}})
		flights = append(flights, <-started)
	}
	go landFlights(e, started) // the commits of the stop
	return e, cl, flights
}

// landFlights makes each flight durable as it starts, until the engine ends.
func landFlights(e *Engine, started <-chan distantFlight) {
	for {
		select {
		case f := <-started:
			close(f)
		case <-e.Done():
			return
		}
	}
}

func TestCommitsOverlapAndEachIsToldOnlyOnceItIsDurable(t *testing.T) {
	bodies := []string{"first", "second", "third"}
	e, cl, flights := startWithFlights(t, bodies...)
	// hear reports whether events have the receipt of the last commit that is durable.
	hear := func(events []Event, durable int) (hasReceipt bool) {
		for _, event := range events {
			about := event.Receipt + string(event.Delivery.Body)
			if !slices.Contains(bodies[:durable], about) {
				t.Fatalf("with %d commits durable, the client is told %+v", durable, event)
			}
			hasReceipt = hasReceipt || event.Receipt == bodies[durable-1]
		}
		return hasReceipt
	}
	for i, f := range flights {
		hear(cl.Take(nil), i)
		before := e.Position()
		close(f)
		for heard := false; !heard; {
			heard = hear(awaitEvents(cl), i+1)
		}
		if e.Position() <= before {
			t.Fatalf("commit %d left the position at %d", i, before)
		}
	}
}

func TestACommitInFlightGetsNoReceiptIfTheEpochEnds(t *testing.T) {
	e, cl, flights := startWithFlights(t, "first", "second")
	flights[0] <- journal.ErrEpochOver
	<-e.Done()
	if !errors.Is(e.Err(), journal.ErrEpochOver) {
		t.Errorf("the engine ended with %v", e.Err())
	}
	if told := awaitEvents(cl); len(told) != 1 || told[0].Kind != EventClosed {
		t.Errorf("the client was told %+v", told)
	}
}

// The committer's channels hold MaxTaken commits, and it would block if more were taken.
func TestCommitsInFlightStopAtTheirBoundAndThenGoOn(t *testing.T) {
	skipIfShort(t)
	started := make(chan distantFlight, 2*pipeline.MaxTaken)
	e := startEngine(t, func(inner journal.Log) journal.Log { return distantLog{inner, started} })
	cl := e.Connect("")
	t.Cleanup(cl.Release)
	isHeldBack := func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.core.commits.Size() > 0 && !e.core.commits.Due()
	}
	var flights []distantFlight
	for len(flights) <= pipeline.MaxTaken {
		cl.Do([]Op{sendOp(orders, "small")})
		if isHeldBack() {
			break
		}
		flights = append(flights, <-started)
	}
	if len(flights) > pipeline.MaxTaken {
		t.Errorf("%d commits are in flight", len(flights))
	}
	last := sendOp(orders, "last")
	last.WantReceipt = true
	cl.Do([]Op{last})
	for _, f := range flights {
		close(f)
	}
	go landFlights(e, started)
	if got := answer(awaitEvents(cl)); got != "ok" {
		t.Errorf("the send that was held back got %s", got)
	}
}
