// Package server wires the broker together: listeners, sessions, the engine, the journal, and the
// node that decides when this broker is live.
//
// It is a library, under both the command and the root package. So it takes no signal, reads no
// variable, changes nothing global and never exits.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/metrics"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue"
	"github.com/stompd/stompd/session"
)

// failedPatience is how long a node whose store has failed gets to end in order.
const failedPatience = 2 * time.Second

// Options say what to run.
type Options struct {
	Config  *config.Config
	Version string
	Log     io.Writer // nil for none
	FS      vfs.FS    // nil is the real disk
	// MemoryLimitMiB, unless 0, is all the memory that the broker may take. Defaults shrink to fit it.
	MemoryLimitMiB int64
}

// Addresses are where a broker listens, with the ports that the system chose.
type Addresses struct {
	STOMP string // the first listener; empty on a witness
	HTTP  string
}

// node is one way of being live or not: alone, or as a member of a cluster.
type node interface {
	// run opens the listeners and serves until ctx ends or the node cannot go on.
	run(ctx context.Context) error
	// status has no members on a node that is not in a cluster.
	status() ha.Status
	// healthy says what is wrong with the node.
	healthy() error
	// ready reports whether a client could be served now.
	ready() bool
	// diskFull reports whether sends are refused for lack of room.
	diskFull() bool
	// backup is admin.Options.Backup.
	backup() (io.ReadCloser, uint64, error)
	// dialLive is admin.Options.DialLive.
	dialLive(ctx context.Context, user, remote string) (net.Conn, error)
}

// Server is one broker, and what every kind of node works with.
type Server struct {
	version  string
	cfg      *config.Config
	fs       vfs.FS
	log      zerolog.Logger
	closeLog func()
	hub      *session.Hub
	web      *web
	admin    *admin.API
	metrics  *metrics.Metrics
	files    fileBudget

	memoryLimitMiB int64         // 0 for none
	httpPatience   time.Duration // admin.Patience, but in tests

	users     *auth.Users
	endpoints []config.Endpoint // the HTTP port, then the STOMP ports
	access    atomic.Pointer[access]
	reloading sync.Mutex // held from reading the files of access until it is replaced

	starting sync.Mutex    // held while an engine starts, and guards engine
	engine   *queue.Engine // nil unless this node is live

	listening chan Addresses
	// failed ends, with the cause, when the store has failed for good. Every socket is then closed
	// at once, as in a crash, since whoever serves it may be stuck in the store.
	failed context.Context
	fail   context.CancelCauseFunc
}

// New makes the checks that need neither the data directory nor the ports. Run must follow.
func New(ctx context.Context, options Options) (*Server, error) {
	s := &Server{cfg: options.Config, version: options.Version, fs: options.FS, httpPatience: admin.Patience, listening: make(chan Addresses, 1)}
	s.log, s.closeLog = newLogger(options.Log, s.cfg.LogLevel, s.cfg.LogFormat)
	s.failed, s.fail = context.WithCancelCause(context.Background())
	if err := s.prepare(ctx, options.MemoryLimitMiB); err != nil {
		s.closeLog()
		return nil, err
	}
	return s, nil
}

func (s *Server) prepare(ctx context.Context, memoryLimitMiB int64) error {
	s.warn(s.cfg.Warnings)
	if err := s.loadAccess(); err != nil {
		return err
	}
	if err := checkAddresses(ctx, s.endpoints); err != nil {
		return err
	}
	if memoryLimitMiB > 0 {
		s.fitMemory(memoryLimitMiB)
	}
	return s.fitFiles()
}

func (s *Server) fitMemory(limitMiB int64) {
	s.memoryLimitMiB = limitMiB
	fit := s.cfg.FitMemory(limitMiB)
	if isWitness(s.cfg) { // it holds no messages
		return
	}
	if fit.Lowered != "" {
		s.log.Info().Int64("limit_mib", limitMiB).Str("settings", fit.Lowered).Msg("defaults are lowered to fit the memory limit")
	}
	s.warn(fit.Warnings)
}

func (s *Server) warn(warnings []string) {
	for _, warning := range warnings {
		s.log.Warn().Msg(warning)
	}
}

// Listening gives one value, once Run accepts clients. A lone node is then live.
func (s *Server) Listening() <-chan Addresses { return s.listening }

func (s *Server) announce(clients *listeners) {
	s.listening <- Addresses{STOMP: clients.firstAddress(), HTTP: s.web.address}
}

// Run is the broker. It returns nil after an orderly stop, which the end of ctx asks for.
func (s *Server) Run(ctx context.Context) error {
	defer s.closeLog()
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { s.watchFiles(ctx) })
	ended := make(chan error, 1)
	go func() { ended <- s.runNode(ctx) }()
	select {
	case err := <-ended:
		return cmp.Or(context.Cause(s.failed), err)
	case <-s.failed.Done():
	}
	stop()
	select {
	case <-ended: //nolint:errcheck // its error follows from the failure
	case <-time.After(failedPatience):
		s.log.Error().Msg("the store does not close: its directory stays locked until this process ends")
	}
	return context.Cause(s.failed)
}

func (s *Server) runNode(ctx context.Context) error {
	s.hub = s.newHub()
	s.web = newWeb(s)
	defer s.web.close()
	n := s.newNode()
	s.web.addStatus(n)
	s.addAdmin(n)

	s.log.Info().Str("version", s.version).Str("data", s.cfg.Data).Int("pid", os.Getpid()).Msg("starting")
	err := n.run(ctx)
	interrupted := ctx.Err() != nil && errors.Is(err, context.Canceled)
	if err != nil && !interrupted {
		return err
	}
	s.log.Info().Msg("stopped")
	return nil
}

func (s *Server) newNode() node {
	if s.cfg.IsMember() {
		return &member{Server: s, election: admin.Election{Cluster: s.cfg.Cluster, Started: time.Now()}}
	}
	return &lone{Server: s}
}

func (s *Server) storeOptions(machine journal.Machine) journal.Options {
	return journal.Options{
		Dir:          s.cfg.Data,
		FS:           s.fs,
		Log:          s.log,
		Machine:      machine,
		MinFreeBytes: uint64(s.cfg.MinFreeDisk),
		MemoryBytes:  s.cfg.StoreBytes,
		OpenTables:   s.files.tables,
		Failed:       s.fail,
	}
}

func isWitness(cfg *config.Config) bool {
	return cfg.IsMember() && cfg.Cluster.Node == cfg.Cluster.Witness
}
