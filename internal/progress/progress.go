// Package progress tells a person how far a long command has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// Show prints line until stop is called: in place on a terminal, and otherwise now and then.
func Show(out io.Writer, line func() string) (stop func()) {
	format, interval, erase := "%s\n", 5*time.Second, ""
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		format, interval, erase = "\r%s\x1b[K", 200*time.Millisecond, "\r\x1b[K"
	}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				fmt.Fprint(out, erase)
				return
			case <-ticker.C:
				fmt.Fprintf(out, format, line())
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

// Bytes writes a size for people.
func Bytes(n uint64) string {
	if n < 1<<10 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/(1<<10), 0
	for ; size >= 1<<10; size /= 1 << 10 {
		unit++
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}

// Count writes a number of things, as in "1 message" and "2 messages".
func Count(n uint64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}
