package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/cli/cluster"
)

type clusterCommand struct {
	Status       clusterStatusCommand `cmd:"" help:"Show roles, lag and links, and whether a failover would work now."`
	Handover     handoverCommand      `cmd:"" help:"Make another data node live, with nothing lost."`
	ForcePromote forcePromoteCommand  `cmd:"" help:"Make a stopped member live without the others. This can lose messages."`
}

type clusterStatusCommand struct {
	api.Flags
	JSON bool `help:"Print JSON."`
}

func (c *clusterStatusCommand) Run(ctx context.Context) error {
	return cluster.ShowStatus(ctx, os.Stdout, c.Flags, c.JSON)
}

type handoverCommand struct {
	api.Flags
	To string `arg:"" optional:"" name:"node" help:"The node to make live (default: the backup that is furthest ahead)."`
}

func (c *handoverCommand) Run(ctx context.Context) error {
	return cluster.HandOver(ctx, os.Stdout, c.Flags, c.To)
}

type forcePromoteCommand struct {
	Data       string `env:"STOMPD_DATA" default:"./stompd-data" placeholder:"DIR" help:"The member's data directory (default: ${default})."`
	Standalone bool   `help:"Make it a lone broker's directory, which can also found a cluster with other members."`
	Yes        bool   `help:"Do not ask first."`
	DryRun     bool   `help:"Say what may be lost, and change nothing."`
}

func (c *forcePromoteCommand) Run() error {
	signal.Reset(os.Interrupt, syscall.SIGTERM) // so that the first Ctrl-C gets out of the question
	return cluster.Promotion{Dir: c.Data, Standalone: c.Standalone, Confirmed: c.Yes, DryRun: c.DryRun, In: os.Stdin, Out: os.Stdout}.Run()
}
