package server

import (
	"context"
	"net"

	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/metrics"
	"github.com/stompd/stompd/internal/auth"
)

// addAdmin adds the operator's routes.
func (s *server) addAdmin(n node) {
	s.admin = admin.New(s.web.mux, admin.Options{Log: s.log, Hub: s.hub, Config: s.cfg, DialLive: n.dialLive, Backup: n.backup})
	s.metrics = metrics.New(metrics.Sources{
		Version: s.version, Status: n.standing, Engine: s.admin.Engine, Connections: s.hub.Count,
		Dir: s.cfg.Data, MinFreeBytes: s.cfg.MinFreeDisk, Destinations: s.cfg.MetricsDestinations,
	})
	s.web.mux.Handle("GET /metrics", auth.AdminOnly(s.metrics.ServeHTTP))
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
