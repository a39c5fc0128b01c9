package frontend

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/stompd/stompd/internal/auth"
)

// origins keeps other sites' pages from using a visitor's browser to reach the broker.
type origins struct {
	allowed []string // patterns for path.Match
	users   *auth.Users
}

func (o origins) allow(request *http.Request) bool {
	text := strings.ToLower(request.Header.Get("Origin"))
	if text == "" {
		return true // not a browser
	}
	origin, err := url.Parse(text)
	if err != nil {
		return false
	}
	host := origin.Hostname()
	if o.lists(text) || o.lists(origin.Host) || o.lists(host) || isLocal(host) {
		return true
	}
	ourHost := (&url.URL{Host: request.Host}).Hostname()
	if host == "" || !strings.EqualFold(host, ourHost) {
		return false
	}
	// Any site can point its own name at this port, so the Host header proves nothing. That gains
	// it nothing if it must log in.
	machine, _ := os.Hostname()
	return o.users.Required() || auth.IsUnclaimable(host) || strings.EqualFold(host, machine)
}

// lists reports whether a pattern matches one way of writing an origin.
func (o origins) lists(form string) bool {
	for _, pattern := range o.allowed {
		matches, _ := path.Match(strings.ToLower(pattern), form)
		if matches && form != "" {
			return true
		}
	}
	return false
}

func isLocal(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}
