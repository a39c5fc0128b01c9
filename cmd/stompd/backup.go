package main

import (
	"context"
	"errors"
	"os"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/cli/backup"
	"github.com/stompd/stompd/internal/display"
)

type backupCommand struct {
	File      string `arg:"" help:"Where to write it; - is standard output."`
	Overwrite bool   `help:"Replace the file if it exists, once the new one is whole."`
	api.Flags
}

func (c *backupCommand) Run(ctx context.Context) error {
	if c.File == backup.Stdio && display.IsTerminal(os.Stdout) {
		return errors.New("a backup is not text: name a file, or redirect standard output")
	}
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	return backup.Take{Client: client, File: c.File, Overwrite: c.Overwrite, Out: os.Stdout, Notices: os.Stderr}.Run(ctx)
}

type restoreCommand struct {
	File string `arg:"" help:"What stompd backup wrote; - is standard input."`
	Data string `env:"STOMPD_DATA" default:"./stompd-data" placeholder:"DIR" help:"An empty or new directory (default: ${default})."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return backup.Restore{File: c.File, Dir: c.Data, In: os.Stdin, Out: os.Stdout, Notices: os.Stderr}.Run(ctx)
}

type dataCommand struct {
	Check dataCheckCommand `cmd:"" help:"Read all of a stopped data directory, and say whether it is whole."`
}

type dataCheckCommand struct {
	Data string `env:"STOMPD_DATA" default:"./stompd-data" placeholder:"DIR" help:"The directory (default: ${default})."`
}

func (c *dataCheckCommand) Run(ctx context.Context) error {
	return backup.Check(ctx, c.Data, os.Stdout, os.Stderr)
}
