package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"github.com/stompd/stompd/internal/config"
)

const (
	// handOverTime is how long a standby tries for an address: a dying process may give up its
	// lock before its sockets.
	handOverTime  = 5 * time.Second
	retryInterval = 20 * time.Millisecond
)

// checkAddresses finds a bad address at the start, which for a standby is long before it binds.
func checkAddresses(ctx context.Context, endpoints []config.Endpoint) error {
	for _, e := range endpoints {
		host, _, _ := net.SplitHostPort(e.Address)
		probe, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			return fmt.Errorf("--%s %s: not an address of this machine: %w", e.Setting, e.Address, err)
		}
		probe.Close()
	}
	return nil
}

// bind listens on the address that a setting gave. Only a standby waits for it to come free.
func (s *server) bind(ctx context.Context, setting, address string) (net.Listener, error) {
	for start := time.Now(); ; time.Sleep(retryInterval) {
		l, err := net.Listen("tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) {
			return l, err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if !s.cfg.Standby || time.Since(start) > handOverTime {
			return nil, fmt.Errorf("%s is in use: stop the program that has it, or choose another --%s", address, setting)
		}
	}
}

// listeners are the STOMP ports and the connections that came from them.
type listeners struct {
	log     zerolog.Logger
	sockets []socket
	ration  *semaphore.Weighted // of the connections of all sockets together
	running sync.WaitGroup

	// These are for TLS handshakes.
	open       context.Context
	stop       context.CancelFunc
	refusals   zerolog.Logger
	shaking    atomic.Int64
	maxShaking int64
}

type socket struct {
	net.Listener
	tls     *tls.Config // nil for none
	dialect string
}

// listen binds the STOMP ports. Connections queue up until accept.
func (s *server) listen(ctx context.Context) (*listeners, error) {
	l := &listeners{log: s.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})}
	l.refusals, l.maxShaking = s.sampledLog(), int64(s.cfg.Session.Connections)
	l.ration = newRation(s.files.stomp)
	l.open, l.stop = context.WithCancel(ctx)
	for _, e := range s.endpoints[1:] {
		bound, err := s.bind(ctx, e.Setting, e.Address)
		if err != nil {
			l.close()
			return nil, err
		}
		l.sockets = append(l.sockets, socket{newRationed(bound, l.ration), s.tlsFor(e.TLS), e.Dialect})
		s.log.Info().Stringer("address", bound.Addr()).Bool("tls", e.TLS != nil).Str("dialect", e.Dialect).Msg("listening for STOMP")
	}
	return l, nil
}

// accept runs serve for each connection, in a goroutine of its own, until close. serve returns when
// it has closed the connection.
func (l *listeners) accept(serve func(net.Conn)) {
	for _, socket := range l.sockets {
		l.running.Go(func() { l.acceptFrom(socket, withDialect(socket.dialect, serve)) })
	}
}

func (l *listeners) acceptFrom(socket socket, serve func(net.Conn)) {
	for {
		conn, err := socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			l.log.Error().Err(err).Msg("cannot accept a connection; if files have run out, raise ulimit -n")
			time.Sleep(retryInterval)
			continue
		}
		limitUnsent(conn)
		l.running.Go(func() {
			defer l.ration.Release(1)
			if socket.tls == nil {
				serve(conn)
			} else {
				l.secure(conn, socket.tls, serve)
			}
		})
	}
}

// limitUnsent keeps the kernel from holding megabytes for each client that does not read, which a
// container counts as ours. What is in flight, and so the speed of a long link, is not limited.
func limitUnsent(conn net.Conn) {
	const unsentBytes = 512 << 10
	if raw, err := conn.(*net.TCPConn).SyscallConn(); err == nil {
		// A system without the option serves clients all the same.
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes)
		})
	}
}

// close takes no more connections. It may be repeated.
func (l *listeners) close() {
	for _, socket := range l.sockets {
		socket.Close()
		l.stop()
	}
}

// wait returns once close has been called and every serve has returned.
func (l *listeners) wait() { l.running.Wait() }
