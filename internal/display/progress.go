package display

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// Progress prints line until stop is called: in place on a terminal, and otherwise now and then.
func Progress(out io.Writer, line func() string) (stop func()) {
	format, interval, erase := "%s\n", 5*time.Second, ""
	if f, ok := out.(*os.File); ok && IsTerminal(f) {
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
