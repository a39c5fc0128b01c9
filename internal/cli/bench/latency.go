package bench

import (
	"math"
	"math/bits"
	"time"
)

// Latency gives percentiles in milliseconds, each at most about 3% too high.
type Latency struct {
	P50  float64 `json:"p50"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// A histogram has 1<<stepBits buckets for each doubling of nanoseconds.
const stepBits = 5

type histogram struct {
	buckets [64 << stepBits]uint64
	total   uint64
}

func (h *histogram) add(d time.Duration) {
	ns := uint64(max(d, 0))
	shift := max(bits.Len64(ns)-stepBits-1, 0)
	h.buckets[shift<<stepBits+int(ns>>shift)]++
	h.total++
}

func (h *histogram) merge(other *histogram) {
	for i, n := range &other.buckets {
		h.buckets[i] += n
	}
	h.total += other.total
}

// milliseconds returns the upper edge of the bucket that holds a quantile.
func (h *histogram) milliseconds(quantile float64) float64 {
	rank := uint64(math.Ceil(quantile * float64(h.total)))
	i := 0
	for ; rank > h.buckets[i]; i++ {
		rank -= h.buckets[i]
	}
	shift := max(i>>stepBits-1, 0)
	ns := uint64(i-shift<<stepBits+1) << shift
	return math.Ceil(float64(ns)/1e3) / 1e3
}

func (h *histogram) summary() *Latency {
	if h.total == 0 {
		return nil
	}
	return &Latency{h.milliseconds(0.5), h.milliseconds(0.99), h.milliseconds(0.999), h.milliseconds(1)}
}
