package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"golang.org/x/crypto/bcrypt"

	"github.com/stompd/stompd/internal/credentials"
	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func passwordOf(user string) string { return "open sesame, " + user }

// account is a user's table, with a hash that is cheap to check.
func account(t testing.TB, user string, rights ...string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(passwordOf(user)), bcrypt.MinCost)
	check(t, err)
	return fmt.Sprintf("[user.%s]\npassword = %q\n%s\n", user, hash, strings.Join(rights, "\n"))
}

func writeFile(t testing.TB, path string, parts ...string) string {
	if path == "" {
		path = filepath.Join(t.TempDir(), "file.toml")
	}
	check(t, os.WriteFile(path, []byte(strings.Join(parts, "")), 0o600))
	return path
}

func readFile(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

var rootLogin = url.UserPassword("root", passwordOf("root"))

// door is one way in for a STOMP client.
type door struct {
	address       string
	webSocket     bool
	authority     *process.Authority // nil without TLS
	byCertificate bool
}

func keysOf(t testing.TB, trusted *process.Authority, certificate string) *tls.Config {
	keys, err := credentials.TLS(trusted.File, certificate, "")
	check(t, err)
	return keys
}

func (d door) open(t testing.TB, certificate string) (net.Conn, error) {
	scheme := "ws://"
	var keys *tls.Config
	if d.authority != nil {
		scheme = "wss://"
		keys = keysOf(t, d.authority, certificate)
	}
	switch {
	case d.webSocket:
		options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: keys}}}
		conn, _, err := websocket.Dial(t.Context(), scheme+d.address, options) //nolint:bodyclose // the library closes it
		if err != nil {
			return nil, err
		}
		return websocket.NetConn(t.Context(), conn, websocket.MessageText), nil
	case keys != nil:
		return tls.Dial("tcp", d.address, keys)
	}
	return net.Dial("tcp", d.address)
}

// knock sends a CONNECT, and returns the outcome.
func (d door) knock(t testing.TB, certificate string, headers ...string) (*peer.Peer, string) {
	conn, err := d.open(t, certificate)
	if err != nil {
		return nil, err.Error()
	}
	p := peer.Over(t, conn)
	return p, outcome(p.LogIn(headers...))
}

func (d door) enter(t testing.TB, user string, headers ...string) *peer.Peer {
	t.Helper()
	certificate := ""
	if d.byCertificate {
		certificate = d.authority.Issue(user)
	} else {
		headers = append(headers, "login", user, "passcode", passwordOf(user))
	}
	p, got := d.knock(t, certificate, headers...)
	if got != allowed {
		t.Fatalf("%s cannot log in: %s", user, got)
	}
	return p
}

const (
	allowed   = "allowed"
	forbidden = "forbidden"
)

// outcome is allowed, an error code, or why there was no answer.
func outcome(err error) string {
	if err == nil {
		return allowed
	}
	if refusal, ok := errors.AsType[*stompconn.Refusal](err); ok {
		return refusal.Code
	}
	return err.Error()
}

// nextOutcome waits for a RECEIPT or an ERROR.
func nextOutcome(p *peer.Peer) string {
	_, err := p.Expect(protocol.Receipt)
	return outcome(err)
}

// attempt is Confirm with an outcome. Each frame is a command and headers, split by spaces.
func attempt(p *peer.Peer, frames ...string) string {
	var text strings.Builder
	for i, f := range frames {
		if i == len(frames)-1 {
			f += " receipt:r"
		}
		text.WriteString(strings.ReplaceAll(f, " ", "\n") + "\n\n\x00")
	}
	_ = p.Printf("%s", &text) // the read tells why
	return nextOutcome(p)
}

func expect(t testing.TB, p *peer.Peer, want string, frames ...string) {
	t.Helper()
	if got := attempt(p, frames...); got != want {
		t.Errorf("%q: got %s, want %s", frames, got, want)
	}
}

// request makes an HTTP request, which is a POST if it has a body, and returns the status.
func request(t testing.TB, keys *tls.Config, target, body string, login *url.Userinfo) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	check(t, err)
	r.URL.User = login
	r.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: keys, DisableKeepAlives: true}}).Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}
