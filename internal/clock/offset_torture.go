//go:build torture

package clock

import (
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// The torture harness sets the clock by writing a duration, with a line end, to a file.
var offsetMs atomic.Int64

func offset() int64 { return offsetMs.Load() }

func init() {
	readOffset()
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			readOffset()
		}
	}()
}

func readOffset() {
	text, _ := os.ReadFile(os.Getenv("TORTURE_CLOCK")) // absent until the first jump
	line, whole := strings.CutSuffix(string(text), "\n")
	if d, err := time.ParseDuration(line); whole && err == nil {
		offsetMs.Store(d.Milliseconds())
	}
}
