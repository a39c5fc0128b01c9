package bench

import (
	"sync"
	"sync/atomic"
)

// ledger numbers the messages from zero, and keeps a bit for each that has arrived.
type ledger struct {
	limit     atomic.Uint64 // no number at or above it is issued
	issued    atomic.Uint64
	confirmed atomic.Uint64
	consumed  atomic.Uint64 // different messages

	mu      sync.Mutex
	seen    []uint64
	doubled uint64
}

// issue reserves up to want numbers, starting at first.
func (l *ledger) issue(want int) (first uint64, n int) {
	for {
		first = l.issued.Load()
		limit := l.limit.Load()
		if first >= limit {
			return first, 0
		}
		n := min(uint64(want), limit-first)
		if l.issued.CompareAndSwap(first, first+n) {
			return first, int(n)
		}
	}
}

// arrived records numbers that were issued.
func (l *ledger) arrived(numbers []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var fresh uint64
	for _, n := range numbers {
		for n/64 >= uint64(len(l.seen)) {
			l.seen = append(l.seen, 0)
		}
		if bit := uint64(1) << (n % 64); l.seen[n/64]&bit == 0 {
			l.seen[n/64] |= bit
			fresh++
		} else {
			l.doubled++
		}
	}
	l.consumed.Add(fresh)
}
