package main

import (
	"crypto/tls"

	"github.com/stompd/stompd/internal/credentials"
)

type tlsFlags struct {
	TLS     bool   `env:"STOMP_TLS" help:"Use TLS. The other TLS flags imply it."`
	TLSCA   string `env:"STOMP_TLS_CA" name:"tls-ca" placeholder:"FILE" help:"Trust these certificates instead of the system's."`
	TLSCert string `env:"STOMP_TLS_CERT" name:"tls-cert" placeholder:"FILE" help:"Show this client certificate."`
	TLSKey  string `env:"STOMP_TLS_KEY" name:"tls-key" placeholder:"FILE" help:"Its private key, unless that is in the same file."`
}

// config is nil if no flag asks for TLS.
func (f tlsFlags) config() (*tls.Config, error) {
	if f == (tlsFlags{}) {
		return nil, nil
	}
	return credentials.TLS(f.TLSCA, f.TLSCert, f.TLSKey)
}
