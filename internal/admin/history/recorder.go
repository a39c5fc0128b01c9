package history

import (
	"context"
	"math"
	"net"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

const (
	lookEvery     = 500 * time.Millisecond
	sampleEvery   = 5 * time.Second
	exchangeEvery = 2 * time.Second
	// restFactor keeps sampling to a hundredth of a core, however many queues there are.
	restFactor = 100
	// longestRest keeps a sample that had to wait, as for a disk, from costing the minutes after that trouble.
	longestRest = 30 * time.Second
	// stopPatience is how long a stop waits for the last lines to be written.
	stopPatience = time.Second
)

// Sources are where the history comes from.
type Sources struct {
	// Condition is that for a user who monitors everything.
	Condition func() api.Condition
	// Engine returns nil while the node is not live.
	Engine       func() *queue.Engine
	Refusals     func() map[string]uint64
	FailedLogins func() uint64
	// DialLive opens a stream to the live node's routes for members. It may return nil if that is this node.
	DialLive func(context.Context) (net.Conn, error)
	Log      zerolog.Logger
}

// recorder fills a data node's book. One goroutine runs it.
type recorder struct {
	Sources
	book     *Book
	file     *file // nil for none
	failing  bool  // the file's last write did
	narrator narrator

	epoch      uint64         // of the last sample
	counters   queue.Counters // at the last sample
	sampledAt  time.Time
	nextSample time.Time
}

// Record fills the book until stop is called, and keeps it in a file unless path is empty. The next
// start tells whether this one stopped in order.
func (b *Book) Record(sources Sources, path string) (stop func(inOrder bool)) {
	r := &recorder{Sources: sources, book: b, narrator: newNarrator(b)}
	if path != "" {
		r.file = &file{path: path, book: b}
	}
	ctx, cancel := context.WithCancel(context.Background())
	orderly := make(chan bool, 1)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		r.run(ctx)
		if <-orderly {
			r.narrator.noteStop()
		}
		r.save()
	}()
	return func(inOrder bool) {
		cancel()
		orderly <- inOrder
		select {
		case <-ended:
		case <-time.After(stopPatience): // the disk hangs
		}
	}
}

func (r *recorder) run(ctx context.Context) {
	if r.file != nil {
		r.file.load()
	}
	first := r.Condition()
	r.narrator.noteStart(first)
	if first.Cluster != nil {
		go r.keepExchanging(ctx)
	}
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		now := r.Condition()
		r.narrator.observe(now)
		r.sampleIfDue(now)
		r.narrator.tallyRefusals(r.Refusals())
		r.narrator.tallyFailedLogins(r.FailedLogins())
		r.save()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (r *recorder) sampleIfDue(now api.Condition) {
	engine := r.Engine()
	began := time.Now()
	if engine == nil || now.Copies == 0 || now.Epoch == r.epoch && began.Before(r.nextSample) {
		return
	}
	o, err := engine.Overview()
	if err != nil {
		return // no longer live
	}
	sample := api.Sample{Time: began, Epoch: now.Epoch}
	for i := range o.Destinations {
		sample.Ready += o.Destinations[i].Ready
		sample.InFlight += o.Destinations[i].InFlight
	}
	if now.Epoch == r.epoch {
		sample.Seconds = hundredths(began.Sub(r.sampledAt).Seconds())
		sample.Sent = hundredths(rise(r.counters.Sent, o.Counters.Sent) / sample.Seconds)
		sample.Settled = hundredths(rise(r.counters.Settled, o.Counters.Settled) / sample.Seconds)
		r.book.Add(api.History{Samples: []api.Sample{sample}})
		r.narrator.tallyDeadLetters(uint64(rise(r.counters.DeadLettered, o.Counters.DeadLettered)))
		r.counters = o.Counters
		r.nextSample = began.Add(restAfter(time.Since(began)))
	} else { // an epoch's counters start from zero, and its first sample comes early
		r.counters = queue.Counters{}
		r.nextSample = began.Add(2 * lookEvery)
	}
	r.epoch = now.Epoch
	r.sampledAt = began
}

// restAfter is the time from one sample to the next, given how long the first took.
func restAfter(took time.Duration) time.Duration {
	return min(max(sampleEvery-lookEvery/2, restFactor*took), longestRest)
}

func rise(before, now uint64) float64 { return float64(now - min(before, now)) }

func hundredths(n float64) float64 { return math.Round(n*100) / 100 }

func (r *recorder) save() {
	if r.file == nil {
		return
	}
	err := r.file.save()
	if err != nil && !r.failing {
		r.Log.Warn().Err(err).Msg("the console's history cannot be saved, so a restart would forget it")
	}
	r.failing = err != nil
}

// keepExchanging has a goroutine of its own, since a live node that is silent must not hold up the events.
func (r *recorder) keepExchanging(ctx context.Context) {
	var live partner
	ticker := time.NewTicker(exchangeEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := r.Condition()
		if now.Role == "live" || now.Cluster.Live == "" {
			continue
		}
		if now.Epoch != live.epoch {
			live = partner{epoch: now.Epoch}
		}
		attempt, cancel := context.WithTimeout(ctx, sampleEvery)
		conn, err := r.DialLive(attempt)
		if err == nil && conn != nil {
			_ = live.exchange(attempt, conn, r.book) // what fails is tried again, and the status tells of the link
		}
		cancel()
	}
}
