// Package server wires the broker together: listeners, sessions, the engine, the journal, and the
// node that decides when this process is live.
package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/metrics"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/session"
)

// node is one way of being live or not: alone, or as a member of a cluster.
type node interface {
	// run opens the listeners and serves until ctx ends or the node cannot go on.
	run(ctx context.Context) error
	// standing has no members on a node that is not in a cluster.
	standing() ha.Status
	// healthy says what is wrong with the process.
	healthy() error
	// ready reports whether a client could be served now.
	ready() bool
	// backup is admin.Options.Backup.
	backup() (io.ReadCloser, uint64, error)
	// dialLive is admin.Options.DialLive.
	dialLive(ctx context.Context, user, remote string) (net.Conn, error)
}

// server is what every kind of node works with.
type server struct {
	version string
	cfg     *config.Config
	log     zerolog.Logger
	hub     *session.Hub
	web     *web
	admin   *admin.API
	metrics *metrics.Metrics
	files   fileBudget

	users     *auth.Users
	endpoints []config.Endpoint // the HTTP port, then the STOMP ports
	access    atomic.Pointer[access]
}

// Run is the broker. It returns nil after an orderly stop, which the end of ctx asks for.
func Run(ctx context.Context, cfg *config.Config, version string) error {
	log, closeLog := newLogger(os.Stderr, cfg.LogLevel, cfg.LogFormat)
	defer closeLog()
	s := &server{cfg: cfg, version: version, log: log}
	for _, warning := range cfg.Warnings {
		s.log.Warn().Msg(warning)
	}
	if err := s.openAccess(ctx); err != nil {
		return err
	}
	if err := checkAddresses(ctx, s.endpoints); err != nil {
		return err
	}
	running, ended := context.WithCancel(ctx)
	defer ended()
	tuneCollector(running)
	go returnMemory(running)
	s.fitMemory()
	if err := s.fitFiles(); err != nil {
		return err
	}

	sessions := cfg.Session
	sessions.Log, sessions.Server = s.log, "stompd/"+version
	sessions.Users = s.users
	s.hub = session.NewHub(sessions)
	s.web = newWeb(s)
	defer s.web.close()
	n := s.newNode()
	s.web.report(n)
	s.addAdmin(n)

	s.log.Info().Str("version", version).Str("data", cfg.Data).Int("pid", os.Getpid()).Msg("starting")
	if err := n.run(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
		return err
	}
	s.log.Info().Msg("stopped")
	return nil
}

func (s *server) newNode() node {
	if isMember(s.cfg) {
		return &member{server: s}
	}
	return &lone{server: s}
}

func (s *server) storeOptions(machine journal.Machine) journal.Options {
	return journal.Options{
		Dir:          s.cfg.Data,
		Log:          s.log,
		Machine:      machine,
		MinFreeBytes: uint64(s.cfg.MinFreeDisk),
		MemoryBytes:  s.cfg.StoreBytes,
		OpenTables:   s.files.tables,
	}
}

func isWitness(cfg *config.Config) bool {
	return isMember(cfg) && cfg.Cluster.Node == cfg.Cluster.Witness
}
