package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/admin/console"
)

// web is the HTTP port. One goroutine opens and closes it.
type web struct {
	server *server
	mux    *http.ServeMux
	http   *http.Server // nil until bound
}

func newWeb(s *server) *web { return &web{server: s, mux: http.NewServeMux()} }

// report adds the routes that tell how a node is, its profiles, and the console.
func (w *web) report(n node) {
	w.mux.HandleFunc("GET "+api.StatusRoute.Path, func(out http.ResponseWriter, _ *http.Request) {
		s := n.standing()
		admin.Answer(out, http.StatusOK, api.Status{Role: s.Role, Epoch: s.Epoch, FailoverReady: s.FailoverReady, Version: w.server.version})
	})
	w.mux.Handle("GET /healthz", probe(n.healthy))
	w.mux.Handle("GET /readyz", probe(func() error {
		if !n.ready() {
			return notServing(n.standing())
		}
		return n.healthy()
	}))
	admin.AddProfiles(w.mux)
	console.Add(w.mux)
}

func probe(problem func() error) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		if err := problem(); err != nil {
			http.Error(out, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(out, "ok")
		}
	}
}

// open starts serving, unless it already is.
func (w *web) open(ctx context.Context) error {
	if w.http != nil {
		return nil
	}
	return w.serve(w.server.bind(ctx, "http", w.server.endpoints[0].Address))
}

// try is open with no wait for the address to come free.
func (w *web) try() error { return w.serve(net.Listen("tcp", w.server.endpoints[0].Address)) }

func (w *web) serve(socket net.Listener, err error) error {
	if err != nil {
		return err
	}
	logger, keys := w.server.log, w.server.tlsFor(w.server.endpoints[0].TLS)
	ration := newRation(w.server.files.http)
	socket = newRationed(socket, ration)
	if keys != nil {
		socket = tls.NewListener(socket, keys)
	}
	w.http = &http.Server{
		Handler:           w.server.guard().Wrap(w.mux),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(warnings{w.server.sampledLog()}, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				ration.Release(1)
			}
		},
	}
	go func(h *http.Server) {
		if err := h.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			logger.Error().Err(err).Msg("the HTTP port has failed")
		}
	}(w.http)
	logger.Info().Stringer("address", socket.Addr()).Bool("tls", keys != nil).Msg("listening for HTTP")
	return nil
}

func (w *web) close() {
	if w.http != nil {
		w.http.Close()
		w.http = nil
	}
}

// warnings logs what net/http has to say, which is mostly that a TLS handshake failed.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Str("cause", strings.TrimSpace(string(line))).Msg("HTTP connection failed")
	return len(line), nil
}
