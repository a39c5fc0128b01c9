// Package logbook keeps the engine's warnings until they can be written without its lock. A log
// that nobody reads then stops nothing but the log.
//
// Invariants:
//   - Of each warning, at most ten a second get a line of their own. The others are counted in one.
//   - At most maxLines wait. Lines past that are counted too, so every warning is accounted for.
package logbook

import (
	"github.com/rs/zerolog"

	"github.com/stompd/stompd/queue/internal/timers"
)

const (
	linesPerSecond = 10
	maxLines       = 1000
)

// Fields adds a line's fields. It runs later and without the lock, so it must own what it reads.
type Fields func(*zerolog.Event)

// Line is a warning that is yet to be written.
type Line struct {
	message string
	count   int
	fields  Fields
}

// Write writes the line.
func (l Line) Write(log *zerolog.Logger) {
	event := log.Warn()
	if l.fields != nil {
		event.Func(l.fields)
	}
	event.Int("count", l.count).Msg(l.message)
}

// Book is the lines that wait.
type Book struct {
	clock *timers.Clock
	rates map[string]*rate // by message
	lines []Line
	lost  int
}

type rate struct {
	second          int64
	passed, skipped int
}

// New returns an empty book.
func New(clock *timers.Clock) *Book { return &Book{clock: clock, rates: map[string]*rate{}} }

// Warn notes a warning, whose message is a constant. It calls describe at once, if at all.
func (b *Book) Warn(message string, describe func() Fields) {
	r := b.rates[message]
	if r == nil {
		r = new(rate)
		b.rates[message] = r
	}
	if second := b.clock.Now / 1000; second != r.second {
		r.second, r.passed = second, 0
	}
	r.passed++
	if r.passed <= linesPerSecond {
		b.add(Line{message, 1, describe()})
		return
	}
	r.skipped++
	if r.skipped == 1 {
		b.clock.After(b.clock.Now+1000, func() {
			b.add(Line{message, r.skipped, nil})
			r.skipped = 0
		})
	}
}

func (b *Book) add(line Line) {
	if len(b.lines) < maxLines {
		b.lines = append(b.lines, line)
	} else {
		b.lost += line.count
	}
}

// Empty reports whether no line waits.
func (b *Book) Empty() bool { return len(b.lines) == 0 }

// Take returns the lines that wait.
func (b *Book) Take() []Line {
	lines := b.lines
	if b.lost > 0 {
		lines = append(lines, Line{"warnings left out while the log was not being read", b.lost, nil})
	}
	b.lines, b.lost = nil, 0
	return lines
}
