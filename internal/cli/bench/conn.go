package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/cli/outage"
	"github.com/stompd/stompd/protocol"
)

// conn is a STOMP connection that writes and reads by the batch.
type conn struct {
	net.Conn
	frames *protocol.Reader
	server string
	extra  []byte // the caller's headers, encoded
	out    []byte
}

// dial returns a connection that is closed when ctx ends.
func dial(ctx context.Context, config Config) (*conn, error) {
	socket, err := (&net.Dialer{Timeout: config.Patience}).DialContext(ctx, "tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("%w; start a broker with `stompd serve`, or give its --address", err)
	}
	plain := socket
	context.AfterFunc(ctx, func() { plain.Close() })
	if config.TLS != nil {
		keys := config.TLS.Clone()
		keys.ServerName, _, _ = net.SplitHostPort(config.Address)
		socket = tls.Client(plain, keys)
	}
	c := &conn{Conn: socket, frames: protocol.NewReader(socket, protocol.FromServer, protocol.DefaultLimits())}
	if err := c.handshake(config); err != nil {
		if errors.Is(err, errClosed) {
			err = errors.Join(err, outage.Ask(ctx, client.Config{
				Addresses: []string{config.Address}, Login: config.Login, Passcode: config.Passcode, TLS: config.TLS,
			}))
		}
		return nil, fmt.Errorf("connecting to %s: %w", config.Address, err)
	}
	for name, value := range config.Headers {
		c.extra = protocol.AppendHeader(c.extra, c.frames.Version, name, value)
	}
	return c, nil
}

func (c *conn) handshake(config Config) error {
	if err := c.SetDeadline(time.Now().Add(config.Patience)); err != nil {
		return err
	}
	header := []string{"accept-version", "1.0,1.1,1.2", "host", config.VHost}
	if config.Login != "" || config.Passcode != "" {
		header = append(header, "login", config.Login, "passcode", config.Passcode)
	}
	c.frame(protocol.Connect, header...)
	if err := c.flush(); err != nil {
		return err
	}
	f, err := c.await(protocol.Connected)
	if err != nil {
		return err
	}
	server, _ := f.Get("server")
	c.server = string(server)
	switch version, _ := f.Get("version"); string(version) {
	case "1.2":
		c.frames.Version = protocol.V12
	case "1.1":
		c.frames.Version = protocol.V11
	}
	return c.SetDeadline(time.Time{})
}

// begin starts a frame with names and values.
func (c *conn) begin(command protocol.Command, header ...string) {
	c.out = protocol.AppendCommand(c.out, command)
	for i := 0; i < len(header); i += 2 {
		c.out = protocol.AppendHeader(c.out, c.frames.Version, header[i], header[i+1])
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
	_, err := c.Write(c.out)
	c.out = c.out[:0]
	if err != nil && c.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		// If the broker hung up on us, it may have said why.
		if _, cause := c.await(protocol.Error); errors.Is(cause, errRefused) {
			return cause
		}
	}
	return err
}

var (
	errRefused = errors.New("the broker sent an ERROR")
	errClosed  = errors.New("the broker closed the connection")
)

func (c *conn) fill() error {
	err := c.frames.Fill()
	if errors.Is(err, io.EOF) {
		return errClosed
	}
	return err
}

// next returns the next frame that has been read, if any.
func (c *conn) next() (*protocol.Frame, error) {
	f, err := c.frames.Next()
	if f != nil && f.Command == protocol.Error {
		message, _ := f.Get("message")
		return nil, fmt.Errorf("%w: %q %.300q", errRefused, message, f.Body)
	}
	return f, err
}

// await skips to the next frame with a command.
func (c *conn) await(command protocol.Command) (*protocol.Frame, error) {
	for {
		f, err := c.next()
		if f == nil && err == nil {
			err = c.fill()
		}
		if err != nil || f != nil && f.Command == command {
			return f, err
		}
	}
}

// disconnect confirms all that was written. No other receipt may be due.
func (c *conn) disconnect() error {
	defer c.Close()
	c.frame(protocol.Disconnect, "receipt", "goodbye")
	if err := c.flush(); err != nil {
		return err
	}
	_, err := c.await(protocol.Receipt)
	return err
}
