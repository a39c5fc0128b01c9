package bench_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/cli/bench"
	"github.com/stompd/stompd/internal/testing/process"
)

func steer(b *testing.B, n *node, args ...string) {
	if result := process.Run(b, "", slices.Concat([]string{"cluster"}, args, []string{"--http", n.HTTP})...); result.Code != 0 {
		b.Fatal(result.Stderr)
	}
}

// BenchmarkGrowth reports the longest wait between two receipts of one client while a pair with a
// backlog of 100,000 messages becomes three, beside a "stream" load that takes all that it can get.
func BenchmarkGrowth(b *testing.B) {
	var gaps []time.Duration
	for b.Loop() {
		pair := process.StartPair(b)
		load(b, bench.Config{Address: pair.Live().Addr, Queue: "/queue/backlog", FillOnly: true, Count: 100_000})
		gaps = append(gaps, trial(b, pair, func(b *testing.B, live, _ *node) func() {
			stop := keepLoaded(b, live)
			defer stop()
			newcomer := pair.Enlist("c", []string{"a", "b", "c"})
			newcomer.Launch()
			newcomer.WaitLog("listening for the cluster")
			steer(b, live, "add", pair.Member("c"))
			return func() {}
		}))
		for _, n := range pair.Nodes {
			n.Kill()
		}
	}
	reportGaps(b, gaps)
}

// keepLoaded runs "stream" against a node, a second at a time, until stop is called.
func keepLoaded(b *testing.B, n *node) (stop func()) {
	stopping := make(chan struct{})
	var loader sync.WaitGroup
	loader.Go(func() {
		for {
			select {
			case <-stopping:
				return
			default:
			}
			config := bench.Config{Address: n.Addr, Workload: "stream", Queues: 1, Duration: time.Second, Patience: process.Patience}
			if _, err := bench.Run(b.Context(), config); err != nil {
				b.Error(err)
				return
			}
		}
	})
	return func() {
		close(stopping)
		loader.Wait()
	}
}

// BenchmarkFullLoad counts the takeovers and the spells of solo that a pair goes through for no reason,
// in ten seconds of "stream" for each iteration.
func BenchmarkFullLoad(b *testing.B) {
	pair := process.StartPair(b)
	live := pair.Live()
	epoch := live.Status().Epoch
	for b.Loop() {
		load(b, bench.Config{Address: live.Addr, Duration: 10 * time.Second})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(pair.Live().Status().Epoch-epoch), "takeovers")
	b.ReportMetric(float64(strings.Count(live.Log(), "going on solo")), "solos")
}
