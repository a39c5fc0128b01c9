//go:build !linux

package shell

import (
	"context"
	"io"
)

// pipe is never made here: it rests on Linux's way to ask a pipe what is unread.
type pipe struct{}

func asPipe(io.Writer) *pipe { return nil }

func (*pipe) awaitRead(context.Context) error { return nil }

func (*pipe) restore() {}
