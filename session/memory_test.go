package session

import (
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func (b *broker) awaitHeld(bytes int) {
	b.t.Helper()
	eventually(b.t, "memory to be charged or freed", func() bool {
		b.hub.mu.Lock()
		defer b.hub.mu.Unlock()
		return b.hub.heldBytes == bytes
	})
}

func TestTheLargestHolderPaysForTheBudget(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.MemoryBytes = 2_000_000
	const head = "SEND\ndestination:q\nreceipt:1\n\n"
	hoarder, modest := b.connect(), b.connect()
	hoarder.write(head + strings.Repeat("x", 900_000))
	b.awaitHeld(len(head) + 900_000)

	modest.confirm("BEGIN", "", "transaction:t")
	modest.confirm("SEND", strings.Repeat("y", 300_000), "destination:q", "transaction:t")
	hoarder.refused("limit-exceeded", "message:*1000000*max-memory*")
	modest.confirm("COMMIT", "", "transaction:t")
	b.awaitHeld(0)

	modest.confirm("BEGIN", "", "transaction:t")
	modest.write(strings.Repeat(encode("SEND", strings.Repeat("z", 1000), "destination:q", "transaction:t"), 1000))
	modest.refused("limit-exceeded", "message:*max-memory*")
	b.awaitHeld(0)
}

func TestAClaimedLengthIsNotCharged(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	const head = "SEND\ndestination:q\ncontent-length:16000000\n\n"
	p := b.connect()
	p.write(head)
	b.awaitHeld(len(head))
	p.conn.Close()
	b.awaitHeld(0)
}

func memoryInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkIdleConnection reports what a subscriber that has been busy holds once it is idle,
// with its stacks, its part of the engine and the client's end of the socket.
func BenchmarkIdleConnection(b *testing.B) {
	const count = 1000
	broker, body := newBroker(b), strings.Repeat("x", 100_000)
	use := func() net.Conn {
		p := broker.connect("heart-beat:60000,60000")
		p.confirm("SUBSCRIBE", "", "destination:/topic/"+p.conn.LocalAddr().String())
		p.confirm("SEND", body, "destination:/topic/"+p.conn.LocalAddr().String())
		p.expect("MESSAGE")
		return p.conn
	}
	conns := slices.Grow([]net.Conn{use()}, count)
	before := memoryInUse()
	for range count {
		conns = append(conns, use())
	}
	b.ReportMetric(float64(memoryInUse()-before)/count, "B/connection")
	b.ReportMetric(0, "ns/op")
	for _, conn := range conns {
		conn.Close()
	}
}
