package bench

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Result is what a run measured. Its JSON is what `stompd bench --json` prints.
type Result struct {
	Workload string `json:"workload"`
	Server   string `json:"server"`
	Size     int    `json:"size"`
	// Rate is the lesser of the messages confirmed and consumed within Seconds, for each second.
	// On a topic it counts deliveries.
	Rate    float64 `json:"rate"`
	Seconds float64 `json:"seconds"`
	// The counts are of the whole run, the drain at its end included.
	Confirmed uint64 `json:"confirmed"`
	Consumed  uint64 `json:"consumed"`
	Lost      uint64 `json:"lost"`
	Doubled   uint64 `json:"doubled"`
	// From a send or a transaction being written to its receipt, and to its delivery.
	Confirm  *Latency `json:"confirm_ms,omitempty"`
	Delivery *Latency `json:"delivery_ms,omitempty"`
}

// through is the count that a rate is taken from.
func (c Config) through(confirmed, consumed uint64) uint64 {
	if c.FillOnly || c.DrainOnly {
		return max(confirmed, consumed)
	}
	return min(confirmed, consumed)
}

func (r *run) measure(elapsed time.Duration, confirmed, consumed uint64) {
	if elapsed > 0 {
		r.result.Seconds = elapsed.Seconds()
		r.result.Rate = math.Round(float64(r.config.through(confirmed, consumed)) / elapsed.Seconds())
	}
}

func (r *run) conclude() (*Result, error) {
	result := &r.result
	result.Workload = r.config.Workload
	result.Size = r.load.size
	result.Confirmed = r.ledger.confirmed.Load()
	result.Consumed = r.ledger.consumed.Load()
	result.Doubled = r.ledger.doubled
	if !r.config.FillOnly {
		result.Lost = r.expected() - result.Consumed
	}
	var confirm, delivery histogram
	for _, p := range r.producers {
		confirm.merge(&p.latency)
	}
	for _, c := range r.consumers {
		delivery.merge(&c.latency)
	}
	if !r.config.DrainOnly { // or the times in the bodies are another run's
		result.Confirm = confirm.summary()
		result.Delivery = delivery.summary()
	}
	if result.Lost+result.Doubled > 0 {
		return result, fmt.Errorf("of %d messages, %d were lost and %d doubled", r.expected(), result.Lost, result.Doubled)
	}
	return result, nil
}

// String is the result for people.
func (r *Result) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s on %q: %.0f msg/s of %d bytes (%.1f MB/s) over %.1f s\n",
		r.Workload, r.Server, r.Rate, r.Size, r.Rate*float64(r.Size)/1e6, r.Seconds)
	fmt.Fprintf(&b, "  messages  %d confirmed, %d consumed, %d lost, %d doubled\n", r.Confirmed, r.Consumed, r.Lost, r.Doubled)
	line := func(name string, l *Latency) {
		if l != nil {
			fmt.Fprintf(&b, "  %-9s p50 %.2f ms, p99 %.2f ms, p99.9 %.2f ms, max %.2f ms\n", name, l.P50, l.P99, l.P999, l.Max)
		}
	}
	line("confirm", r.Confirm)
	line("delivery", r.Delivery)
	return b.String()
}
