package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue"
)

// Restore is `stompd restore`.
type Restore struct {
	File, Dir    string
	In           io.Reader
	Out, Notices io.Writer
}

// Run makes a standalone data directory.
func (r Restore) Run(ctx context.Context) error {
	in := &meter{ctx: ctx, r: r.In}
	size := uint64(0)
	if r.File != Stdio {
		f, err := os.Open(r.File)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		in.r = f
		size = uint64(info.Size())
	}
	stop := display.Progress(r.Notices, func() string { return in.describe("read", size) })
	report, err := journal.Restore(ctx, vfs.Default, r.Dir, queue.NewAuditor(), in)
	stop()
	if errors.Is(err, journal.ErrBadSnapshot) {
		return fmt.Errorf("%s is not a whole backup (%w). Nothing was restored: use another copy", r.File, err)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(r.Out, "restored %s: %s\nStart it with: stompd serve --data %s\n", r.Dir, describe(report), r.Dir)
	return err
}

// Check is `stompd data check`.
func Check(ctx context.Context, dir string, out, notices io.Writer) error {
	start := time.Now()
	stop := display.Progress(notices, func() string { return fmt.Sprintf("checking for %v", time.Since(start).Round(time.Second)) })
	report, err := journal.Check(ctx, dir, queue.NewAuditor())
	stop()
	if err != nil {
		return err
	}
	kind := "standalone"
	if report.Member {
		kind = "a cluster member's"
	}
	_, err = fmt.Fprintf(out, "%s is whole (%s, epoch %d): %s\n", dir, kind, report.Epoch, describe(report))
	return err
}

func describe(r journal.Report) string {
	text := fmt.Sprintf("%s (%s) in %s, and %s", display.Count(r.Messages, "message"), display.Bytes(r.MessageBytes),
		display.Count(r.Queues, "queue"), display.Count(r.DuplicateIDs, "duplicate id"))
	if r.Unapplied > 0 {
		text += fmt.Sprintf(", not counting %s that a start will apply", display.Count(r.Unapplied, "journal write"))
	}
	return text
}
