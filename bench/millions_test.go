package bench_test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

const (
	million     = 1_000_000
	residentMiB = 300
)

// BenchmarkMillion stores a million 1 KiB messages that nobody can have yet, kills the live node,
// and takes them all from the backup. It fails if either node ever had 300 MiB resident.
func BenchmarkMillion(b *testing.B) {
	const durable = "destination:/topic/million\ndurable:true\nauto-delete:false\n"
	b.Run("delayed", func(b *testing.B) {
		// Spread over ten seconds, and out of order, so that few fall due together.
		delay := func(i int) string { return fmt.Sprintf("destination:million\nx-delay:%d\n", 45_000+i*7919%10_000) }
		acrossATakeover(b, "destination:million\n", delay)
	})
	b.Run("durable", func(b *testing.B) {
		acrossATakeover(b, durable, func(int) string { return "destination:/topic/million\n" })
	})
}

func acrossATakeover(b *testing.B, subscription string, headers func(i int) string) {
	const subscribe = "SUBSCRIBE\nid:1\nack:client\n%s\n\x00"
	for b.Loop() {
		live, backup := process.StartPair(b).Roles()
		producer := connectPatiently(b, live)
		producer.Pipeline(subscribe+"UNSUBSCRIBE\nid:1\n\n\x00", subscription)
		start := time.Now()
		padding := strings.Repeat("x", 1<<10-8)
		for i := range million {
			producer.Pipeline("SEND\n%s\n%07d %s\x00", headers(i), i, padding)
		}
		producer.Pipeline("DISCONNECT\nreceipt:1\n\n\x00")
		producer.MustReceive(protocol.Receipt)
		b.ReportMetric(time.Since(start).Seconds(), "fill-s")
		reportPeak(b, live, "live-MiB")

		start = time.Now()
		live.Kill()
		backup.WaitRole("live")
		b.ReportMetric(time.Since(start).Seconds()*1000, "takeover-ms")
		consumer := connectPatiently(b, backup)
		consumer.Pipeline(subscribe, subscription)
		b.ReportMetric(takeMillion(b, consumer).Seconds(), "drain-s")
		reportPeak(b, backup, "backup-MiB")
	}
	b.ReportMetric(0, "ns/op")
}

func connectPatiently(b *testing.B, n *node) *peer.Peer {
	p := peer.Connect(b, n.Addr)
	if err := p.SetDeadline(time.Now().Add(10 * time.Minute)); err != nil {
		b.Fatal(err)
	}
	return p
}

// takeMillion gets each message once, and returns the time from the first to the last.
func takeMillion(b *testing.B, c *peer.Peer) time.Duration {
	var first time.Time
	seen := make([]bool, million)
	for count := 1; count <= million; count++ {
		f := c.MustReceive(protocol.Message)
		if count == 1 {
			first = time.Now()
		}
		number, _, _ := bytes.Cut(f.Body, []byte{' '})
		i, err := strconv.Atoi(string(number))
		if err != nil || seen[i] {
			b.Fatalf("message %d, %.20q, is not one that was still to come", count, f.Body)
		}
		seen[i] = true
		if count%250 == 0 {
			c.Settle(protocol.Ack, f)
		}
	}
	return time.Since(first)
}

func reportPeak(b *testing.B, n *node, unit string) {
	peak := peakMiB(b, n)
	b.ReportMetric(peak, unit)
	if peak >= residentMiB {
		b.Errorf("%s is %.0f, and must stay under %d", unit, peak, residentMiB)
	}
}

func peakMiB(b *testing.B, n *node) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.PID()))
	if err != nil {
		b.Skipf("resident memory is read from Linux's /proc: %v", err)
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(peak, &kib); err != nil {
		b.Fatal(err)
	}
	return kib / 1024
}
