package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/stompd/stompd/internal/cli/outage"
	"github.com/stompd/stompd/internal/stompconn"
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

// conn is the connection to one end. Its reads never wait long, and its errors name the end.
// One goroutine may read while another writes.
type conn struct {
	*stompconn.Conn
	name     string
	timeout  time.Duration
	product  product
	position string // its journal's, if it is a stompd

	heard time.Time // the reader's
}

func dial(ctx context.Context, role string, b Broker, timeout time.Duration) (*conn, error) {
	name := fmt.Sprintf("the %s (%s)", role, b.Address)
	opened, connected, err := outage.Dial(ctx, stompconn.Options{
		Address: b.Address, TLS: b.TLS, VHost: b.VHost, Login: b.Login, Passcode: b.Passcode,
		Headers: []string{"want-position", "true"}, Timeout: timeout,
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", name, err)
	}
	return &conn{
		Conn:     opened,
		name:     name,
		timeout:  timeout,
		product:  productOf(connected),
		position: get(connected, "journal-position"),
		heard:    time.Now(),
	}, nil
}

func get(f *protocol.Frame, name string) string { return stompconn.Header(f, name) }

func (c *conn) flush() error {
	if len(c.Out) == 0 {
		return nil
	}
	_ = c.SetWriteDeadline(time.Now().Add(c.timeout)) // fails only if it is closed, as the write then does
	if err := c.Flush(); err != nil {
		return fmt.Errorf("writing to %s: %w", c.name, err)
	}
	return nil
}

// next returns a frame that has arrived, or else calls pause, waits a moment and returns nil.
func (c *conn) next(pause func() error) (*protocol.Frame, error) {
	f, err := c.Next()
	if err != nil {
		return nil, fmt.Errorf("reading from %s: %w", c.name, err)
	}
	if f != nil {
		return f, nil
	}
	if err := pause(); err != nil {
		return nil, err
	}
	return nil, c.poll()
}

func (c *conn) poll() error {
	_ = c.SetReadDeadline(time.Now().Add(pollInterval)) // as in flush
	err := c.Fill()
	switch {
	case err == nil:
		c.heard = time.Now()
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
	c.Frame(protocol.Unsubscribe, "id", subscription, "receipt", "end")
	_, err := c.exchange(context.WithoutCancel(ctx), protocol.Receipt)
	c.disconnect()
	return err
}

// disconnect is only a courtesy. It asks for no receipt, since Artemis may close before it sends one.
func (c *conn) disconnect() {
	c.Frame(protocol.Disconnect)
	_ = c.flush()
}
