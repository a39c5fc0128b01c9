package server

import (
	"context"
	"net"

	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/auth"
)

// addAdmin adds the operator's routes.
func (s *server) addAdmin(n node) {
	s.admin = admin.New(s.web.mux, admin.Options{Log: s.log, Hub: s.hub, Config: s.cfg, DialLive: n.dialLive})
}

// serveForwarded answers a request that another member has taken from a user. The user's rights are
// those that this node knows.
func (s *server) serveForwarded(conn net.Conn, name string) {
	user, lifetime := s.users.Named(name), context.Background()
	if user != nil {
		lifetime = user.Lifetime()
	}
	admin.ServeForwarded(auth.NewContext(lifetime, user), conn, s.web.mux)
}
