package session

import (
	"testing"

	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
)

// A data directory may hold such a header, from a move to a name with a NUL.
func TestAStoredNULDoesNotReachTheWire(t *testing.T) {
	stored := message.Headers("original-destination:/queue/a\x00b\nkept:1\n")
	for _, version := range []protocol.Version{protocol.V10, protocol.V11, protocol.V12} {
		if got, want := string(appendUserHeaders(nil, version, stored)), "original-destination:/queue/ab\nkept:1\n"; got != want {
			t.Errorf("on %v got %q, want %q", version, got, want)
		}
	}
}
