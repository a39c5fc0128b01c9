package main

import (
	"context"

	"github.com/stompd/stompd/internal/cli/shell"
)

type healthCommand struct {
	HTTP  string `env:"STOMPD_HTTP" default:"127.0.0.1:8161" placeholder:"HOST:PORT" help:"The node's HTTP address, after https:// for TLS (default: ${default})."`
	Ready bool   `help:"Ask whether it can serve a client, not only whether it is sound."`
	tlsFlags
}

func (c *healthCommand) Run(ctx context.Context) error {
	keys, err := c.config()
	if err != nil {
		return err
	}
	return shell.Health(ctx, c.HTTP, keys, c.Ready)
}
