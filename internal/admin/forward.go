package admin

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
)

// forwarded marks, in its context, a request that must not be forwarded again.
type forwarded struct{}

var silent = log.New(io.Discard, "", 0)

// onLive runs a handler on the live node: here, or by forwarding the request and streaming the answer.
func (a *API) onLive(handler http.HandlerFunc) http.HandlerFunc {
	return func(out http.ResponseWriter, in *http.Request) {
		if a.epoch.Load() != nil {
			handler(out, in)
			return
		}
		if in.Context().Value(forwarded{}) != nil {
			Refuse(out, errNotLive)
			return
		}
		conn, err := a.DialLive(in.Context(), auth.FromContext(in.Context()).Name(), in.RemoteAddr)
		switch {
		case err != nil:
			Refuse(out, failure(api.CodeNotLive, "%v", err))
		case conn == nil:
			handler(out, in)
		default:
			defer conn.Close()
			proxyOver(conn).ServeHTTP(out, in)
		}
	}
}

func proxyOver(conn net.Conn) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: "live"})
			r.Out.URL.RawQuery = r.In.URL.RawQuery // whole, so that a bad one is refused and not trimmed
			r.Out.Header = http.Header{"Content-Type": r.In.Header["Content-Type"]}
		},
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
			DisableKeepAlives: true, DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorLog:      silent,
		ErrorHandler:  func(out http.ResponseWriter, in *http.Request, _ error) { Refuse(out, interrupted(in.Method)) },
	}
}

// ServeForwarded answers the request that another node sends on conn, and returns when that is
// over. The request's context comes from ctx, which says who the user is.
func ServeForwarded(ctx context.Context, conn net.Conn, routes http.Handler) {
	listener := &oneConn{conn: conn, over: make(chan struct{})}
	end := sync.OnceFunc(func() { close(listener.over) })
	server := &http.Server{
		Handler: Patient(routes, Patience), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: Patience, ErrorLog: silent,
		BaseContext: func(net.Listener) context.Context { return context.WithValue(ctx, forwarded{}, true) },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				end()
			}
		},
	}
	server.SetKeepAlivesEnabled(false)
	_ = server.Serve(listener) // always the listener's end
}

// oneConn is a listener with a single connection, and ends when that has.
type oneConn struct {
	conn     net.Conn
	accepted bool
	over     chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.over
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
