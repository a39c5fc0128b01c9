package admin_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/stompdtest"
)

// broker is a real broker as one user reaches it.
type broker struct {
	Addr, HTTP string
	node       *process.Node // nil if the broker runs in the test's process
	t          *testing.T
	ctx        context.Context
	flags      api.Flags
}

const password = "a password for tests"

// start takes settings as NAME=VALUE.
func start(t *testing.T, settings ...string) broker {
	embedded := stompdtest.New(t, settings...)
	return broker{Addr: embedded.Addr(), HTTP: embedded.HTTPAddr()}.as(t, "")
}

// startProcess is for a test that kills the broker, or reads its log.
func startProcess(t *testing.T, args ...string) broker {
	return reach(t, process.Start(t, args...), "")
}

func reach(t *testing.T, n *process.Node, user string) broker {
	return broker{Addr: n.Addr, HTTP: n.HTTP, node: n}.as(t, user)
}

func (b broker) as(t *testing.T, user string) broker {
	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	t.Cleanup(cancel)
	b.t = t
	b.ctx = ctx
	b.flags = api.Flags{HTTP: []string{b.HTTP}, User: user}
	if user != "" {
		b.flags.PasswordFile = writeFile(t, password+"\r\n")
	}
	return b
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (b broker) api() *api.Client {
	c, err := b.flags.Client(b.ctx)
	check(b.t, err)
	return c
}

func call[In, Out any](b broker, route api.Route[In, Out], in In) Out {
	b.t.Helper()
	out, err := route.Call(b.ctx, b.api(), in)
	check(b.t, err)
	return out
}

// code is the error code of a request, and empty if it succeeds.
func code[In, Out any](b broker, route api.Route[In, Out], in In) string {
	b.t.Helper()
	_, err := route.Call(b.ctx, b.api(), in)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Code
	}
	check(b.t, err)
	return ""
}

func at(destination string) api.Named { return api.Named{Destination: destination} }

func all(destination string) api.Selection { return api.Selection{Named: at(destination)} }

// send takes a header's name and value, and so on.
func (b broker) send(destination, body string, headers ...string) api.Sent {
	b.t.Helper()
	in := api.Send{Named: at(destination), Content: api.Content{Body: body}}
	for ; len(headers) > 0; headers = headers[2:] {
		in.Headers = append(in.Headers, api.Header{Name: headers[0], Value: headers[1]})
	}
	return call(b, api.SendRoute, in)
}

// bodies lists the messages that wait, page by page.
func (b broker) bodies(destination string, pageSize int) (bodies []string) {
	b.t.Helper()
	for in := (api.ListMessages{Named: at(destination), Limit: pageSize, BodyBytes: 16}); ; {
		page := call(b, api.MessagesRoute, in)
		for _, m := range page.Items {
			bodies = append(bodies, m.Body)
		}
		if in.After = page.Next; in.After == "" {
			return bodies
		}
	}
}

func (b broker) connect() *client.Client {
	c, err := client.Dial(b.ctx, client.Config{Addresses: []string{b.Addr}, Login: b.flags.User, Passcode: password, Timeout: process.Patience})
	check(b.t, err)
	b.t.Cleanup(func() { _ = c.Close(b.ctx) }) // at once, as the context has ended
	return c
}

func (b broker) fill(n int, message func(i int) client.Message) {
	c := b.connect()
	for i := range n - 1 {
		_, err := c.SendAsync(b.ctx, message(i))
		check(b.t, err)
	}
	check(b.t, c.Send(b.ctx, message(n-1)))
	check(b.t, c.Close(b.ctx))
}

// hold takes one message, and does not ack it.
func (b broker) hold(destination string) (*client.Subscription, *client.Delivery) {
	sub, err := b.connect().Subscribe(b.ctx, destination, client.SubscribeOptions{Prefetch: 1})
	check(b.t, err)
	d, err := sub.Receive(b.ctx)
	check(b.t, err)
	return sub, d
}

// run runs a command that must end with the given success, and returns all that it printed.
func (b broker) run(succeeds bool, args ...string) string {
	b.t.Helper()
	r := process.Run(b.t, "", append(args, "--http", b.HTTP, "--user="+b.flags.User, "--password-file="+b.flags.PasswordFile)...)
	if succeeds != (r.Code == 0) {
		b.t.Errorf("stompd %q ended with %d:\n%s%s", args, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout + r.Stderr
}
