package main

import (
	"fmt"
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
	warnings, err := server.Check(cfg, os.Stdout)
	if err != nil {
		return err
	}
	if cfg.File == "" {
		warnings = append(warnings, "no config file was given, so only variables and flags were checked")
	}
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	fmt.Println("ok")
	return nil
}
