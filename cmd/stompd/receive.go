package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/stompd/stompd/internal/cli/shell"
	"github.com/stompd/stompd/internal/display"
)

type receiveCommand struct {
	Destination string `arg:"" help:"Where from, such as /queue/orders."`
	brokerFlags
	Count       int           `short:"n" placeholder:"N" help:"Stop after this many messages, and take no more."`
	Wait        time.Duration `short:"w" placeholder:"DURATION" help:"Stop when no message has come for this long."`
	ShowHeaders bool          `help:"Print the headers before each body."`
	JSON        bool          `help:"Print each message as a line of JSON."`
}

func (c *receiveCommand) Run(ctx context.Context) error {
	header, err := shell.ParseHeaders(c.Header)
	if err != nil {
		return err
	}
	connection, err := c.connection()
	if err != nil {
		return err
	}
	// A closed output is then an error of the write, after which the acks still get confirmed.
	signal.Ignore(syscall.SIGPIPE)
	return shell.Receive{
		Connection: connection, Destination: c.Destination, Header: header, Count: c.Count, Wait: c.Wait,
		ShowHeaders: c.ShowHeaders, JSON: c.JSON, Out: os.Stdout, Terminal: display.IsTerminal(os.Stdout),
	}.Run(ctx)
}
