package transfer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/cli/outage"
	"github.com/stompd/stompd/protocol"
)

// Broker is one end of a transfer.
type Broker struct {
	Address         string
	Queue           string
	Login, Passcode string
	VHost           string
	TLS             *tls.Config // nil for plain TCP
}

// pollInterval is how long a read waits before its caller looks at the time and the context.
const pollInterval = 50 * time.Millisecond

// The brokers have limits of their own, so these only keep a confused one from taking all memory.
var limits = protocol.Limits{BodyBytes: 1 << 30, HeaderBytes: 16 << 20, Headers: 64 << 10}

// conn may be read by one goroutine while another writes.
type conn struct {
	socket  net.Conn
	name    string
	timeout time.Duration

	frames   *protocol.Reader
	heard    time.Time
	product  product
	position string // its journal's, if it is a stompd

	version protocol.Version
	out     []byte
}

var errClosed = errors.New("closed the connection")

// refusal is an ERROR frame.
type refusal struct{ from, code, text string }

func (r *refusal) Error() string { return fmt.Sprintf("%s sent an ERROR: %s", r.from, r.text) }

func dial(ctx context.Context, role string, b Broker, timeout time.Duration) (*conn, error) {
	c := &conn{name: fmt.Sprintf("the %s (%s)", role, b.Address), timeout: timeout}
	dialer := &net.Dialer{Timeout: timeout}
	open := dialer.DialContext
	if b.TLS != nil {
		open = (&tls.Dialer{NetDialer: dialer, Config: b.TLS}).DialContext
	}
	var err error
	if c.socket, err = open(ctx, "tcp", b.Address); err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", c.name, err)
	}
	c.frames = protocol.NewReader(c.socket, protocol.FromServer, limits)
	if err := c.handshake(ctx, b); err != nil {
		c.socket.Close()
		if errors.Is(err, errClosed) {
			err = errors.Join(err, outage.Ask(ctx, client.Config{Addresses: []string{b.Address}, Login: b.Login, Passcode: b.Passcode, TLS: b.TLS}))
		}
		return nil, err
	}
	return c, nil
}

func (c *conn) handshake(ctx context.Context, b Broker) error {
	header := []string{"accept-version", "1.0,1.1,1.2", "host", cmp.Or(b.VHost, "/"), "want-position", "true"}
	if b.Login != "" || b.Passcode != "" {
		header = append(header, "login", b.Login, "passcode", b.Passcode)
	}
	c.frame(protocol.Connect, header...)
	f, err := c.exchange(ctx, protocol.Connected)
	if err != nil {
		return err
	}
	switch header := get(f, "version"); header {
	case "1.2":
		c.version = protocol.V12
	case "1.1":
		c.version = protocol.V11
	}
	c.frames.Version = c.version
	c.product = productOf(f)
	c.position = get(f, "journal-position")
	return nil
}

func get(f *protocol.Frame, name string) string {
	value, _ := f.Get(name)
	return string(value)
}

// begin starts a frame with names and values.
func (c *conn) begin(command protocol.Command, header ...string) {
	c.out = protocol.AppendCommand(c.out, command)
	c.add(header...)
}

func (c *conn) add(header ...string) {
	for ; len(header) > 0; header = header[2:] {
		c.out = protocol.AppendHeader(c.out, c.version, header[0], header[1])
	}
}

func (c *conn) frame(command protocol.Command, header ...string) {
	c.begin(command, header...)
	c.out = protocol.AppendBody(c.out, nil)
}

func (c *conn) flush() error {
	if len(c.out) == 0 {
		return nil
	}
	err := c.socket.SetWriteDeadline(time.Now().Add(c.timeout))
	if err == nil {
		_, err = c.socket.Write(c.out)
	}
	if c.out = c.out[:0]; err != nil {
		return fmt.Errorf("writing to %s: %w", c.name, err)
	}
	return nil
}

// next returns a frame that has arrived, or else calls pause, waits a moment and returns nil.
func (c *conn) next(pause func() error) (*protocol.Frame, error) {
	f, err := c.frames.Next()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s does not speak STOMP: %w", c.name, err)
	case f == nil:
		if err := pause(); err != nil {
			return nil, err
		}
		return nil, c.fill()
	case f.Command == protocol.Error:
		return nil, &refusal{c.name, get(f, "error-code"), fmt.Sprintf("%.500q %.500q", get(f, "message"), f.Body)}
	}
	return f, nil
}

func (c *conn) fill() error {
	err := c.socket.SetReadDeadline(time.Now().Add(pollInterval))
	if err == nil {
		err = c.frames.Fill()
	}
	switch {
	case err == nil:
		c.heard = time.Now()
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s %w", c.name, errClosed)
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("reading from %s: %w", c.name, err)
	}
	return nil
}

func (c *conn) silent() error { return fmt.Errorf("%s has not answered for %v", c.name, c.timeout) }

// exchange flushes, and skips to the next frame with a command.
func (c *conn) exchange(ctx context.Context, answer protocol.Command) (*protocol.Frame, error) {
	if err := c.flush(); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(c.timeout)
	for {
		f, err := c.next(func() error {
			if time.Now().After(deadline) {
				return c.silent()
			}
			return ctx.Err()
		})
		if err != nil || f != nil && f.Command == answer {
			return f, err
		}
	}
}

// unsubscribeAndLeave gives back the deliveries that were not acked, and returns once the acks are
// confirmed. Without the UNSUBSCRIBE, Artemis would count a failure against the first of them, and
// dead-letter it after ten runs.
func (c *conn) unsubscribeAndLeave(ctx context.Context) error {
	c.frame(protocol.Unsubscribe, "id", subscription, "receipt", "end")
	_, err := c.exchange(context.WithoutCancel(ctx), protocol.Receipt)
	c.disconnect()
	return err
}

// disconnect is only a courtesy. It asks for no receipt, since Artemis may close before it sends one.
func (c *conn) disconnect() {
	c.frame(protocol.Disconnect)
	_ = c.flush()
}
