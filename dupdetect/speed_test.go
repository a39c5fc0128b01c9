package dupdetect

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// spreadID is a cheap stand-in for Digest.
func spreadID(n uint64) (id ID) {
	binary.LittleEndian.PutUint64(id[:], rand.NewPCG(n, n).Uint64())
	binary.LittleEndian.PutUint64(id[8:], n)
	return id
}

// BenchmarkFullRing is what a send with a new id asks of a ring of the default size.
func BenchmarkFullRing(b *testing.B) {
	var ring Ring
	for n := uint64(0); b.Loop(); n++ {
		id := spreadID(n)
		if ring.Contains(id) {
			b.Fatalf("id %d is known before it is added", n)
		}
		ring.Add(id, Stamp{})
		ring.Trim(20_000, math.MaxInt64)
	}
}

// BenchmarkSlowestCall grows a ring to 30 million ids and empties it, an id at a time. Each batch of
// calls counts with its best time of all rounds, so -benchtime 3x leaves out the machine's own pauses.
func BenchmarkSlowestCall(b *testing.B) {
	const ids, batch = 30_000_000, 100
	best := make([]time.Duration, 2*ids/batch)
	for b.Loop() {
		var ring Ring
		for i := range best {
			start := time.Now()
			for step := i * batch; step < (i+1)*batch; step++ {
				if step < ids {
					ring.Add(spreadID(uint64(step)), Stamp{})
				} else {
					ring.Trim(ring.Len()-1, math.MaxInt64)
				}
			}
			took := time.Since(start)
			if best[i] == 0 || took < best[i] {
				best[i] = took
			}
		}
	}
	var slowest, total time.Duration
	for _, took := range best {
		slowest = max(slowest, took)
		total += took
	}
	b.ReportMetric(float64(total)/(2*ids), "ns/op")
	b.ReportMetric(slowest.Seconds()*1000, "slowest-batch-ms")
}
