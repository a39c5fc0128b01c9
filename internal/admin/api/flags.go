package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/term"
)

const passwordVariable = "STOMPD_ADMIN_PASSWORD"

// Flags say how to reach the API. Commands embed them.
type Flags struct {
	HTTP         []string `group:"Reaching the broker:" env:"STOMPD_HTTP" default:"127.0.0.1:8161" placeholder:"URL" help:"The HTTP address of a node, as HOST:PORT or a URL. Several are tried in turn (default: ${default})."`
	User         string   `group:"Reaching the broker:" env:"STOMPD_ADMIN_USER" placeholder:"NAME" help:"Who to log in as. The password comes from --password-file, STOMPD_ADMIN_PASSWORD or a prompt."`
	PasswordFile string   `group:"Reaching the broker:" env:"STOMPD_ADMIN_PASSWORD_FILE" placeholder:"FILE" help:"A file whose first line is the password."`
	TLSCA        string   `group:"Reaching the broker:" env:"STOMPD_ADMIN_TLS_CA" name:"tls-ca" placeholder:"FILE" help:"Use TLS, and trust these certificates instead of the system's."`
	TLSCert      string   `group:"Reaching the broker:" env:"STOMPD_ADMIN_TLS_CERT" name:"tls-cert" placeholder:"FILE" help:"Use TLS, with this client certificate."`
	TLSKey       string   `group:"Reaching the broker:" env:"STOMPD_ADMIN_TLS_KEY" name:"tls-key" placeholder:"FILE" help:"Its private key, unless that is in the same file."`
}

// Client reads the files that the flags name, and asks for a password if it must.
func (f Flags) Client(ctx context.Context) (*Client, error) {
	urls, err := f.urls()
	if err != nil {
		return nil, err
	}
	keys, err := f.tlsConfig()
	if err != nil {
		return nil, err
	}
	password, err := f.password(ctx)
	if err != nil {
		return nil, err
	}
	// No connection is kept, so that a failure to connect is never mistaken for a request cut off.
	changes := &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableKeepAlives: true,
		TLSClientConfig: keys, TLSHandshakeTimeout: dialTimeout,
	}
	reads := changes.Clone()
	reads.ResponseHeaderTimeout = readTimeout
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		urls: urls, user: f.User, password: password,
		reads: &http.Client{Transport: reads, CheckRedirect: stay}, changes: &http.Client{Transport: changes, CheckRedirect: stay},
	}, nil
}

func (f Flags) urls() (urls []string, err error) {
	for _, address := range f.HTTP {
		switch address = strings.TrimSpace(address); {
		case strings.Contains(address, "://"):
		case f.TLSCA != "" || f.TLSCert != "":
			address = "https://" + address
		default:
			address = "http://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
			return nil, errors.New("--http takes HOST:PORT, or a URL such as https://broker:8161 with no user in it")
		}
		u.RawQuery = "" // the variable is also the broker's, for which it may name certificates
		urls = append(urls, strings.TrimRight(u.String(), "/"))
	}
	if len(urls) == 0 {
		return nil, errors.New("--http is empty: give it the HTTP address of a node")
	}
	return urls, nil
}

func (f Flags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if f.TLSCA != "" {
		text, err := os.ReadFile(f.TLSCA)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--tls-ca: %s holds no certificate in PEM form", f.TLSCA)
		}
	}
	if f.TLSCert != "" || f.TLSKey != "" {
		pair, err := tls.LoadX509KeyPair(f.TLSCert, cmp.Or(f.TLSKey, f.TLSCert))
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key, in PEM form: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (f Flags) password(ctx context.Context) (string, error) {
	switch password := os.Getenv(passwordVariable); {
	case f.User == "" && f.PasswordFile != "":
		return "", errors.New("--password-file needs --user")
	case f.PasswordFile != "":
		text, err := os.ReadFile(f.PasswordFile)
		if err != nil {
			return "", fmt.Errorf("--password-file: %w", err)
		}
		line, _, _ := strings.Cut(strings.TrimPrefix(string(text), "\uFEFF"), "\n")
		return strings.TrimSuffix(line, "\r"), nil
	case f.User == "" || password != "":
		return password, nil
	}
	return askPassword(ctx, f.User)
}

func askPassword(ctx context.Context, user string) (string, error) {
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", errors.New("--user needs a password, and there is no terminal to ask on: set " + passwordVariable + " or give --password-file")
	}
	fmt.Fprintf(os.Stderr, "Password for %q: ", user)
	defer fmt.Fprintln(os.Stderr)
	var password []byte
	typed := make(chan error, 1)
	go func() {
		var err error
		password, err = term.ReadPassword(terminal)
		typed <- err
	}()
	select {
	case err := <-typed:
		return string(password), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(terminal, before))
	}
}
