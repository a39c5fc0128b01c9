package frontend

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/queue"
)

// liner is a protocol whose opening is one line. It answers with its own name and that line, and
// then tells its client of nothing but its end.
type liner struct {
	name      string
	greetings []string
}

func (p liner) Greetings() []string    { return p.greetings }
func (p liner) Subprotocols() []string { return []string{p.name} }

func (p liner) Serve(c *Conn) error { return p.TurnAway(c, nil) }

func (p liner) TurnAway(c *Conn, why *queue.Error) error {
	say := func(text string) { c.Write([]byte(p.name+": "), []byte(text)) }
	in := bufio.NewReader(c)
	line, err := in.ReadString('\n')
	if strings.HasSuffix(line, " HTTP/1.1\r\n") {
		rest, _ := in.Peek(in.Buffered())
		return c.HandBackHTTP(append([]byte(line), rest...))
	}
	c.EndHandshake()
	if err != nil || why != nil || c.LogIn("", nil) != nil {
		c.Dismiss(why, func() { say(why.Code + "\n") })
		return nil //nolint:nilerr // the client has been dealt with
	}
	c.Connect(Peer{Version: p.name}, 0)
	read := func() {
		_, _ = io.Copy(io.Discard, c) // any end will do
		b := NewBatch()
		c.HangUp(b, c.Expelled())
		c.Submit(b)
	}
	c.Run(read, func() *queue.Event {
		say(line)
		events := c.Client().Take(nil)
		for len(events) == 0 {
			<-c.Client().Wake()
			events = c.Client().Take(nil)
		}
		if events[0].Err != nil {
			say(events[0].Err.Code + "\n")
		}
		return &events[0]
	})
	return nil
}

// twoProtocols is a frontend with a default protocol, one, and another that has a greeting.
type twoProtocols struct {
	*Frontend
	t       *testing.T
	engine  *queue.Engine
	serving sync.WaitGroup
}

func newTwoProtocols(t *testing.T, config Config) *twoProtocols {
	f := &twoProtocols{Frontend: New(config), t: t, engine: startEngine(t)}
	f.Add(liner{name: "one"})
	f.Add(liner{name: "two", greetings: []string{"TWO!"}})
	t.Cleanup(f.serving.Wait)
	return f
}

func (f *twoProtocols) dial() net.Conn {
	near, far := pipe(f.t)
	f.serving.Go(func() { f.Serve(far, f.engine) })
	return near
}

func wantLine(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want)+1)
	if _, err := io.ReadFull(from, got); err != nil || string(got) != want+"\n" {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestTheFirstBytesChooseTheProtocolHoweverTheyAreCut(t *testing.T) {
	f := newTwoProtocols(t, testConfig())
	for _, test := range []struct {
		pieces []string
		want   string
	}{
		{[]string{"hello\n"}, "one: hello"},
		{[]string{"TWO! hello\n"}, "two: TWO! hello"},
		{[]string{"T", "WO", "!", "\n"}, "two: TWO!"},
		{[]string{"TW", "O\n"}, "one: TWO"},
		{[]string{"\n"}, "one: "}, // shorter than any greeting, and not waited on
	} {
		client := f.dial()
		for _, piece := range test.pieces {
			write(t, client, piece)
		}
		wantLine(t, client, test.want)
	}
}

func TestAProtocolIsChosenAgainInsideAWebSocket(t *testing.T) {
	f := newTwoProtocols(t, testConfig())
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return f.dial(), nil }}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}, Subprotocols: []string{"two"}}
	socket, _, err := websocket.Dial(t.Context(), "ws://broker.test/", options) //nolint:bodyclose // Dial closes it
	check(t, err)
	defer func() { _ = socket.CloseNow() }()
	client := websocket.NetConn(t.Context(), socket, websocket.MessageText)
	write(t, client, "TWO!\n")
	wantLine(t, client, "two: TWO!")
	if info := f.Connections()[0]; !info.WebSocket || socket.Subprotocol() != "two" {
		t.Errorf("listed as %+v, with the subprotocol %q", info, socket.Subprotocol())
	}
}

func TestAllProtocolsShareTheLimitAndEachRefusesInItsOwnWay(t *testing.T) {
	config := testConfig()
	config.Connections = 1
	f := newTwoProtocols(t, config)
	first := f.dial()
	write(t, first, "hello\n")
	wantLine(t, first, "one: hello")

	second := f.dial()
	write(t, second, "TWO!\n")
	wantLine(t, second, "two: limit-exceeded")

	f.Disconnect(f.Connections()[0].ID)
	wantLine(t, first, "one: closed-by-operator")
}

func TestOnlyTrustedPagesMayOpenAWebSocket(t *testing.T) {
	open := origins{allowed: []string{"*.Shop.test"}, users: auth.NewUsers(nil)}
	guarded := origins{users: auth.NewUsers([]auth.Account{{Name: "ann"}})}
	for _, test := range []struct {
		origins      origins
		origin, host string
		want         bool
	}{
		{open, "", "broker.test", true},
		{open, "http://localhost:3000", "broker.test", true},
		{open, "https://www.shop.test:8443", "broker.test", true},
		{open, "https://other.test", "broker.test", false},
		{open, "null", "broker.test", false},
		{open, "http://192.0.2.1:8161", "192.0.2.1:61613", true},
		{open, "https://broker.test", "broker.test:61613", false},
		{guarded, "https://broker.test", "broker.test:61613", true},
		{guarded, "https://other.test", "broker.test:61613", false},
	} {
		request := &http.Request{Host: test.host, Header: http.Header{"Origin": {test.origin}}}
		if got := test.origins.allow(request); got != test.want {
			t.Errorf("from %q to %q: got %t", test.origin, test.host, got)
		}
	}
}
