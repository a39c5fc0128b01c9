package bench

import (
	"bytes"
	"compress/flate"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stompd/stompd/protocol"
)

// faultyBroker is one queue in memory. Its fault says what to deliver for the nth SEND.
type faultyBroker struct {
	fault func(n int, body []byte) [][]byte

	mu          sync.Mutex
	sends, acks int
	ready       [][]byte
	subscriber  net.Conn
	hangsUpAt   protocol.Command // instead of answering it
}

func startBroker(t *testing.T, fault func(int, []byte) [][]byte) (*faultyBroker, Config) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	b := &faultyBroker{fault: fault}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go b.serve(conn)
		}
	}()
	return b, Config{Address: listener.Addr().String(), Workload: "small", Queues: 1, Count: 205, Patience: time.Minute}
}

func (b *faultyBroker) serve(conn net.Conn) {
	defer conn.Close()
	frames := protocol.NewReader(conn, protocol.FromClient, protocol.DefaultLimits())
	for {
		f, err := frames.Read()
		if err != nil {
			return
		}
		b.handle(conn, f)
	}
}

func (b *faultyBroker) handle(conn net.Conn, f *protocol.Frame) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f.Command == b.hangsUpAt {
		conn.Close()
	}
	switch f.Command {
	case protocol.Connect:
		_, _ = conn.Write([]byte("CONNECTED\nversion:1.2\n\n\x00"))
	case protocol.Subscribe:
		b.subscriber = conn
	case protocol.Send:
		b.sends++
		b.ready = append(b.ready, b.fault(b.sends, bytes.Clone(f.Body))...)
	case protocol.Ack:
		b.acks++
	case protocol.Disconnect:
		if b.subscriber == conn {
			b.subscriber = nil
		}
	}
	if id, ok := f.Get("receipt"); ok {
		_, _ = conn.Write([]byte("RECEIPT\nreceipt-id:" + string(id) + "\n\n\x00"))
	}
	for ; b.subscriber != nil && len(b.ready) > 0; b.ready = b.ready[1:] {
		head := "MESSAGE\nack:1\ncontent-length:" + strconv.Itoa(len(b.ready[0])) + "\n"
		_, _ = b.subscriber.Write(protocol.AppendBody([]byte(head), b.ready[0]))
	}
}

func (b *faultyBroker) acked() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.acks
}

func faithful(_ int, body []byte) [][]byte { return [][]byte{body} }

// at is a fault in the nth SEND alone.
func at(nth int, change func([]byte) [][]byte) func(int, []byte) [][]byte {
	return func(n int, body []byte) [][]byte {
		if n == nth {
			return change(body)
		}
		return [][]byte{body}
	}
}

func TestEveryWorkloadPassesOnAFaithfulBroker(t *testing.T) {
	for name, load := range workloads {
		if load.topic {
			continue // this broker is one queue; bench/limits tests fanout
		}
		t.Run(name, func(t *testing.T) {
			broker, config := startBroker(t, faithful)
			config.Workload = name
			result, err := Run(t.Context(), config)
			if err != nil || result.Confirmed != 205 || result.Consumed != 205 || result.Rate <= 0 {
				t.Fatalf("got %+v, %v", result, err)
			}
			if acks := broker.acked(); acks != 206 {
				t.Errorf("%d acks, want one for each message and one for the marker", acks)
			}
		})
	}
}

func TestAHangUpFailsTheRunOnlyWhileAcksAreUnconfirmed(t *testing.T) {
	for command, wantFailure := range map[protocol.Command]bool{protocol.Unsubscribe: true, protocol.Disconnect: false} {
		broker, config := startBroker(t, faithful)
		broker.mu.Lock()
		broker.hangsUpAt = command
		broker.mu.Unlock()
		if _, err := Run(t.Context(), config); (err != nil) != wantFailure {
			t.Errorf("a hang-up at %v: got %v", command, err)
		}
	}
}

func TestALostMessageFailsTheRun(t *testing.T) {
	t.Parallel()
	_, config := startBroker(t, at(100, func([]byte) [][]byte { return nil }))
	config.Patience = 3 * time.Second
	if result, err := Run(t.Context(), config); err == nil || result == nil || result.Lost != 1 || result.Doubled != 0 {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func TestADoubledMessageFailsTheRun(t *testing.T) {
	var first []byte
	faults := map[string]func(int, []byte) [][]byte{
		"at once": at(100, func(body []byte) [][]byte { return [][]byte{body, body} }),
		"after the consumers have left": func(n int, body []byte) [][]byte {
			switch n {
			case 1:
				first = body
			case 206: // the marker
				return [][]byte{first, body}
			}
			return [][]byte{body}
		},
	}
	for name, fault := range faults {
		_, config := startBroker(t, fault)
		if result, err := Run(t.Context(), config); err == nil || result == nil || result.Doubled != 1 || result.Lost != 0 {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
}

func TestAStrangeMessageFailsTheRunAndIsNotAcked(t *testing.T) {
	broker, config := startBroker(t, at(1, func(body []byte) [][]byte {
		body[100] ^= 1
		return [][]byte{body}
	}))
	if _, err := Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "damaged") || broker.acked() != 0 {
		t.Fatalf("got %v after %d acks", err, broker.acked())
	}
}

func TestADrainChecksWhatAnotherRunFilled(t *testing.T) {
	_, fill := startBroker(t, at(7, func(body []byte) [][]byte { return [][]byte{body, body} }))
	drain := fill
	fill.FillOnly, drain.DrainOnly = true, true
	if result, err := Run(t.Context(), fill); err != nil || result.Confirmed != 205 || result.Consumed != 0 {
		t.Fatalf("fill: got %+v, %v", result, err)
	}
	if result, err := Run(t.Context(), drain); err == nil || result == nil || result.Consumed != 205 || result.Doubled != 1 {
		t.Fatalf("drain: got %+v, %v", result, err)
	}
}

func TestBodiesDoNotCompress(t *testing.T) {
	b := newBodies(128, 0)
	var plain []byte
	for n := range uint64(1000) {
		plain = b.append(plain, n, time.Second)
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestCompression)
	_, _ = w.Write(plain)
	if w.Close(); packed.Len() < len(plain)*97/100 {
		t.Errorf("%d bytes shrank to %d", len(plain), packed.Len())
	}
}

func TestPercentilesAreCloseAndNeverLow(t *testing.T) {
	var h histogram
	for i := 1; i <= 1000; i++ {
		h.add(time.Duration(i) * time.Millisecond)
	}
	l := h.summary()
	for want, got := range map[float64]float64{500: l.P50, 990: l.P99, 999: l.P999, 1000: l.Max} {
		if got < want || got > want*1.04 {
			t.Errorf("got %v ms, want %v", got, want)
		}
	}
}
