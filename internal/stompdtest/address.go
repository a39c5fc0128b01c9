package stompdtest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// Address returns a loopback address that is this test's alone, also while nothing listens on it.
//
// The port lies below those that the system gives to outgoing connections. Holding the UDP port
// of the same number keeps other tests, in any process, from choosing it.
func Address(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.N(12000))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			t.Cleanup(func() { claim.Close() })
			return address
		}
		claim.Close()
	}
	t.Fatal("found no free port")
	return ""
}
