package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

// The names are also the destinations that reach each queue alone.
var (
	plain      = &history.Queue{Name: "/queue/plain", Ordered: true}
	identified = &history.Queue{Name: "/queue/identified", Ordered: true}
	ledger     = &history.Queue{Name: "/queue/ledger", Ordered: true}
	inputs     = &history.Queue{Name: "/queue/inputs"}
	outputs    = &history.Queue{Name: "/queue/outputs", Ordered: true}
	durableOne = &history.Queue{Name: topic + "::one", Ordered: true}
	durableTwo = &history.Queue{Name: topic + "::two"}
	nacked     = &history.Queue{Name: "/queue/nacked"}
	dead       = &history.Queue{Name: "/queue/DLQ"}
	// backlog has no consumer until the end, so that snapshots and restarts have much to carry.
	backlog = &history.Queue{Name: "/queue/backlog", Ordered: true}

	queues = []*history.Queue{plain, identified, ledger, inputs, outputs, durableOne, durableTwo, nacked, dead, backlog}
)

const topic = "/topic/news"

// load is the clients, and the history that they write.
type load struct {
	began    time.Time
	nodes    []*node // that serve clients
	fail     func(error)
	streams  atomic.Uint32
	troubled atomic.Bool // faults are in force
	workers  []*worker
	running  sync.WaitGroup

	mu      sync.Mutex
	history history.History
	open    map[*conn]bool
}

// worker is one client, through any number of connections.
type worker struct {
	*load
	name string
	rand *rand.Rand
	// progress is when it last began something that was then confirmed, or got a message.
	progress atomic.Int64
}

func (l *load) now() time.Duration { return time.Since(l.began) }

// start runs the clients until ctx ends. Together they send about rate messages a second.
func (l *load) start(ctx context.Context, seed uint64, rate int) {
	run := func(name string, serve func(context.Context, *worker, *conn) error) {
		w := &worker{load: l, name: name, rand: rand.New(rand.NewPCG(seed, uint64(len(l.workers))))}
		l.workers = append(l.workers, w)
		l.running.Go(func() { w.run(ctx, serve) })
	}
	for _, p := range []*producer{
		{routes: to(plain), rate: rate * 30 / 100},
		{routes: to(identified), rate: rate * 20 / 100, ids: true},
		{routes: append(to(ledger), to(inputs)...), rate: rate * 20 / 100, ids: true, transacted: true},
		{routes: []route{{topic, []*history.Queue{durableOne, durableTwo}}}, rate: rate * 8 / 100},
		{routes: to(nacked), rate: rate * 8 / 100},
		{routes: to(backlog), rate: rate * 4 / 100, transacted: true},
	} {
		run("the producer for "+p.routes[0].destination, p.serve)
	}
	for _, k := range []consumer{
		{plain, "client", ackAll}, {identified, individual, ackEach}, {ledger, "client", ackAll},
		{inputs, individual, move}, {inputs, individual, move}, {outputs, "client", ackAll},
		{durableOne, "client", ackAll}, {durableTwo, individual, nackSome},
		{nacked, individual, rejectSome}, {nacked, individual, nackSome},
	} {
		run("a consumer of "+k.queue.Name, k.serve)
	}
}

// run connects to a random node, again and again. Patience varies, so that while a node is cut
// off or paused some clients stay with it and others move on.
func (w *worker) run(ctx context.Context, serve func(context.Context, *worker, *conn) error) {
	for ctx.Err() == nil {
		if c, err := w.dial(pick(w.rand, w.nodes), between(w.rand, 500*time.Millisecond, 4*time.Second)); err == nil {
			_ = serve(ctx, w, c) // the history says how it ended
			c.close()
		}
		sleep(ctx, between(w.rand, 10*time.Millisecond, 60*time.Millisecond))
	}
}

// stalled names a worker that has got nowhere since the given time.
func (l *load) stalled(since time.Duration) error {
	for _, w := range l.workers {
		if time.Duration(w.progress.Load()) < since {
			return fmt.Errorf("%s makes no progress", w.name)
		}
	}
	return nil
}

func (l *load) newStream() history.Key { return history.Key{Stream: l.streams.Add(1)} }

func (l *load) opened(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.Number, l.open[c] = len(l.history.Conns), true
	l.history.Conns = append(l.history.Conns, c.Conn)
}

func (l *load) closed(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}

// hangUp closes every client's socket.
func (l *load) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.open {
		c.wire.Close()
	}
}

func (l *load) record(op *history.Op) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history.Ops = append(l.history.Ops, op)
}

func (l *load) received(deliveries []delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range deliveries {
		l.history.Deliveries = append(l.history.Deliveries, d.Delivery)
	}
}

func pick[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(r.Int64N(int64(most-least)))
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
