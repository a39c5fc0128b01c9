package queue

import "github.com/rs/zerolog"

// throttle lets a few warnings a second through. The rest get one line, with their count.
type throttle struct {
	second          int64
	passed, skipped int
}

const warningsPerSecond = 10

// warn logs message with the fields that describe adds, unless there have been too many.
func (c *core) warn(t *throttle, message string, describe func(*zerolog.Event)) {
	if c.now/1000 != t.second {
		t.second, t.passed = c.now/1000, 0
	}
	if t.passed++; t.passed <= warningsPerSecond {
		c.cfg.Log.Warn().Func(describe).Int("count", 1).Msg(message)
		return
	}
	if t.skipped++; t.skipped == 1 {
		c.after(c.now+1000, func() {
			c.cfg.Log.Warn().Int("count", t.skipped).Msg(message)
			t.skipped = 0
		})
	}
}
