package bench_test

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
)

// longLink is the network between two sites. It delays bytes without limiting their rate, and when it is
// cut they stop in silence.
type longLink struct {
	delay time.Duration
	cut   atomic.Bool
}

const (
	parcelBytes = 256 << 10
	maxParcels  = 1024 // on their way, in one direction of one connection
)

type parcel struct {
	buffer *[parcelBytes]byte
	size   int
	due    time.Time
}

var parcelBuffers = sync.Pool{New: func() any { return new([parcelBytes]byte) }}

// divertible returns a stompd whose links to other members can be given a detour.
func divertible(b *testing.B) string {
	binary, err := process.Compile("cmd/stompd", "torture")
	if err != nil {
		b.Fatal(err)
	}
	return binary
}

// detour returns the environment variable with which such a binary reaches a member over the link.
func (l *longLink) detour(b *testing.B, member string) string {
	_, address, _ := strings.Cut(member, "=")
	_, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf("TORTURE_DETOUR_%s=%s", port, l.to(b, address))
}

// to returns an address that leads over the link to another, until the benchmark ends.
func (l *longLink) to(b *testing.B, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			callee, err := net.Dial("tcp", address)
			if err != nil {
				caller.Close()
				continue
			}
			go l.carry(callee, caller)
			go l.carry(caller, callee)
		}
	}()
	return listener.Addr().String()
}

// carry copies one direction, and closes both ends when that has ended.
func (l *longLink) carry(to, from net.Conn) {
	parcels := make(chan parcel, maxParcels)
	go func() {
		defer close(parcels)
		for {
			l.waitWhileCut()
			buffer := parcelBuffers.Get().(*[parcelBytes]byte)
			size, err := from.Read(buffer[:])
			if err != nil {
				return
			}
			parcels <- parcel{buffer, size, time.Now().Add(l.delay)}
		}
	}()
	for p := range parcels {
		time.Sleep(time.Until(p.due))
		l.waitWhileCut()
		if _, err := to.Write(p.buffer[:p.size]); err != nil {
			from.Close()
		}
		parcelBuffers.Put(p.buffer)
	}
	to.Close()
	from.Close()
}

func (l *longLink) waitWhileCut() {
	for l.cut.Load() {
		time.Sleep(20 * time.Millisecond)
	}
}
