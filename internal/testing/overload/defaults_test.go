//go:build overload && linux

package overload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

func xs(count int) string { return string(largest[:count]) }

func numbered(format string, count int) string {
	var frames strings.Builder
	for i := range count {
		fmt.Fprintf(&frames, format, i)
	}
	return frames.String()
}

const sendHead = "SEND\ndestination:/topic/t\n"

// TestEachLimitAtItsDefault reaches each limit exactly, and then passes it by one.
func TestEachLimitAtItsDefault(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	const login, begin = "CONNECT\naccept-version:1.2\n\n\x00", "BEGIN\ntransaction:t\n\n\x00"
	const inTransaction = "SEND\ndestination:q\ntransaction:t\n\n"
	for _, c := range []struct {
		named  string
		limit  int
		frames func(size int) string
	}{
		{"max-body-size", 16 * mib, func(n int) string { return sendHead + "\n" + xs(n-1) + "x\x00" }},
		{"max-body-size", 16 * mib, func(n int) string { return fmt.Sprintf("%scontent-length:%d\n\n%sx\x00", sendHead, n, xs(n-1)) }},
		{"max-header-size", 64 << 10, func(n int) string { return sendHead + "k:" + xs(n-len(sendHead+"k:\n\n")) + "\n\n\x00" }},
		{"max-headers", 256, func(n int) string { return sendHead + numbered("%d:\n", n-1) + "\n\x00" }},
		{"max-connect-size", 16 << 10, func(n int) string { return "CONNECT\nk:" + xs(n-len("CONNECT\nk:\n\n\x00")) + "\n\n\x00" }},
		{"max-destination-size", 1 << 10, func(n int) string { return "SEND\ndestination:" + xs(n) + "\n\n\x00" }},
		{"max-duplicate-id-size", 1 << 10, func(n int) string { return sendHead + "dedup-id:" + xs(n) + "\n\n\x00" }},
		{"max-selector-size", 4 << 10, func(n int) string { return "SUBSCRIBE\ndestination:s\nselector:k='" + xs(n-4) + "'\n\n\x00" }},
		{"64", 64, func(n int) string {
			return "SUBSCRIBE\ndestination:s\nselector:" + strings.Repeat("(", n) + "k=1" + strings.Repeat(")", n) + "\n\n\x00"
		}},
		{"max-transactions", 64, func(n int) string { return numbered("BEGIN\ntransaction:%d\n\n\x00", n) }},
		{"max-transaction-frames", 100_000, func(n int) string { return begin + strings.Repeat(inTransaction+"\x00", n) }},
		{"max-transaction-size", 64 * mib, func(n int) string { // a frame counts its destination too
			return begin + strings.Repeat(inTransaction+xs(mib-1)+"\x00", 63) + inTransaction + xs(n-63*mib-1) + "\x00"
		}},
		{"max-subscriptions", 1000, func(n int) string { return numbered("SUBSCRIBE\ndestination:s\nid:%d\n\n\x00", n) }},
	} {
		try := func(size int) error {
			frames := c.frames(size)
			if !strings.HasPrefix(frames, "CONNECT") {
				frames = login + frames
			}
			p := gather(t, n.Addr, 1)[0]
			defer p.Close()
			return p.Ask(protocol.Receipt, "%sDISCONNECT\nreceipt:r\n\n\x00", frames)
		}
		if err := try(c.limit); err != nil {
			t.Errorf("at %s: %v", c.named, err)
		}
		if err := try(c.limit + 1); !peer.RefusedFor(err, c.named) {
			t.Errorf("over %s: %v", c.named, err)
		}
	}
}

func TestABackupRefusesClientsOverMaxConnections(t *testing.T) {
	t.Parallel()
	_, backup := process.StartPair(t, "--max-connections", "2").Roles()
	loggedIn(t, backup.Addr, 2)
	if err := gather(t, backup.Addr, 1)[0].LogIn(); !peer.RefusedFor(err, "max-connections") {
		t.Errorf("one client too many got %v", err)
	}
}
