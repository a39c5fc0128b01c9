package protocol

import (
	"strings"
	"testing"
)

// endless repeats its text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(b []byte) (int, error) {
	n := copy(b, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func smallSends() *Reader {
	send := "SEND\ndestination:/queue/orders\nreceipt:123456\npersistent:true\n_AMQ_DUPL_ID:p1-123456\n" +
		"content-length:128\n\n" + strings.Repeat("x", 128) + "\x00\n"
	r := NewReader(&endless{text: strings.Repeat(send, 256)}, FromClient, DefaultLimits())
	r.Version = V12
	return r
}

func TestAllocatesNothingForAFrame(t *testing.T) {
	r := smallSends()
	allocations := testing.AllocsPerRun(5000, func() {
		if _, err := r.Read(); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations a frame", allocations)
	}
}

func TestBufferFollowsWhatHasArrived(t *testing.T) {
	const size = 10_000_000
	source := pieces{"SEND\ncontent-length:10000000\n\n", strings.Repeat("x", size), "\x00"}
	r := NewReader(&source, FromClient, DefaultLimits())
	var f *Frame
	for f == nil {
		err := r.Fill()
		if arrived := len(r.Buffered()); len(r.buffer) > min(max(2*arrived, borrowedBytes), size+2*ownBytes) {
			t.Fatalf("a buffer of %d bytes for the %d that have arrived", len(r.buffer), arrived)
		}
		if err == nil {
			f, err = r.Next()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(f.Body) != size {
		t.Errorf("a body of %d bytes", len(f.Body))
	}
	if _, err := r.Read(); err == nil || len(r.buffer) != ownBytes || r.parser.frame.Body != nil {
		t.Errorf("waiting on a buffer of %d bytes, with error %v", len(r.buffer), err)
	}
}

func BenchmarkRead(b *testing.B) {
	r := smallSends()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.Read(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestBorrowingForetellsTheBuffer(t *testing.T) {
	limits := DefaultLimits()
	source := pieces{"SEND\n\n", strings.Repeat("x", limits.BodyBytes), "\x00"}
	r := NewReader(&source, FromClient, limits)
	for f := (*Frame)(nil); f == nil; {
		foretold := max(r.Borrowing(), ownBytes)
		err := r.Fill()
		if err == nil {
			f, err = r.Next()
		}
		if err != nil || len(r.buffer) != foretold || foretold > limits.BodyBytes+2*ownBytes {
			t.Fatalf("a buffer of %d bytes where %d were foretold, and error %v", len(r.buffer), foretold, err)
		}
	}
}
