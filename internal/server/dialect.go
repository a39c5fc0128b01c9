package server

import (
	"net"

	"github.com/stompd/stompd/internal/dialect"
)

// withDialect returns a serve function whose connections tell a listener's dialect: see dialect.Of.
func withDialect(name string, serve func(net.Conn)) func(net.Conn) {
	if name == dialect.None {
		return serve
	}
	return func(conn net.Conn) {
		secured, isTLS := conn.(tlsConn)
		if isTLS {
			serve(dialectTLSConn{secured, dialectName(name)})
		} else {
			serve(dialectTCPConn{conn.(*net.TCPConn), dialectName(name)})
		}
	}
}

type dialectName string

func (name dialectName) Dialect() string { return string(name) }

// These embed the concrete types, to keep half-closing, gathered writes and the certificate's name.
type (
	dialectTCPConn struct {
		*net.TCPConn
		dialectName
	}
	dialectTLSConn struct {
		tlsConn
		dialectName
	}
)
