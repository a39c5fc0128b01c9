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

// load is the clients, and the history that they write.
type load struct {
	began    time.Time
	rate     int     // messages a second
	nodes    []*node // that serve clients
	fail     func(error)
	streams  atomic.Uint32
	troubled atomic.Bool // faults are in force
	workers  []*worker
	running  sync.WaitGroup

	// No AMQP message is sent before the pioneer may go, and no other before its own is confirmed.
	pioneerMayGo, formatRaised atomic.Bool

	mu      sync.Mutex
	history history.History
	watch   *history.Watch
	open    map[*conn]bool
}

// worker is one client, through any number of connections.
type worker struct {
	*load
	name  string
	rand  *rand.Rand
	serve func(context.Context, *worker, *conn) error
	// mayUseAMQP is asked before each connection.
	mayUseAMQP func() bool
	// progress is when it last began something that was then confirmed, or got a message.
	progress atomic.Int64
}

func newLoad(rate int, fail func(error)) *load {
	l := &load{began: time.Now(), rate: rate, fail: fail, open: map[*conn]bool{}}
	l.watch = l.history.Watch()
	return l
}

func (l *load) now() time.Duration { return time.Since(l.began) }

// start runs the clients until ctx ends.
func (l *load) start(ctx context.Context, seed uint64) {
	hire := func(w *worker) {
		w.load = l
		w.rand = rand.New(rand.NewPCG(seed, uint64(len(l.workers))))
		l.workers = append(l.workers, w)
		l.running.Go(func() { w.run(ctx) })
	}
	for _, p := range producers() {
		hire(&worker{name: "the producer for " + p.routes[0].destination, serve: p.serve, mayUseAMQP: l.formatRaised.Load})
	}
	for _, k := range consumers {
		mayUseAMQP := func() bool { return !k.queue.Ordered && (!k.produces || l.formatRaised.Load()) }
		hire(&worker{name: "a consumer of " + k.queue.Name, serve: k.serve, mayUseAMQP: mayUseAMQP})
	}
	first := &worker{load: l, rand: rand.New(rand.NewPCG(seed, uint64(len(l.workers)))), serve: pioneer}
	l.running.Go(func() {
		for ctx.Err() == nil {
			first.connect(ctx, true)
		}
	})
}

// run connects again and again, in either protocol. It keeps to one until that has worked, so that
// progress in one cannot hide a stall in the other. Only the first release may lack AMQP.
func (w *worker) run(ctx context.Context) {
	for amqp, draw := false, true; ctx.Err() == nil; {
		if draw {
			amqp = w.mayUseAMQP() && w.rand.IntN(2) == 0
		}
		before := w.progress.Load()
		w.connect(ctx, amqp)
		draw = w.progress.Load() != before || !w.formatRaised.Load()
	}
}

// connect serves one connection to a random node. Patience varies, so that while a node is cut off
// or paused some clients stay with it and others move on.
func (w *worker) connect(ctx context.Context, amqp bool) {
	c, err := w.dial(ctx, pick(w.rand, w.nodes), amqp, between(w.rand, 500*time.Millisecond, 4*time.Second))
	if err == nil {
		_ = w.serve(ctx, w, c) // the history says how it ended
		c.close()
	}
	sleep(ctx, between(w.rand, 10*time.Millisecond, 60*time.Millisecond))
}

// stalled names a worker that has got nowhere since the given time.
func (l *load) stalled(since time.Duration) error {
	for _, w := range l.workers {
		if time.Duration(w.progress.Load()) < since {
			return fmt.Errorf("starved: %s makes no progress", w.name)
		}
	}
	return nil
}

// starved names a message that was confirmed before the given time, and still waits for a consumer.
func (l *load) starved(before time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.watch.Starved(before)
}

func (l *load) newStream() history.Key { return history.Key{Stream: l.streams.Add(1)} }

// amend changes the history while nobody else does, and the watch does not read it.
func (l *load) amend(change func(*history.History)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.history)
}

func (l *load) opened(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.Number = len(l.history.Conns)
	l.history.Conns = append(l.history.Conns, c.Conn)
	l.open[c] = true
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
		c.socket.Close()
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
