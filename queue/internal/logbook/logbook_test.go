package logbook

import (
	"testing"

	"github.com/stompd/stompd/queue/internal/timers"
)

func TestEveryWarningIsCountedInBoundedLines(t *testing.T) {
	const perSecond = 25
	for seconds, wantLines := range map[int]int{1: linesPerSecond + 1, 200: maxLines + 1} {
		clock := new(timers.Clock)
		book := New(clock)
		for range seconds {
			for range perSecond {
				book.Warn("warning", func() Fields { return nil })
			}
			for clock.Now += 1000; clock.Next() <= clock.Now; {
				clock.FireNext()
			}
		}
		lines := book.Take()
		count := 0
		for _, line := range lines {
			count += line.count
		}
		if count != seconds*perSecond || len(lines) != wantLines || !book.Empty() {
			t.Errorf("after %d s, %d lines count %d warnings", seconds, len(lines), count)
		}
	}
}
