package main

import (
	"crypto/tls"
	"os"
	"time"

	"github.com/stompd/stompd/internal/cli/shell"
	"github.com/stompd/stompd/internal/credentials"
)

// loginFlags are shared by the commands that speak STOMP. Their variables do not start with
// STOMPD_, which is for the settings of the broker.
type loginFlags struct {
	Login    string   `env:"STOMP_LOGIN" help:"The user to connect as."`
	Passcode string   `env:"STOMP_PASSCODE" help:"That user's passcode."`
	Header   []string `short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header to add. May be repeated."`
	tlsFlags
}

type brokerFlags struct {
	Address []string      `short:"a" env:"STOMP_ADDRESS" default:"127.0.0.1:61613" placeholder:"HOST:PORT" help:"The broker, or each data node of a cluster (default: ${default})."`
	Timeout time.Duration `default:"5s" help:"How long to keep trying when no broker answers."`
	loginFlags
}

func (f brokerFlags) connection() (shell.Connection, error) {
	keys, err := f.config()
	return shell.Connection{Addresses: f.Address, Login: f.Login, Passcode: f.Passcode, TLS: keys, Timeout: f.Timeout, Notices: os.Stderr}, err
}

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
