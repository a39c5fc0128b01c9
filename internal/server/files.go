package server

import (
	"context"
	"fmt"
	"net"

	"golang.org/x/sync/semaphore"
)

// fileBudget shares out the process's limit on open files. Were sockets free to take them all, the
// store could not open its next table, and receipts would stop.
type fileBudget struct {
	limit       int
	tables      int // that the store keeps open
	http        int // sockets accepted on the HTTP port
	stomp       int // sockets accepted on the STOMP ports
	connections int // those of them that are served; the rest are being told that they are too many
}

const (
	// ownFiles are for listeners, logs, locks, and the tables that are being written.
	ownFiles = 64
	// clusterFiles are for the links between members, and the handshakes on the cluster port.
	clusterFiles = 96
	// leastFiles leaves a member of a cluster about 80 connections.
	leastFiles = 512
)

func budgetFiles(limit int, member bool) (fileBudget, error) {
	if limit < leastFiles {
		return fileBudget{}, fmt.Errorf("this process may open %d files, and needs at least %d: raise ulimit -n, or LimitNOFILE under systemd", limit, leastFiles)
	}
	b := fileBudget{limit: limit, tables: min(max(limit/8, 80), 1000), http: limit / 32}
	turnedAway := min(limit/32, 256)
	sockets := limit - ownFiles - b.tables
	if member {
		// A socket that is relayed or forwarded has a second one, to the live node. There, that
		// one comes on top of the live node's own.
		sockets = (sockets - clusterFiles) / 2
	}
	b.stomp = sockets - b.http
	b.connections = b.stomp - turnedAway
	return b, nil
}

// fitFiles makes the budget, and lowers max-connections to what that allows.
func (s *Server) fitFiles() error {
	limit, err := openFileLimit()
	if err != nil {
		return fmt.Errorf("reading the limit on open files: %w", err)
	}
	s.files, err = budgetFiles(limit, s.cfg.IsMember())
	if err != nil {
		return err
	}
	wanted := s.cfg.Session.Connections
	if wanted <= s.files.connections || isWitness(s.cfg) {
		return nil
	}
	s.cfg.Session.Connections = s.files.connections
	event := s.log.Info()
	if s.cfg.Given("max-connections") {
		event = s.log.Warn()
	}
	event.Int("from", wanted).Int("to", s.files.connections).Int("open_files", limit).
		Msg("max-connections is lowered to fit the limit on open files; for more, raise ulimit -n, or LimitNOFILE under systemd")
	return nil
}

// rationed is a listener that accepts only while its ration has a socket left. Further clients wait
// in the kernel's backlog, where they take no file. Whoever closes a socket releases it to the ration.
type rationed struct {
	net.Listener
	ration *semaphore.Weighted
	open   context.Context
	stop   context.CancelFunc
}

func newRation(sockets int) *semaphore.Weighted { return semaphore.NewWeighted(int64(sockets)) }

func newRationed(l net.Listener, ration *semaphore.Weighted) *rationed {
	open, stop := context.WithCancel(context.Background())
	return &rationed{Listener: l, ration: ration, open: open, stop: stop}
}

func (r *rationed) Accept() (net.Conn, error) {
	if r.ration.Acquire(r.open, 1) != nil {
		return nil, net.ErrClosed
	}
	conn, err := r.Listener.Accept()
	if err != nil {
		r.ration.Release(1)
	}
	return conn, err
}

func (r *rationed) Close() error {
	r.stop()
	return r.Listener.Close()
}
