package main

import (
	"os"

	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/server"
)

type configCommand struct {
	Check configCheckCommand `cmd:"" help:"Check settings, users and certificates, and print them as understood."`
}

type configCheckCommand struct {
	File string `arg:"" optional:"" help:"The config file. Variables and flags count too, as for serve."`

	flags map[string]string
}

func (c *configCheckCommand) Run() error {
	if c.File != "" {
		c.flags["config"] = c.File
	}
	cfg, err := config.Load(c.flags, os.Environ())
	if err != nil {
		return err
	}
	return server.Check(cfg, os.Stdout, os.Stderr)
}
