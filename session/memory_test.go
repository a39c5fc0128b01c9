package session

import (
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/frontend"
)

func (b *broker) awaitHeld(bytes int) {
	b.t.Helper()
	eventually(b.t, "memory to be charged or freed", func() bool {
		held := 0
		for _, c := range b.hub.Connections() {
			held += c.HeldBytes
		}
		return held == bytes
	})
}

func TestTheLargestHolderPaysForTheBudget(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.MemoryBytes = 2_400_000
	const head = "SEND\ndestination:q\nreceipt:1\n\n"
	hoarder, modest := b.connect(), b.connect()
	hoarder.write(head + strings.Repeat("x", 900_000))
	b.awaitHeld(1 << 20) // its buffer

	modest.confirm("BEGIN", "", "transaction:t")
	modest.confirm("SEND", strings.Repeat("y", 300_000), "destination:q", "transaction:t")
	hoarder.refused("limit-exceeded", "message:*1200000*max-memory*")
	modest.confirm("COMMIT", "", "transaction:t")
	b.awaitHeld(0)

	modest.confirm("BEGIN", "", "transaction:t")
	modest.write(strings.Repeat(encode("SEND", strings.Repeat("z", 1000), "destination:q", "transaction:t"), 1200))
	modest.refused("limit-exceeded", "message:*max-memory*")
	b.awaitHeld(0)
}

func TestAClaimedLengthIsNotCharged(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	const head = "SEND\ndestination:q\ncontent-length:16000000\n\n"
	p := b.connect()
	p.write(head + strings.Repeat("x", 3000))
	b.awaitHeld(64 << 10)
	p.conn.Close()
	b.awaitHeld(0)
}

func TestReadersTurnFrugalBeforeAnyoneIsExpelled(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.MemoryBytes = 1 << 20
	var peers []*peer
	for i := range 30 { // nine of the usual buffers would be too many
		p := b.connect()
		p.write("SEND\ndestination:q\nreceipt:1\n\n" + strings.Repeat("x", 5000))
		b.awaitHeld(min(i+1, 4)*64<<10 + max(i-3, 0)*8<<10)
		peers = append(peers, p)
	}
	for _, p := range peers {
		p.write("\x00")
		p.expect("RECEIPT")
	}
	b.awaitHeld(0)
}

func TestLongLoginsHaveABudgetOfTheirOwn(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.MemoryBytes = 8 * 2 * b.config.ConnectBytes
	long := "k:" + strings.Repeat("x", 5000)
	second, web := b.dial(), b.dial()
	first := b.dialCertified(func() string { return "" })
	first.write("CONNECT\n" + long) // on a pipe this returns once the broker has taken all of it

	second.write("CONNECT\n" + long)
	second.refused("limit-exceeded", "message:*max-memory*")
	web.write("GET / HTTP/1.1\r\n" + long)
	if answer, _ := io.ReadAll(web.conn); !strings.HasPrefix(string(answer), "HTTP/1.1 503") {
		t.Errorf("a long handshake got %q", answer)
	}
	b.connect()

	first.write("\n\n\x00")
	first.expect("CONNECTED")
	b.connect(long)
}

func TestAWebSocketClientOverMaxConnectionsGetsItsErrorInAMessage(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.Connections = 1
	b.connect()
	p, _ := b.dialWeb(t, nil)
	p.write(asText, encode("CONNECT", ""))
	if message, _ := p.expect(asText, "ERROR").get("message"); !strings.Contains(message, "max-connections") {
		t.Errorf("the error is %q", message)
	}
	b.dial().refused("limit-exceeded") // one that says nothing is told too
}

func TestAnEvictedConsumerGivesUpItsMemoryAtOnce(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.engineConfig.OutboundBytes, b.engineConfig.BlockTimeout = 1<<20, 50*time.Millisecond
	stuck, starved := b.connect(), b.connect()
	stuck.confirm("SUBSCRIBE", "", "destination:stuck")
	starved.confirm("SEND", strings.Repeat("x", 16<<20), "destination:stuck")
	starved.confirm("SEND", strings.Repeat("y", 100_000), "destination:q")
	start := time.Now()
	starved.confirm("SUBSCRIBE", "", "destination:q")
	if starved.expect("MESSAGE"); time.Since(start) >= frontend.StallLimit || !b.log.has("slow-consumer") {
		t.Errorf("served after %v; the eviction is in the log: %t", time.Since(start), b.log.has("slow-consumer"))
	}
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
