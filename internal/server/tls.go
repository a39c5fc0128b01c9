package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/credentials"
	"github.com/stompd/stompd/internal/plaintext"
)

const (
	expiryNotice     = 14 * 24 * time.Hour
	handshakeTimeout = 10 * time.Second
)

func readTLS(files config.TLS) (*tls.Config, error) {
	keyFile := cmp.Or(files.Key, files.Cert)
	pair, err := credentials.KeyPair(files.Cert, keyFile)
	if err != nil {
		return nil, fmt.Errorf("%s must hold a certificate and %s its key, in PEM form with no passphrase: %w", files.Cert, keyFile, err)
	}
	now := time.Now()
	leaf := pair.Leaf
	if now.After(leaf.NotAfter) || now.Before(leaf.NotBefore) {
		return nil, fmt.Errorf("the certificate in %s is valid only from %s to %s: renew it, or check the clock",
			files.Cert, leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	// A resumed session would skip the check against authorities that have since been reloaded.
	keys := &tls.Config{Certificates: []tls.Certificate{pair}, SessionTicketsDisabled: true}
	if files.ClientCA == "" {
		return keys, nil
	}
	keys.ClientAuth = tls.VerifyClientCertIfGiven
	if files.ClientCertRequired {
		keys.ClientAuth = tls.RequireAndVerifyClientCert
	}
	keys.ClientCAs, err = readAuthorities(files.ClientCA)
	return keys, err
}

// readAuthorities is stricter than AppendCertsFromPEM, which would take a file that is half written.
func readAuthorities(path string) (*x509.CertPool, error) {
	text, err := plaintext.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	count := 0
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			pool.AddCert(certificate)
			count++
		}
	}
	if count == 0 || count != strings.Count(string(text), "-----BEGIN") {
		return nil, fmt.Errorf("%s must hold whole certificates in PEM form, and nothing else", path)
	}
	return pool, nil
}

// tlsFor gives each handshake the certificates of the latest reload. It is nil if files is.
func (s *Server) tlsFor(files *config.TLS) *tls.Config {
	if files == nil {
		return nil
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return s.access.Load().tls[*files], nil
	}}
}

// secure shakes hands before serve. It does so here, and not at the first read, because a backup
// must tell the live node who the client is before it relays a byte.
func (l *listeners) secure(conn net.Conn, keys *tls.Config, serve func(net.Conn)) {
	secured, err := l.shakeHands(conn, keys)
	if err == nil {
		serve(secured)
		return
	}
	defer conn.Close()
	if !errors.Is(err, io.EOF) && l.open.Err() == nil { // a load balancer's probe only connects
		l.refusals.Warn().Stringer("remote", conn.RemoteAddr()).Err(err).Msg("TLS handshake failed")
	}
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_ = conn.SetDeadline(time.Now().Add(time.Second)) // whatever fails here, the client is gone
		_, _ = io.WriteString(conn, needsTLS(plain.RecordHeader[:]))
	}
	// To close with input unread would reset the connection, and could destroy the reason.
	_ = conn.(*net.TCPConn).CloseWrite()
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, conn)
}

func (l *listeners) shakeHands(conn net.Conn, keys *tls.Config) (net.Conn, error) {
	defer l.handshakes.Add(-1)
	if l.handshakes.Add(1) > l.maxHandshakes {
		conn.Close()
		return nil, errors.New("too many handshakes at once (max-connections)")
	}
	ctx, cancel := context.WithTimeout(l.open, handshakeTimeout)
	defer cancel()
	secured := tls.Server(conn, keys)
	return tlsConn{secured}, secured.HandshakeContext(ctx)
}

// tlsConn is a client that may have a certificate.
type tlsConn struct{ *tls.Conn }

func (c tlsConn) Identity() string { return auth.Identity(new(c.ConnectionState())) }

// CloseWrite gives up sooner than tls.Conn's, which waits five seconds for a client that never reads.
func (c tlsConn) CloseWrite() error {
	giveUp := time.AfterFunc(time.Second, func() { c.Close() })
	defer giveUp.Stop()
	return c.Conn.CloseWrite()
}

// Close does not wait to say goodbye, which is for CloseWrite.
func (c tlsConn) Close() error { return c.NetConn().Close() }
