package admin

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

const (
	shortestWindow = 500 * time.Millisecond
	sampleEvery    = 2 * time.Second
	longestWindow  = 20 * time.Second
)

// meter turns counters into rates. It has no timer: it compares with what earlier requests saw, and
// a request that comes after a quiet spell waits for the shortest window.
type meter struct {
	mu           sync.Mutex
	older, newer *sample
}

type flow struct{ sent, settled uint64 }

func flowOf(n queue.Counters) flow { return flow{n.Sent, n.Settled} }

// sample does not change once it is taken.
type sample struct {
	at    time.Time
	total flow
	flows map[queue.Address]flow // those that are not zero
}

func newSample(o *queue.Overview) *sample {
	s := &sample{at: time.Now(), total: flowOf(o.Counters), flows: map[queue.Address]flow{}}
	for i := range o.Destinations {
		d := &o.Destinations[i]
		if flowOf(d.Counters) != (flow{}) {
			s.flows[d.Address] = flowOf(d.Counters)
		}
	}
	return s
}

// base returns the sample to compare an overview with, and keeps the overview as one if it is time.
func (m *meter) base(o *queue.Overview) *sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.newer == nil || time.Since(m.newer.at) >= sampleEvery {
		m.older = m.newer
		m.newer = newSample(o)
	}
	if m.older == nil || time.Since(m.older.at) > longestWindow {
		return m.newer
	}
	return m.older
}

// reading is the engine's state, and enough of its past to give rates.
type reading struct {
	queue.Overview
	base    *sample
	seconds float64
}

func (m *meter) read(ctx context.Context, engine *queue.Engine) (*reading, error) {
	for {
		o, err := engine.Overview()
		if err != nil {
			return nil, err
		}
		base := m.base(&o)
		window := time.Since(base.at)
		if window >= shortestWindow {
			return &reading{Overview: o, base: base, seconds: window.Seconds()}, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(shortestWindow - window):
		}
	}
}

func (r *reading) rates(d *queue.Summary) api.Rates {
	return r.between(r.base.flows[d.Address], flowOf(d.Counters))
}

func (r *reading) between(before, now flow) api.Rates {
	rate := func(before, now uint64) float64 {
		if now < before { // the destination was made anew
			before = 0
		}
		return math.Round(float64(now-before)/r.seconds*100) / 100
	}
	return api.Rates{Sent: rate(before.sent, now.sent), Settled: rate(before.settled, now.settled)}
}
