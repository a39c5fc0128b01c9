package process

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// Address returns a loopback address that is this test's alone, also while nothing listens on it.
func Address(t testing.TB) string {
	t.Helper()
	address, claim, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { claim.Close() })
	return address
}

// Reserve returns a loopback address that is the caller's until it closes the claim.
//
// The port lies below those that the system gives to outgoing connections. Holding the UDP port
// of the same number keeps other tests, in any process, from choosing it.
func Reserve() (address string, claim io.Closer, err error) {
	for range 1000 {
		address = fmt.Sprintf("127.0.0.1:%d", 20000+rand.N(12000))
		claim, err = net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			return address, claim, nil
		}
		claim.Close()
	}
	return "", nil, errors.New("found no free port")
}
