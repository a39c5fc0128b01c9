// Package shell is the work of the commands that talk to a broker for people and scripts.
package shell

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/display"
)

// Connection says how to reach a broker.
type Connection struct {
	Addresses       []string
	Login, Passcode string
	TLS             *tls.Config // nil for none
	// Timeout is how long to go without a broker, at the start or later.
	Timeout time.Duration
	// Notices gets a line for each event that is worth knowing and is not an error.
	Notices io.Writer
}

const tlsAdvice = "Check that the port has TLS, that --tls-ca signed its certificate, and whether it needs --tls-cert"

func (c Connection) notice(format string, args ...any) {
	fmt.Fprintln(c.Notices, display.Harmless(fmt.Sprintf(format, args...)))
}

// with runs work on a client. Its context also ends when no broker has answered for Timeout.
func (c Connection) with(ctx context.Context, work func(context.Context, *client.Client) error) error {
	if c.Timeout <= 0 {
		return errors.New("--timeout must be more than zero")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	gone := fmt.Errorf("no broker at %s has answered for %v", strings.Join(c.Addresses, " or "), c.Timeout)
	outage := time.AfterFunc(time.Hour, func() { cancel(gone) })
	outage.Stop()
	defer outage.Stop()

	var reached atomic.Bool // some address has accepted a connection
	dialing, stopDialing := context.WithTimeout(ctx, c.Timeout)
	defer stopDialing()
	broker, err := client.Dial(dialing, client.Config{
		Addresses: c.Addresses, Login: c.Login, Passcode: c.Passcode, TLS: c.TLS,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err == nil {
				reached.Store(true)
			}
			return conn, err
		},
		OnConnect: func(address string) {
			if outage.Stop() {
				c.notice("connected to %s", address)
			}
		},
		OnDisconnect: func(address string, cause error) {
			outage.Reset(c.Timeout)
			if !errors.As(cause, new(*client.Error)) {
				c.notice("lost %s (%v); reconnecting", address, cause)
			}
		},
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return c.explainSilence(ctx, err, reached.Load())
	}
	if err != nil {
		return explain(err)
	}

	err = work(ctx, broker)
	closing, stopClosing := c.windDown(ctx)
	defer stopClosing()
	if errors.Is(context.Cause(ctx), gone) {
		err = errors.Join(gone, c.askOutage(context.WithoutCancel(ctx)), err)
		stopClosing()
	}
	_ = broker.Close(closing) // work has waited for all that it cares about
	return explain(err)
}

// windDown gives time to finish up, even after an interrupt.
func (c Connection) windDown(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), c.Timeout)
}

// explain adds the broker's advice to an error.
func explain(err error) error {
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Advice != "" {
		return fmt.Errorf("%w\n%s", err, refusal.Advice)
	}
	return err
}

// ParseHeaders splits each NAME:VALUE at its first colon.
func ParseHeaders(headers []string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, h := range headers {
		name, value, ok := strings.Cut(h, ":")
		if !ok || name == "" {
			return nil, fmt.Errorf("the header %q is not NAME:VALUE, as in priority:9", h)
		}
		if _, repeated := parsed[name]; repeated {
			return nil, fmt.Errorf("the header %q is given twice: keep one", name)
		}
		parsed[name] = value
	}
	return parsed, nil
}
