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

func TestSizeIsThatOfTheEncodedMessage(t *testing.T) {
	for _, n := range []int{0, 1, 127, 128, 1 << 14, 1 << 21} {
		text, number := make([]byte, n), uint64(n)<<35
		m := Message{
			Epoch: uint64(n), Number: number, Timestamp: -int64(n), Sender: number, Priority: 9, DeadLettered: true, HasLength: true,
			SenderID: text, Topic: text, Group: text, Headers: text, Properties: text, Body: text,
		}
		if got, want := m.Size(), len(m.Append(nil)); got != want {
			t.Errorf("with %d: the size is %d, want %d", n, got, want)
		}
	}
}
