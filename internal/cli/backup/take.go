// Package backup is the work of the commands that copy, restore and check a broker's data.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/internal/journal"
)

// Stdio stands for standard input or output as a file's name.
const Stdio = "-"

// stallTimeout is how long a broker may send nothing.
const stallTimeout = time.Minute

// Take is `stompd backup`.
type Take struct {
	Client       *api.Client
	File         string
	Overwrite    bool
	Out, Notices io.Writer
}

// Run gives the file its name only once it is whole, checked and synced.
func (t Take) Run(ctx context.Context) error {
	if t.File == Stdio {
		_, err := t.download(ctx, t.Out)
		return err
	}
	if err := t.checkName(); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(t.File), "."+filepath.Base(t.File)+".partial-*")
	if err != nil {
		return fmt.Errorf("cannot write beside %s: %w", t.File, err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	start := time.Now()
	size, err := t.download(ctx, partial)
	if err == nil {
		err = t.publish(partial)
	}
	if err != nil {
		return fmt.Errorf("%w\nNo backup was made", err)
	}
	_, err = fmt.Fprintf(t.Out, "wrote %s: %s in %v\n", t.File, display.Bytes(size), time.Since(start).Round(time.Millisecond))
	return err
}

func (t Take) checkName() error {
	info, err := os.Lstat(t.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file: name one, or %s for standard output", t.File, Stdio)
	case !t.Overwrite:
		return fmt.Errorf("%s exists: choose another name, or add --overwrite", t.File)
	}
	return nil
}

func (t Take) publish(partial *os.File) error {
	if err := errors.Join(partial.Sync(), partial.Close(), t.checkName()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), t.File); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(t.File))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (t Take) download(ctx context.Context, to io.Writer) (size uint64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	response, err := api.BackupRoute.Open(ctx, t.Client, api.Nothing{})
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	about, _ := strconv.ParseUint(response.Header.Get(api.BackupSizeHeader), 10, 64) // only for show
	body := &meter{ctx: ctx, r: brokerStream{response.Body, cancel}}
	defer display.Progress(t.Notices, func() string { return body.describe("copied", about) })()
	err = journal.VerifyBackup(io.TeeReader(body, to))
	return body.bytes.Load(), err
}

// brokerStream tells a broker's failure from damage, and does not wait for ever.
type brokerStream struct {
	body   io.Reader
	cancel context.CancelCauseFunc
}

func (s brokerStream) Read(p []byte) (int, error) {
	defer time.AfterFunc(stallTimeout, func() { s.cancel(fmt.Errorf("nothing came for %v", stallTimeout)) }).Stop()
	n, err := s.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the copy was cut off (%w). A stop or a takeover does that: run it again", err)
	}
	return n, err
}

// meter counts what is read, and ends with its context.
type meter struct {
	ctx   context.Context
	r     io.Reader
	bytes atomic.Uint64
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.ctx.Err() == nil {
		n, err = m.r.Read(p)
		m.bytes.Add(uint64(n))
	}
	if m.ctx.Err() != nil {
		err = fmt.Errorf("stopped: %w", context.Cause(m.ctx))
	}
	return n, err
}

func (m *meter) describe(verb string, about uint64) string {
	done := m.bytes.Load()
	if done > about {
		return verb + " " + display.Bytes(done)
	}
	return fmt.Sprintf("%s %s of about %s", verb, display.Bytes(done), display.Bytes(about))
}
