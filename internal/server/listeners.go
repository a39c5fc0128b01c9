package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/config"
)

const (
	// handOverTime is how long a standby tries for an address: a dying process may give up its
	// lock before its sockets.
	handOverTime  = 5 * time.Second
	retryInterval = 20 * time.Millisecond
)

// checkAddresses finds a bad or exposed address at the start, which for a standby is long before
// it binds.
func checkAddresses(ctx context.Context, cfg *config.Config) error {
	for i, address := range append([]string{cfg.HTTP}, cfg.Listen...) {
		setting := "listen"
		if i == 0 {
			setting = "http"
		}
		if err := checkAddress(ctx, address, cfg.AllowAnonymous); err != nil {
			return fmt.Errorf("--%s %s: %w", setting, address, err)
		}
	}
	return nil
}

func checkAddress(ctx context.Context, address string, allowAnonymous bool) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	if !resolved.IP.IsLoopback() && !allowAnonymous {
		return errors.New("this is beyond loopback, where anyone who can reach it could send and take messages. " +
			"Add --allow-anonymous if that is what you want")
	}
	resolved.Port = 0
	probe, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err != nil {
		return fmt.Errorf("not an address of this machine: %w", err)
	}
	return probe.Close()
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
	sockets []net.Listener
	running sync.WaitGroup
}

// listen binds the STOMP ports. Connections queue up until accept.
func (s *server) listen(ctx context.Context) (*listeners, error) {
	l := &listeners{log: s.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})}
	for _, address := range s.cfg.Listen {
		socket, err := s.bind(ctx, "listen", address)
		if err != nil {
			l.close()
			return nil, err
		}
		l.sockets = append(l.sockets, socket)
		s.log.Info().Stringer("address", socket.Addr()).Msg("listening for STOMP")
	}
	return l, nil
}

// accept runs serve for each connection, in a goroutine of its own, until close.
func (l *listeners) accept(serve func(net.Conn)) {
	for _, socket := range l.sockets {
		l.running.Go(func() {
			for {
				conn, err := socket.Accept()
				if errors.Is(err, net.ErrClosed) {
					return
				} else if err != nil {
					l.log.Error().Err(err).Msg("cannot accept a connection; if files have run out, raise ulimit -n")
					time.Sleep(retryInterval)
					continue
				}
				l.running.Go(func() { serve(conn) })
			}
		})
	}
}

// close takes no more connections. It may be repeated.
func (l *listeners) close() {
	for _, socket := range l.sockets {
		socket.Close()
	}
}

// wait returns once close has been called and every serve has returned.
func (l *listeners) wait() { l.running.Wait() }
