package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/stompd/stompd/internal/shell"
)

// loginFlags are shared by the commands that speak STOMP. Their variables do not start with
// STOMPD_, which is for the settings of the broker.
type loginFlags struct {
	Login    string   `env:"STOMP_LOGIN" help:"The user to connect as."`
	Passcode string   `env:"STOMP_PASSCODE" help:"That user's passcode."`
	Header   []string `short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header to add. May be repeated."`
	tlsFlags
}

type brokerFlags struct {
	Address []string      `short:"a" env:"STOMP_ADDRESS" default:"127.0.0.1:61613" placeholder:"HOST:PORT" help:"The broker, or each data node of a cluster (default: ${default})."`
	Timeout time.Duration `default:"5s" help:"How long to keep trying when no broker answers."`
	loginFlags
}

func (f brokerFlags) connection() (shell.Connection, error) {
	keys, err := f.config()
	return shell.Connection{Addresses: f.Address, Login: f.Login, Passcode: f.Passcode, TLS: keys, Timeout: f.Timeout, Notices: os.Stderr}, err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

type sendCommand struct {
	Destination string   `arg:"" help:"Where to, such as /queue/orders."`
	Body        []string `arg:"" optional:"" sep:"none" help:"A message each. With none, standard input is the message."`
	brokerFlags
	Lines       bool   `help:"Send each line of standard input as a message."`
	Count       int    `short:"n" default:"1" help:"Send each message this many times."`
	DuplicateID string `placeholder:"ID" help:"Makes it safe to run the command again. Several messages get ID-1, ID-2 and so on."`
	JSON        bool   `help:"Print a line of JSON for each confirmed message."`
}

func (c *sendCommand) Run(ctx context.Context) error {
	header, err := shell.ParseHeaders(c.Header)
	if err != nil {
		return err
	}
	if len(c.Body) == 0 && isTerminal(os.Stdin) {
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
