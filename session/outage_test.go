package session

import (
	"errors"
	"net"
	"testing"

	"github.com/stompd/stompd/internal/auth"
)

// dialScreened is a client that comes while no node is live. If it is let through, one is by then.
func (b *broker) dialScreened(name string) *peer {
	b.address()
	near, far := net.Pipe()
	b.serving.Go(func() {
		conn := b.hub.Screen(certified{far, func() string { return name }}, func() error { return errors.New("b is away") })
		if conn != nil {
			b.hub.Serve(conn, b.engine)
		}
	})
	return newPeer(b.t, near)
}

func TestOnlyAUserWhoAsksIsToldOfAnOutage(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.Users = auth.NewUsers([]auth.Account{{Name: "ann", Grants: everything(t)}})
	ask := encode("CONNECT", "", "accept-version:1.2", "explain-outage:true")

	user := b.dialScreened("ann")
	user.write(ask)
	user.expect("ERROR", "error-code:cluster-down", "message:b is away")

	stranger := b.dialScreened("nobody")
	stranger.write(ask)
	stranger.expect("ERROR", "error-code:login-failed")

	b.dialScreened("ann").connect().confirm("SEND", "", "destination:q")
}
