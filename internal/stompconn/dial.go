package stompconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/stompd/stompd/protocol"
)

// Options say where and how to connect.
type Options struct {
	Address         string
	TLS             *tls.Config // nil for plain TCP
	VHost           string      // the default is /
	Login, Passcode string
	Headers         []string      // more for CONNECT
	Timeout         time.Duration // for the connection, and again for the answer to CONNECT
}

// ErrUnreachable is wrapped by an error of Dial that came before any STOMP was spoken.
var ErrUnreachable = errors.New("no connection")

// Dial connects with the newest version that the broker has, and also returns its CONNECTED frame.
// The context bounds only the call.
func Dial(ctx context.Context, o Options) (*Conn, *protocol.Frame, error) {
	dialer := &net.Dialer{Timeout: o.Timeout}
	dial := dialer.DialContext
	if o.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: o.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", o.Address)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	c := New(socket)
	stopWatching := context.AfterFunc(ctx, func() { socket.Close() })
	connected, err := c.logIn(o)
	if !stopWatching() {
		err = ctx.Err()
	}
	if err != nil {
		socket.Close()
		return nil, nil, err
	}
	return c, connected, nil
}

func (c *Conn) logIn(o Options) (*protocol.Frame, error) {
	if err := c.SetDeadline(time.Now().Add(o.Timeout)); err != nil {
		return nil, err
	}
	c.Begin(protocol.Connect, "accept-version", "1.0,1.1,1.2", "host", cmp.Or(o.VHost, "/"))
	if o.Login != "" || o.Passcode != "" {
		c.Add("login", o.Login, "passcode", o.Passcode)
	}
	c.Add(o.Headers...)
	c.End(nil)
	connected, err := c.Await(protocol.Connected)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, fmt.Errorf("the broker has not answered for %v", o.Timeout)
	}
	if _, garbled := errors.AsType[*protocol.FrameError](err); garbled {
		return nil, fmt.Errorf("the broker does not speak STOMP: %w", err)
	}
	if err != nil {
		return nil, err
	}
	c.Agree(connected)
	return connected, c.SetDeadline(time.Time{})
}
