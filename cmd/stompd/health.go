package main

import (
	"context"

	"github.com/stompd/stompd/internal/shell"
)

type healthCommand struct {
	HTTP  string `env:"STOMPD_HTTP" default:"127.0.0.1:8161" placeholder:"HOST:PORT" help:"The node's HTTP address (default: ${default})."`
	Ready bool   `help:"Ask whether it can serve a client, not only whether it is sound."`
}

func (c *healthCommand) Run(ctx context.Context) error { return shell.Health(ctx, c.HTTP, c.Ready) }
