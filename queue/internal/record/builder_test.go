package record

import "testing"

func TestEntriesWithDelayedMessagesAreSmall(t *testing.T) {
	m := Message{Body: make([]byte, 1000)}
	for rank, want := range map[uint64]int{0: 1, Priorities: 13} {
		var b Builder
		for range 100 {
			b.Boundary(m.Size())
			b.Store(&Stored{Rank: rank, Size: m.Size(), Queues: []uint64{1}}, &m)
		}
		if got := len(b.Take()); got != want {
			t.Errorf("100 messages of rank %d made %d entries, want %d", rank, got, want)
		}
	}
}
