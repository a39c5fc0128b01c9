package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stompd/stompd/internal/cli/shell"
	"github.com/stompd/stompd/internal/credentials"
)

// loginFlags are shared by the commands that speak STOMP. The flags for the HTTP port, api.Flags, have
// the same names. Their variables do not start with STOMPD_, which is for the settings of the broker.
type loginFlags struct {
	User         string   `placeholder:"NAME" help:"Who to log in as. The password comes from --password-file, a variable or a prompt."`
	PasswordFile string   `placeholder:"FILE" help:"A file whose first line is the password. STOMP_PASSCODE_FILE may name it."`
	Login        string   `env:"STOMP_LOGIN" placeholder:"NAME" help:"The same as --user, but it never prompts."`
	Passcode     string   `env:"STOMP_PASSCODE" placeholder:"TEXT" help:"The password. Other users can see a flag, so prefer the variable."`
	Header       []string `short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header to add. May be repeated."`
	tlsFlags
}

// AfterApply, which kong calls, leaves the user and the password in Login and Passcode, wherever they came from.
func (f *loginFlags) AfterApply(ctx context.Context, line *kong.Context) (err error) {
	login := credentials.Login{User: cmp.Or(f.User, f.Login), PasswordFile: f.PasswordFile}
	if f.PasswordFile == "" && hasFlag(line, "passcode") {
		login.Password = f.Passcode
	}
	f.Login = login.User
	shared := credentials.STOMPLogin()
	if hasFlag(line, "passcode") { // even an empty one overrides its variable
		shared.Password = ""
	}
	if f.User == "" {
		shared.User = "" // --login goes with the variables' password, whoever STOMP_LOGIN is
		f.Passcode, err = login.OrPasswordOf(shared).Read()
	} else {
		f.Passcode, err = login.OrPasswordOf(shared).OrPasswordOf(credentials.AdminLogin()).ReadOrAsk(ctx)
	}
	return err
}

// hasFlag reports whether one of the flags is on the command line, and so has not come from a variable.
func hasFlag(line *kong.Context, names ...string) bool {
	return slices.ContainsFunc(line.Path, func(part *kong.Path) bool {
		return part.Flag != nil && slices.Contains(names, part.Flag.Name)
	})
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
