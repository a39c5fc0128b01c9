package client_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

func dial(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c, err := client.Dial(ctx, config)
	must(t, err)
	t.Cleanup(func() { _ = c.Close(t.Context()) }) // that context has ended, so at once
	return c
}

// pipeline is four producers that fill one queue, and four consumers that move each message to
// another in transactions. The moved messages have no duplicate ids to hide a double.
type pipeline struct {
	t         *testing.T
	addresses []string
	ctx       context.Context // ends when a worker fails

	producers, movers *errgroup.Group
	stopProducing     atomic.Bool
	stopMoving        context.CancelFunc

	produced, commits, rolledBack, unknown atomic.Int64
}

const (
	input, output = "/queue/in", "/queue/out"
	batchSize     = 5
)

func startPipeline(t *testing.T, addresses []string) *pipeline {
	p := &pipeline{t: t, addresses: addresses}
	p.movers, p.ctx = errgroup.WithContext(t.Context())
	p.producers, _ = errgroup.WithContext(p.ctx)
	var moving context.Context
	moving, p.stopMoving = context.WithCancel(p.ctx)
	for i := range 4 {
		producer, mover := dial(t, client.Config{Addresses: addresses}), dial(t, client.Config{Addresses: addresses})
		p.producers.Go(func() error { return p.produce(producer, i) })
		p.movers.Go(func() error { return p.move(moving, mover) })
	}
	return p
}

// produce sends batches, by turns in a transaction and pipelined.
func (p *pipeline) produce(c *client.Client, producer int) error {
	for batch := 0; !p.stopProducing.Load(); batch++ {
		var tx client.Tx
		for i := range batchSize {
			tx.Sends = append(tx.Sends, client.Message{Destination: input, Body: fmt.Appendf(nil, "%d/%d/%d", producer, batch, i)})
		}
		var err error
		if batch%2 == 0 {
			err = c.Commit(p.ctx, tx)
		} else {
			err = sendAll(p.ctx, c, tx.Sends)
		}
		if err != nil {
			return err
		}
		p.produced.Add(batchSize)
	}
	return nil
}

func sendAll(ctx context.Context, c *client.Client, messages []client.Message) (err error) {
	confirms := make([]*client.Confirm, len(messages))
	for i := 0; i < len(messages) && err == nil; i++ {
		confirms[i], err = c.SendAsync(ctx, messages[i])
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		err = confirms[i].Wait(ctx)
	}
	return err
}

func (p *pipeline) move(ctx context.Context, c *client.Client) error {
	in, err := c.Subscribe(ctx, input, client.SubscribeOptions{Prefetch: 4 * batchSize})
	for err == nil {
		var tx client.Tx
		for _, d := range receiveSome(ctx, in) {
			tx.Acks = append(tx.Acks, d)
			tx.Sends = append(tx.Sends, client.Message{Destination: output, Body: d.Body})
		}
		switch err = c.Commit(p.ctx, tx); {
		case ctx.Err() != nil:
			return c.Close(p.ctx)
		case err == nil:
			p.commits.Add(int64(min(len(tx.Acks), 1)))
		case errors.Is(err, client.ErrStaleAck) && errors.Is(err, client.ErrRolledBack):
			p.rolledBack.Add(1)
			err = nil
		case errors.Is(err, client.ErrStaleAck) && errors.Is(err, client.ErrOutcomeUnknown):
			p.unknown.Add(1)
			err = nil
		}
	}
	return err
}

// receiveSome waits for one delivery, and takes those that follow at once.
func receiveSome(ctx context.Context, s *client.Subscription) (some []*client.Delivery) {
	for d, err := s.Receive(ctx); err == nil; d, err = s.Receive(ctx) {
		if some = append(some, d); len(some) == 2*batchSize {
			break
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
	}
	return some
}

// flows waits until more messages have been both produced and moved.
func (p *pipeline) flows() {
	p.t.Helper()
	produced, commits := p.produced.Load(), p.commits.Load()
	process.Eventually(p.t, "messages flow", func() bool {
		if p.ctx.Err() != nil {
			p.t.Fatal(context.Cause(p.ctx))
		}
		return p.produced.Load() > produced+20*batchSize && p.commits.Load() > commits+10
	})
}

// finish checks that each message is in the second queue once, and that the first is empty.
func (p *pipeline) finish() {
	p.stopProducing.Store(true)
	must(p.t, p.producers.Wait())
	c := dial(p.t, client.Config{Addresses: p.addresses, Timeout: patience})
	out := newTally(p.t, c, output)
	for int64(len(out.seen)) < p.produced.Load() {
		out.next()
	}
	p.stopMoving()
	must(p.t, p.movers.Wait())
	for body, n := range out.toEnd() {
		if n != 1 {
			p.t.Errorf("%s arrived %d times", body, n)
		}
	}
	if left := newTally(p.t, c, input).toEnd(); len(left) > 0 || int64(len(out.seen)) != p.produced.Load() {
		p.t.Errorf("of %d messages, %d were moved and %d are still in the first queue", p.produced.Load(), len(out.seen), len(left))
	}
	p.t.Logf("%d messages; of the moves, %d committed, %d rolled back and %d had an unknown outcome",
		p.produced.Load(), p.commits.Load(), p.rolledBack.Load(), p.unknown.Load())
}

// tally consumes a queue and counts each body.
type tally struct {
	t            *testing.T
	client       *client.Client
	queue        string
	subscription *client.Subscription
	seen         map[string]int
	messageIDs   map[string]bool // a delivery that is repeated is not a second message
}

func newTally(t *testing.T, c *client.Client, queue string) *tally {
	s, err := c.Subscribe(t.Context(), queue, client.SubscribeOptions{})
	must(t, err)
	return &tally{t, c, queue, s, map[string]int{}, map[string]bool{}}
}

func (y *tally) next() {
	ctx, cancel := context.WithTimeout(y.t.Context(), patience)
	defer cancel()
	d, err := y.subscription.Receive(ctx)
	if err != nil {
		y.t.Fatalf("after %d messages from %s: %v", len(y.seen), y.queue, err)
	}
	if !y.messageIDs[d.MessageID] {
		y.messageIDs[d.MessageID] = true
		y.seen[string(d.Body)]++
	}
	if _, err := d.AckAsync(ctx); !errors.Is(err, client.ErrStaleAck) {
		must(y.t, err)
	}
}

// toEnd consumes all that the queue holds now.
func (y *tally) toEnd() map[string]int {
	must(y.t, y.client.Send(y.t.Context(), client.Message{Destination: y.queue, Body: []byte("end")}))
	for y.seen["end"] == 0 {
		y.next()
	}
	delete(y.seen, "end")
	return y.seen
}
