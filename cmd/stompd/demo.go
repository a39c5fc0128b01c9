package main

import (
	"context"
	"os"

	"github.com/stompd/stompd/internal/cli/demo"
)

type demoCommand struct{}

func (demoCommand) Run(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return demo.Run(ctx, self, os.Stdout)
}
