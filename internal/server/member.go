package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/journal"
)

// member is a node of a replicated cluster.
type member struct {
	*Server
	// current is set before the HTTP port opens. It is replaced when the member rejoins, while the ports stay open.
	current  atomic.Pointer[ha.Node]
	rejoins  []time.Time
	election admin.Election
}

func (m *member) node() *ha.Node { return m.current.Load() }

func (m *member) run(ctx context.Context) (err error) {
	if err := checkCluster(m.cfg); err != nil {
		return err
	}
	state, err := m.open()
	if err != nil {
		return err
	}
	m.cfg.Queue.PostponeHousekeeping = func() bool { return m.node().WouldGoSolo() }
	m.cfg.Queue.MayRaiseFormat = func(format int) error { return m.node().MayRaiseFormat(format) }
	clients, err := m.openPorts(ctx)
	if err != nil {
		return errors.Join(err, m.node().Close())
	}
	defer func() {
		if err == nil { // else they may be waiting for a disk that hangs
			clients.wait()
		}
	}()
	defer clients.close()
	context.AfterFunc(ctx, clients.close) // at once, so that clients turn to a node that is staying
	clients.accept(func(conn net.Conn) { m.node().Serve(conn) })
	m.announce(clients)
	stopHistory := m.keepHistory()
	defer func() { stopHistory(err == nil) }()
	for {
		failure := m.node().Run(ctx, func(log journal.Log) (ha.Broker, error) {
			e, err := m.startEpoch(state, log, m.node().DiskFull)
			return broker{e}, err
		})
		if failure == nil || ctx.Err() != nil {
			return failure
		}
		if err := m.mayRejoin(failure); err != nil {
			return err
		}
		state, err = m.open()
		if err != nil {
			return fmt.Errorf("rejoining: %w", err)
		}
	}
}

func (m *member) clusterConfig() ha.Config {
	c := m.cfg.Cluster
	return ha.Config{
		Node:           c.Node,
		Members:        c.Members,
		Witness:        c.Witness,
		Remote:         c.Remote,
		FailureTimeout: c.FailureTimeout,
		Secret:         c.Secret,
		AlsoSecret:     c.AlsoSecret,
		ForbidSolo:     !c.AllowSolo,
		CatchUpBytes:   uint64(c.CatchUpBytes),
		MaxRelayed:     m.cfg.Session.Connections,
		Log:            m.log,
		TurnAway:       m.hub.TurnAway,
		Screen:         m.hub.Screen,
		Electing:       m.isElecting,
		ServeForwarded: m.serveForwarded,
		Profile:        m.profile,
	}
}

func (m *member) openPorts(ctx context.Context) (*listeners, error) {
	m.web.mux.HandleFunc("GET "+api.ClusterRoute.Path, auth.MonitorOnly(func(out http.ResponseWriter, in *http.Request) {
		admin.Answer(out, http.StatusOK, m.comparedStatus(in.Context()))
	}))
	m.web.mux.HandleFunc("POST "+api.HandoverRoute.Path, auth.AdminOnly(m.handOver))
	m.web.mux.HandleFunc("POST "+api.MembersRoute.Path, auth.AdminOnly(m.changeMembers))
	if err := m.web.open(ctx); err != nil {
		return nil, err
	}
	if isWitness(m.cfg) {
		return &listeners{}, nil
	}
	return m.listen(ctx)
}

func (m *member) handOver(out http.ResponseWriter, in *http.Request) {
	request, err := admin.Decode[api.Handover](out, in)
	if err != nil {
		admin.Refuse(out, err)
		return
	}
	live, err := m.node().HandOver(request.To)
	admin.Audit(m.log, "handover", auth.FromContext(in.Context()).Name(), in.RemoteAddr).Str("to", live).Err(err).Msg(admin.AuditMessage)
	if err != nil {
		admin.Refuse(out, err)
	} else {
		admin.Answer(out, http.StatusOK, api.Handover{To: live})
	}
}

func (m *member) status() ha.Status { return m.election.Reword(m.node().Status(), time.Now()) }
func (m *member) healthy() error    { return m.node().Err() }
func (m *member) diskFull() bool    { return m.node().DiskFull() }
func (m *member) ready() bool       { return m.node().Status().Serving }

func (m *member) isElecting(s ha.Status) bool {
	return admin.IsElecting(m.election.Reword(s, time.Now()))
}

func (m *member) backup() (io.ReadCloser, uint64, error) { return m.node().Backup() }

func (m *member) dialLive(ctx context.Context, user, remote string) (net.Conn, error) {
	return m.node().Forward(ctx, user, remote)
}

// broker is an epoch as ha sees it.
type broker struct{ *epoch }

func (b broker) Serve(conn net.Conn)   { b.serve(conn) }
func (b broker) Stop() error           { return b.stop() }
func (b broker) Done() <-chan struct{} { return b.engine.Done() }
