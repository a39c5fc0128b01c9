package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/dialect"
)

// TLS names the PEM files of a listener.
type TLS struct {
	Cert, Key string
	ClientCA  string // empty if clients are not asked for a certificate
	// ClientCertRequired turns away a client without a certificate, whatever password it has.
	ClientCertRequired bool
}

// Endpoint is one address to listen on.
type Endpoint struct {
	Setting string // listen or http
	Address string
	TLS     *TLS   // nil for none
	Dialect string // of a STOMP port
}

// Endpoints lists the HTTP port, and then the STOMP ports.
func (c *Config) Endpoints() ([]Endpoint, error) {
	var all []Endpoint
	for i, text := range append([]string{c.HTTP}, c.Listen...) {
		setting := "listen"
		if i == 0 {
			setting = "http"
		}
		e, err := parseEndpoint(setting, text, c.TLS)
		if err := cmp.Or(err, e.TLS.check()); err != nil {
			return nil, fmt.Errorf("--%s %s: %w", setting, text, err)
		}
		e.Dialect = cmp.Or(e.Dialect, c.Dialect)
		all = append(all, e)
	}
	for _, e := range all {
		if e.TLS != nil {
			return all, nil
		}
	}
	if c.TLS != (TLS{}) {
		return nil, errors.New("a tls- setting is given, but no listener has TLS: write --listen tls://HOST:PORT, or --http https://HOST:PORT")
	}
	return all, nil
}

func (t *TLS) check() error {
	switch {
	case t == nil:
	case t.Cert == "":
		return errors.New("TLS needs a certificate: give --tls-cert and --tls-key, or add ?cert=FILE&key=FILE")
	case t.ClientCertRequired && t.ClientCA == "":
		return errors.New("client-cert=required needs to know who signs them: give --tls-client-ca, or add &client-ca=FILE")
	}
	return nil
}

func endpoint(setting string) check {
	return func(text string) error {
		_, err := parseEndpoint(setting, text, TLS{})
		return err
	}
}

// parseEndpoint reads [SCHEME://]HOST:PORT[?OPTION=VALUE&...]. File names are taken as written.
func parseEndpoint(setting, text string, shared TLS) (Endpoint, error) {
	plain, secure := "tcp://", "tls://"
	if setting == "http" {
		plain, secure = "http://", "https://"
	}
	rest, hasTLS := strings.CutPrefix(text, secure)
	if !hasTLS {
		rest = strings.TrimPrefix(text, plain)
	}
	hostPort, options, hasOptions := strings.Cut(rest, "?")
	e := Endpoint{Setting: setting, Address: hostPort}
	var tlsOptions []string
	if hasOptions {
		tlsOptions = strings.Split(options, "&")
	}
	tlsOptions, err := e.takeDialect(tlsOptions)
	switch {
	case err != nil:
		return e, err
	case strings.Contains(hostPort, "://"):
		return e, fmt.Errorf("%q is not HOST:PORT, or %sHOST:PORT for TLS", text, secure)
	case len(tlsOptions) > 0 && !hasTLS:
		return e, fmt.Errorf("%q has options other than dialect, which are for TLS: start it with %s", text, secure)
	case hasTLS:
		e.TLS = &shared
	}
	if len(tlsOptions) > 0 {
		if err := e.TLS.override(tlsOptions); err != nil {
			return e, err
		}
	}
	return e, checkHostPort(hostPort)
}

// takeDialect reads the dialect option, and returns the others.
func (e *Endpoint) takeDialect(options []string) (others []string, err error) {
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.ToLower(value)
		switch {
		case name != "dialect":
			others = append(others, option)
		case e.Setting == "http":
			return nil, errors.New("a dialect is for STOMP: put the option on a listen address")
		case e.Dialect != "":
			return nil, errors.New("the option dialect needs one value")
		case !slices.Contains(dialect.Names(), value):
			return nil, fmt.Errorf("dialect=%q is not one of %s", value, strings.Join(dialect.Names(), ", "))
		default:
			e.Dialect = value
		}
	}
	return others, nil
}

func (t *TLS) override(options []string) error {
	given := map[string]string{}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch {
		case name != "cert" && name != "key" && name != "client-ca" && name != "client-cert":
			return fmt.Errorf("unknown option %q: the options are cert, key, client-ca, client-cert and dialect", name)
		case value == "" || given[name] != "":
			return fmt.Errorf("the option %s needs one value", name)
		}
		given[name] = value
	}
	if given["cert"] != "" {
		t.Cert = given["cert"]
		t.Key = "" // the shared key is another certificate's
	}
	t.Key = cmp.Or(given["key"], t.Key)
	t.ClientCA = cmp.Or(given["client-ca"], t.ClientCA)
	switch given["client-cert"] {
	case "", "optional":
	case "required":
		t.ClientCertRequired = true
	case "off":
		t.ClientCA = ""
	default:
		return fmt.Errorf("client-cert=%q is not one of optional, required, off", given["client-cert"])
	}
	return nil
}
