package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pipe is the writing end of a pipe, which can tell when its reader has taken what was written.
type pipe struct {
	fd   int
	size int // its capacity before it was shrunk, or 0
}

// asPipe returns nil if out is not a pipe.
func asPipe(out io.Writer) *pipe {
	f, ok := out.(*os.File)
	if !ok {
		return nil
	}
	info, err := f.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return nil
	}
	return &pipe{fd: int(f.Fd())}
}

// awaitRead returns once the pipe is empty. The error is EPIPE if the reader went away first.
func (p *pipe) awaitRead(ctx context.Context) error {
	const pollMilliseconds = 50
	for {
		events := []unix.PollFd{{Fd: int32(p.fd), Events: unix.POLLOUT}}
		_, err := unix.Poll(events, pollMilliseconds)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		unread, err := unix.IoctlGetInt(p.fd, unix.TIOCINQ)
		switch {
		case err != nil:
			return err
		case unread == 0:
			p.shrink()
			return nil
		case events[0].Revents&unix.POLLERR != 0:
			return syscall.EPIPE
		case ctx.Err() != nil:
			return ctx.Err()
		case events[0].Revents&unix.POLLOUT != 0:
			time.Sleep(time.Millisecond) // it has room though it is not empty, so poll cannot wait
		}
	}
}

// shrink makes the pipe one page. Such a pipe has room only when it is empty, which poll can wait
// for. If the system refuses, awaitRead is only slower.
func (p *pipe) shrink() {
	if p.size == 0 {
		p.size, _ = unix.FcntlInt(uintptr(p.fd), unix.F_GETPIPE_SZ, 0)
		_, _ = unix.FcntlInt(uintptr(p.fd), unix.F_SETPIPE_SZ, os.Getpagesize())
	}
}

// restore gives the pipe its capacity back, for whoever writes to it next.
func (p *pipe) restore() {
	if p.size > 0 {
		_, _ = unix.FcntlInt(uintptr(p.fd), unix.F_SETPIPE_SZ, p.size)
	}
}
