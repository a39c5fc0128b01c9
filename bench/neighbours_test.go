package bench_test

import (
	"flag"
	"fmt"
	"testing"
	"time"
)

var (
	binary   = flag.String("stompd", "", `the stompd that BenchmarkNeighbours measures: a path, or "released"; empty is this checkout's`)
	scale    = flag.Float64("scale", 1, "multiplies the sizes of BenchmarkNeighbours")
	patience = flag.Duration("patience", 6*time.Minute, "how long BenchmarkNeighbours gives each set-up, action and check")
	maxWait  = flag.Duration("max-wait", 50*time.Millisecond, "the bystander's wait at which BenchmarkNeighbours fails; 0 for none")
)

// size is the one or two numbers that a load grows by.
type size struct{ n, m int }

// loads are ways in which one client could hold up the others. Each has a usual size first, and then
// ten times that in each of its dimensions, or the broker's default limit where that is lower.
var loads = []struct {
	name  string
	units []string // of a size's n and m
	sizes []size
	run   func(*scene, size)
}{
	{"nothing", []string{"ms"}, []size{{n: 2000}}, nothing},

	{"second-subscription", []string{"backlog"}, []size{{n: 5000}, {n: 50_000}}, secondSubscription},
	{"stuck-group", []string{"behind"}, []size{{n: 50_000}, {n: 500_000}}, stuckGroup},
	{"back-off", []string{"nacked"}, []size{{n: 50_000}, {n: 500_000}}, backOff},
	{"idle-subscriptions", []string{"subscriptions"}, []size{{n: 17_000}, {n: 170_000}}, idleSubscriptions},
	{"new-selectors", []string{"selectors", "backlog"}, []size{{10, million}, {100, million}, {10, 10 * million}}, newSelectors},
	{"hang-up", []string{"held", "selectors"}, []size{{60_000, 900}, {600_000, 900}, {60_000, 9000}}, hangUp},
	{"topic-selectors", []string{"selectors", "sends"}, []size{{1000, 5000}, {10_000, 5000}, {1000, 50_000}}, topicSelectors},
	{"acks-by-id", []string{"acks"}, []size{{n: 100_000}, {n: million}}, acksBy("message-id")},
	{"acks-by-token", []string{"acks"}, []size{{n: 100_000}}, acksBy("ack")},

	// id-cache-memory has room for about 1,200 rings of the default size.
	{"cold-rings", []string{"rings", "ids"}, []size{{1, 3 * million}, {1, 30 * million}, {200, 20_000}, {1200, 20_000}}, coldRings},
	{"last-value-sends", []string{"sends"}, []size{{n: 100_000}, {n: million}}, lastValueSends},
	{"plain-sends", []string{"sends"}, []size{{n: 100_000}, {n: million}}, plainSends},
	// max-destinations is 100,000, and the benchmark needs a few for itself.
	{"scrape", []string{"queues"}, []size{{n: 99_000}, {n: 99_990}}, scrape},
	{"reload", []string{"declarations"}, []size{{n: 10_000}, {n: 99_990}}, reload},
	{"unread-log", []string{"duplicates"}, []size{{n: 1}, {n: 10}}, unreadLog},
	// max-transaction-size is 64 MiB, headers included. The single transaction is for comparison.
	{"large-transactions", []string{"queues", "KiB"}, []size{{2, 15 << 10}, {20, 15 << 10}, {2, 56 << 10}, {1, 15 << 10}}, largeTransactions},
	// The single queue is for comparison.
	{"interleaved-backlog", []string{"queues", "each"}, []size{{1000, 100}, {10_000, 100}, {1000, 1000}, {1, 100_000}}, interleavedBacklog},
	{"shared-bodies", []string{"subscriptions", "KiB"}, []size{{200, million}, {2000, million}, {200, 10 * million}}, sharedBodies},
	{"expiry", []string{"subscriptions", "each"}, []size{{1000, 10_000}, {10_000, 10_000}, {1000, 100_000}}, expiry},
}

// BenchmarkNeighbours puts each load on a new broker, and reports how long a bystander waits
// meanwhile and what CPU the broker spends. docs/benchmarks.md explains the figures.
func BenchmarkNeighbours(b *testing.B) {
	for _, load := range loads {
		b.Run(load.name, func(b *testing.B) {
			for _, full := range load.sizes {
				name := fmt.Sprint(load.units[0], "=", full.n)
				if len(load.units) > 1 {
					name += fmt.Sprint(",", load.units[1], "=", full.m)
				}
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						play(b, load.run, size{scaled(full.n), scaled(full.m)})
					}
					b.ReportMetric(0, "ns/op")
				})
			}
		})
	}
}

// scaled leaves small numbers alone, since they give a load its shape.
func scaled(n int) int {
	return max(min(n, 20), int(float64(n)**scale))
}

// nothing shows what the machine and the bystander cost by themselves.
func nothing(s *scene, z size) {
	s.start()
	s.measure(z.n, func() { time.Sleep(time.Duration(z.n) * time.Millisecond) })
}
