// Command stompd is a durable STOMP broker, and the tools that go with it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands lists the subcommands. Each has a file, and a Run method that may take a context.
type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the broker."`
	Send    sendCommand    `cmd:"" help:"Send messages, and wait until they are stored."`
	Receive receiveCommand `cmd:"" help:"Print messages, and ack each once it is printed."`
	Bench   benchCommand   `cmd:"" help:"Measure any STOMP broker, and check that it loses and doubles nothing."`
	Cluster clusterCommand `cmd:"" help:"Look at a cluster, or change which node is live."`
	Passwd  passwdCommand  `cmd:"" help:"Add a user, or set a password."`
	Config  configCommand  `cmd:"" help:"Check a configuration without starting a broker."`
	Health  healthCommand  `cmd:"" help:"Exit with 0 if a node is sound, for health checks."`
	Demo    demoCommand    `cmd:"" help:"Show a failover, on three processes in a temporary directory."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	// The first signal asks for an orderly stop. A second one ends the process at once.
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restoreSignals)

	var cli commands
	parser := kong.Must(&cli,
		kong.Name("stompd"),
		kong.Description("A durable STOMP broker. Start with: stompd serve"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.PostBuild(cli.declareSettings),
	)
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}
