//go:build peers

package transfer

import (
	"testing"

	"github.com/stompd/stompd/internal/stompdtest/peers"
)

func TestActiveMQ(t *testing.T) {
	t.Parallel()
	killAndRunAgain(t, peers.ActiveMQ(t).Addr)
}
