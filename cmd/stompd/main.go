// Command stompd is a durable STOMP broker, and the tools that go with it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/stompd/stompd/internal/cli/manage"
	"github.com/stompd/stompd/internal/display"
)

// commands lists the subcommands. Each has a Run method that may take a context.
type commands struct {
	ShowVersion kong.VersionFlag `name:"version" help:"Print the version."`

	Serve        serveCommand        `cmd:"" help:"Run the broker."`
	Status       statusCommand       `cmd:"" help:"Say whether a running broker is well."`
	Send         sendCommand         `cmd:"" help:"Send messages, and wait until they are stored."`
	Receive      receiveCommand      `cmd:"" help:"Print messages, and ack each once it is printed."`
	Destinations manage.Destinations `cmd:"" help:"Create, list, inspect, export, pause and delete queues, topics and durable subscriptions."`
	Messages     manage.Messages     `cmd:"" help:"Look at messages without consuming them; purge, move, retry, edit, export and import them."`
	Duplicates   manage.Duplicates   `cmd:"" help:"Look into a duplicate cache, forget an id, or clear it."`
	Connections  manage.Connections  `cmd:"" help:"List, close and trace connections."`
	Settings     manage.Settings     `cmd:"" help:"Read and change the settings of a running broker."`
	Bench        benchCommand        `cmd:"" help:"Measure any broker over STOMP or AMQP, and check that it loses and doubles nothing."`
	Cluster      clusterCommand      `cmd:"" help:"Look at a cluster, add or remove members, or change which node is live."`
	Passwd       passwdCommand       `cmd:"" help:"Add a user, or set a password."`
	Config       configCommand       `cmd:"" help:"Check a configuration without starting a broker."`
	Backup       backupCommand       `cmd:"" help:"Copy all the data of a running broker into a file."`
	Restore      restoreCommand      `cmd:"" help:"Make a data directory from a backup."`
	Data         dataCommand         `cmd:"" help:"Check a data directory."`
	Transfer     transferCommand     `cmd:"" help:"Move queues from one broker to another, once or as a bridge."`
	Health       healthCommand       `cmd:"" help:"Exit with 0 if a node is sound, for health checks."`
	Demo         demoCommand         `cmd:"" help:"Show a failover, on three processes in a temporary directory."`
	Completion   manage.Completion   `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	Complete     manage.Complete     `cmd:"" hidden:""`
	Version      versionCommand      `cmd:"" help:"Print the version."`
	Help         helpCommand         `cmd:"" help:"Explain a command."`
}

func main() {
	// The first signal asks for an orderly stop. A second one ends the process at once.
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restoreSignals)

	var all commands
	parser := kong.Must(&all,
		kong.Name("stompd"),
		kong.Description("A durable STOMP and AMQP broker. Start with: stompd serve"),
		kong.Vars{"version": versionLine()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.PostBuild(all.declareSettings),
	)
	command, err := parser.Parse(withHelpFlag(parser.Model.Node, os.Args[1:]))
	parser.FatalIfErrorf(withHelpHint(err))
	if err := command.Run(); err != nil {
		parser.Fatalf("%s", display.Harmless(err.Error())) // it may quote a broker, or its clients
	}
}
