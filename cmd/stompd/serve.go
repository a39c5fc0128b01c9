package main

import (
	"context"
	"os"
	"time"

	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/server"
)

type serveCommand struct {
	flags map[string]string // as given, by setting name
}

func (*serveCommand) Help() string {
	return "Each flag is also a variable (--id-cache-size is STOMPD_ID_CACHE_SIZE) and a key of the " +
		"--config file. A flag beats a variable, which beats the file."
}

func (c *serveCommand) Run(ctx context.Context) error {
	err := c.serve(ctx)
	if err != nil {
		// The error is printed next, to a log that may be stuck. A supervisor must see the exit anyway.
		time.AfterFunc(time.Second, func() { os.Exit(1) })
	}
	return err
}

func (c *serveCommand) serve(ctx context.Context) error {
	cfg, err := config.Load(c.flags, os.Environ())
	if err != nil {
		return err
	}
	return server.Run(ctx, cfg, version())
}
