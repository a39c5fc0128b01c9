package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/stompd/stompd/internal/credentials"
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
	keys, err := credentials.TLS(f.TLSCA, f.TLSCert, f.TLSKey)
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
		address, _, _ = strings.Cut(address, "?") // STOMPD_HTTP is the broker's too, and may have its TLS options
		address = strings.TrimSpace(address)
		switch {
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
		urls = append(urls, strings.TrimRight(u.String(), "/"))
	}
	if len(urls) == 0 {
		return nil, errors.New("--http is empty: give it the HTTP address of a node")
	}
	return urls, nil
}

func (f Flags) password(ctx context.Context) (string, error) {
	password := os.Getenv(passwordVariable)
	switch {
	case f.User == "" && f.PasswordFile != "":
		return "", errors.New("--password-file needs --user")
	case f.PasswordFile != "":
		file, err := os.Open(f.PasswordFile)
		if err != nil {
			return "", fmt.Errorf("--password-file: %w", err)
		}
		defer file.Close()
		password, err := credentials.ReadPassword(file)
		if err != nil {
			return "", fmt.Errorf("--password-file: %w", err)
		}
		return password, nil
	case f.User == "" || password != "":
		return password, nil
	}
	password, err := credentials.Ask(ctx, fmt.Sprintf("Password for %q: ", f.User))
	if errors.Is(err, credentials.ErrNoTerminal) {
		err = fmt.Errorf("--user needs a password, and %w: set %s or give --password-file", err, passwordVariable)
	}
	return password, err
}
