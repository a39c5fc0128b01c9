package server

import (
	"cmp"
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
	"golang.org/x/sync/semaphore"

	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/admin/console"
)

// handlerPatience is how long closing the port waits for requests to notice.
const handlerPatience = time.Second

// web is the HTTP port. One goroutine opens and closes it.
type web struct {
	server *Server
	mux    *http.ServeMux

	// These are set while the port is open.
	http    *http.Server
	address string
	ration  *semaphore.Weighted
	served  chan struct{} // closed when http accepts no more
}

func newWeb(s *Server) *web { return &web{server: s, mux: http.NewServeMux()} }

// addStatus adds the routes that tell how a node is, its profiles, and the console.
func (w *web) addStatus(n node) {
	w.mux.HandleFunc("GET "+api.StatusRoute.Path, func(out http.ResponseWriter, _ *http.Request) {
		s := n.status()
		admin.Answer(out, http.StatusOK, api.Status{Role: s.Role, Epoch: s.Epoch, FailoverReady: s.FailoverReady, Version: w.server.version, Format: s.Format, DiskFull: n.diskFull()})
	})
	w.mux.Handle("GET /healthz", probe(n.healthy))
	ready := func() error {
		if !n.ready() {
			return notServing(n.status())
		}
		return n.healthy()
	}
	w.mux.Handle("GET /readyz", probe(ready))
	w.mux.Handle("GET /caughtupz", probe(func() error {
		if !w.server.cfg.IsMember() {
			return ready()
		}
		return cmp.Or(n.healthy(), caughtUp(n.status()))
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
	socket, err := w.server.bind(ctx, "http", w.server.endpoints[0].Address)
	if err != nil {
		return err
	}
	w.serve(socket)
	return nil
}

// openNow is open with no wait for the address to come free.
func (w *web) openNow() error {
	socket, err := net.Listen("tcp", w.server.endpoints[0].Address)
	if err != nil {
		return err
	}
	w.serve(socket)
	return nil
}

func (w *web) serve(socket net.Listener) {
	ration := newRation(w.server.files.http)
	socket = newRationed(socket, ration)
	keys := w.server.tlsFor(w.server.endpoints[0].TLS)
	if keys != nil {
		socket = tls.NewListener(socket, keys)
	}
	server := &http.Server{
		Handler:           admin.Patient(w.server.guard().Wrap(w.mux), w.server.httpPatience),
		ReadTimeout:       w.server.httpPatience,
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
	w.http = server
	w.address = socket.Addr().String()
	w.ration = ration
	w.served = make(chan struct{})
	go func() {
		defer close(w.served)
		if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			w.server.log.Error().Err(err).Msg("the HTTP port has failed")
		}
	}()
	context.AfterFunc(w.server.failed, func() { server.Close() })
	w.server.log.Info().Str("address", w.address).Bool("tls", keys != nil).Msg("listening for HTTP")
}

// close ends every request. It may be repeated.
func (w *web) close() {
	if w.http == nil {
		return
	}
	w.http.Close()
	w.http = nil
	<-w.served
	// The ration is whole again once every connection's goroutine is done. One may wait for a hung disk.
	patience, cancel := context.WithTimeout(context.Background(), handlerPatience)
	defer cancel()
	_ = w.ration.Acquire(patience, int64(w.server.files.http))
}

// warnings logs what net/http has to say, which is mostly that a TLS handshake failed.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Str("cause", strings.TrimSpace(string(line))).Msg("HTTP connection failed")
	return len(line), nil
}
