package session

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/stompd/stompd/internal/auth"
)

// errNoUpgrade means that an HTTP request has been answered, and the connection is of no more use.
var errNoUpgrade = errors.New("not a WebSocket handshake that we accept")

const notHTTP = `This is the STOMP port of stompd. It takes STOMP, plain or over WebSocket, and no other HTTP.
The console, API and metrics are at the broker's --http address, by default on port 8161.`

// subprotocols are in the order preferred. The last is not registered, but some clients offer only that.
var subprotocols = []string{"v12.stomp", "v11.stomp", "v10.stomp", "stomp"}

// upgrade answers the HTTP request that starts with alreadyRead.
func (s *session) upgrade(alreadyRead []byte) (*webSocket, error) {
	_ = s.link.SetWriteDeadline(s.link.until) // if it fails, so will the write
	defer func() { _ = s.link.SetWriteDeadline(time.Time{}) }()
	head, busy := s.readHead(bytes.Clone(alreadyRead))
	// The library takes over what is buffered here, so that must be all that was read.
	in := bufio.NewReaderSize(bytes.NewReader(head), max(len(head), 2<<10))
	request, err := http.ReadRequest(in)
	w := &response{link: s.link, in: in, header: http.Header{}}
	switch {
	case busy != nil:
		http.Error(w, busy.Error(), http.StatusServiceUnavailable)
	case err != nil && len(head) >= s.config.ConnectBytes:
		http.Error(w, fmt.Sprintf("The request is over the limit of %d bytes (max-connect-size).", s.config.ConnectBytes), http.StatusRequestHeaderFieldsTooLarge)
	case err != nil || !strings.Contains(strings.ToLower(request.Header.Get("Upgrade")), "websocket"):
		http.Error(w, notHTTP, http.StatusBadRequest)
	case !s.allowsOrigin(request):
		origin := request.Header.Get("Origin")
		s.hub.refusals.Warn().Str("remote", s.info.Remote).Str("origin", fmt.Sprintf("%.80q", origin)).
			Msg("WebSocket refused: its origin is not in allowed-origins")
		http.Error(w, fmt.Sprintf("Pages from %.80q may not connect. Add that origin to the broker's allowed-origins setting.", origin), http.StatusForbidden)
	default:
		// The origin has been checked, by a rule that the library's patterns cannot express.
		options := &websocket.AcceptOptions{Subprotocols: subprotocols, InsecureSkipVerify: true}
		if conn, err := websocket.Accept(w, request, options); err == nil {
			conn.SetReadLimit(-1) // a message may hold any number of frames, and those have limits
			return &webSocket{conn: conn}, nil
		}
	}
	return nil, errNoUpgrade
}

// readHead reads on to the end of a request's headers, or as far as it can. Parsed as they came,
// they could take thirty times their size for as long as the client liked.
func (s *session) readHead(head []byte) (_ []byte, busy error) {
	const step = 2 << 10
	for from := 0; len(head) < s.config.ConnectBytes; {
		if bytes.Contains(head[from:], []byte("\n\r\n")) || bytes.Contains(head[from:], []byte("\n\n")) {
			break
		}
		if len(head) >= 2*step {
			if err := s.takeSeat(); err != nil {
				return nil, err
			}
		}
		from, head = max(0, len(head)-2), slices.Grow(head, step)
		n, err := s.link.Read(head[len(head):min(len(head)+step, s.config.ConnectBytes)])
		if head = head[:len(head)+n]; err != nil {
			break
		}
	}
	return head, nil //nolint:nilerr // parsing what has come gives the better error
}

// allowsOrigin keeps other sites' pages from using a visitor's browser to reach the broker.
func (s *session) allowsOrigin(request *http.Request) bool {
	text := strings.ToLower(request.Header.Get("Origin"))
	if text == "" {
		return true // not a browser
	}
	origin, err := url.Parse(text)
	if err != nil {
		return false
	}
	host := origin.Hostname()
	for _, pattern := range s.config.AllowedOrigins {
		for _, form := range []string{text, origin.Host, host} {
			if ok, _ := path.Match(strings.ToLower(pattern), form); ok && form != "" {
				return true
			}
		}
	}
	if isLocal(host) {
		return true
	}
	if host == "" || !strings.EqualFold(host, (&url.URL{Host: request.Host}).Hostname()) {
		return false
	}
	// Any site can point its own name at this port, so the Host header proves nothing. That gains
	// it nothing if it must log in.
	machine, _ := os.Hostname()
	return s.config.Users.Required() || auth.IsUnclaimable(host) || strings.EqualFold(host, machine)
}

func isLocal(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

// response is as much of an HTTP server as one request needs.
type response struct {
	link   *link
	in     *bufio.Reader
	header http.Header
	err    error
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) {
	if status != http.StatusSwitchingProtocols {
		r.header.Set("Connection", "close") // which also marks the end of the body
	}
	head := bytes.NewBuffer(fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n", status, http.StatusText(status)))
	_ = r.header.Write(head) // a bytes.Buffer cannot fail
	_, r.err = r.link.Write(append(head.Bytes(), "\r\n"...))
}

func (r *response) Write(body []byte) (int, error) { return r.link.Write(body) }

func (r *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return r.link, bufio.NewReadWriter(r.in, bufio.NewWriter(r.link)), r.err
}
