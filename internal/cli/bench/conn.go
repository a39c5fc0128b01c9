package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/stompd/stompd/internal/cli/outage"
	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/protocol"
)

// conn is the connection of one producer or consumer.
type conn struct {
	*stompconn.Conn
	server string
	extra  []string // the caller's headers, for each SEND and SUBSCRIBE
}

// dial returns a connection that is closed when ctx ends.
func dial(ctx context.Context, config Config) (*conn, error) {
	options := stompconn.Options{
		Address: config.Address, TLS: config.TLS, VHost: config.VHost,
		Login: config.Login, Passcode: config.Passcode, Timeout: config.Patience,
	}
	opened, connected, err := outage.Dial(ctx, options)
	if errors.Is(err, stompconn.ErrUnreachable) {
		return nil, fmt.Errorf("%w; start a broker with `stompd serve`, or give its --address", err)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Address, err)
	}
	c := &conn{Conn: opened, server: stompconn.Header(connected, "server")}
	context.AfterFunc(ctx, c.hangUp)
	for name, value := range config.Headers {
		c.extra = append(c.extra, name, value)
	}
	return c, nil
}

// hangUp closes the socket at once. Closing TLS would first wait to say goodbye.
func (c *conn) hangUp() {
	socket := c.Conn.Conn
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	socket.Close()
}

// flush is Flush, but if the broker has hung up and said why, it returns that.
func (c *conn) flush() error {
	err := c.Flush()
	if err != nil && c.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, cause := c.Await(protocol.Error)
		if _, refused := errors.AsType[*stompconn.Refusal](cause); refused {
			return cause
		}
	}
	return err
}

// disconnect confirms all that was written. No other receipt may be due.
func (c *conn) disconnect() error {
	defer c.Close()
	c.Frame(protocol.Disconnect, "receipt", "goodbye")
	if err := c.flush(); err != nil {
		return err
	}
	_, err := c.Await(protocol.Receipt)
	return err
}
