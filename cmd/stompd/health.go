package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/alecthomas/kong"

	"github.com/stompd/stompd/internal/cli/shell"
)

type healthCommand struct {
	HTTP     string `env:"STOMPD_HTTP" default:"127.0.0.1:8161" placeholder:"HOST:PORT" help:"The node's HTTP address, after https:// for TLS (default: ${default})."`
	Ready    bool   `xor:"probe" help:"Ask whether it can serve a client, not only whether it is sound."`
	CaughtUp bool   `xor:"probe" help:"Ask whether it has caught up. When every member has, any one of them may stop."`
	tlsFlags
}

func (c *healthCommand) Run(ctx context.Context, line *kong.Context) error {
	keys, err := c.config()
	if err != nil {
		return err
	}
	probe := "/healthz"
	if c.Ready {
		probe = "/readyz"
	} else if c.CaughtUp {
		probe = "/caughtupz"
	}
	err = shell.Health(ctx, c.HTTP, keys, probe)
	// The variables may be meant for the STOMP port alone. A probe sends no secret.
	if errors.Is(err, http.ErrSchemeMismatch) && !hasFlag(line, "tls", "tls-ca", "tls-cert", "tls-key") {
		return shell.Health(ctx, c.HTTP, nil, probe)
	}
	return err
}
