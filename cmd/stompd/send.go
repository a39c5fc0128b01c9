package main

import (
	"context"
	"fmt"
	"os"

	"github.com/stompd/stompd/internal/cli/shell"
	"github.com/stompd/stompd/internal/display"
)

type sendCommand struct {
	Destination string   `arg:"" help:"Where to, such as /queue/orders."`
	Body        []string `arg:"" optional:"" sep:"none" help:"A message each. With none, standard input is the message."`
	brokerFlags
	Lines       bool   `help:"Send each line of standard input that is not blank as a message."`
	Count       int    `short:"n" default:"1" help:"Send each message this many times."`
	DuplicateID string `placeholder:"ID" help:"Makes it safe to run the command again. Several messages get ID-1, ID-2 and so on."`
	JSON        bool   `help:"Print a line of JSON for each confirmed message."`
}

func (c *sendCommand) Run(ctx context.Context) error {
	header, err := shell.ParseHeaders(c.Header)
	if err != nil {
		return err
	}
	if len(c.Body) == 0 && display.IsTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "reading standard input; end it with Ctrl-D")
	}
	connection, err := c.connection()
	if err != nil {
		return err
	}
	return shell.Send{
		Connection: connection, Destination: c.Destination, Header: header, Bodies: c.Body, In: os.Stdin,
		Lines: c.Lines, Count: c.Count, DuplicateID: c.DuplicateID, JSON: c.JSON, Out: os.Stdout,
	}.Run(ctx)
}
