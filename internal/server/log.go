package server

import (
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/display"
)

// newLogger takes a level and a format that the config package has accepted. Logging never waits
// for out, so the last lines are written only by closeLog.
func newLogger(out io.Writer, level, format string) (log zerolog.Logger, closeLog func()) {
	if out == nil {
		return zerolog.Nop(), func() {}
	}
	file, isFile := out.(*os.File)
	terminal := isFile && display.IsTerminal(file)
	if format == "text" || format == "auto" && terminal {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: "15:04:05.000", NoColor: !terminal}
	} else {
		out = display.HarmlessJSON{Out: out}
	}
	least, _ := zerolog.ParseLevel(level)
	lines := newLogQueue(out)
	return timestamped(lines).Level(least), lines.close
}

// timestamped does without zerolog's own timestamps, whose format is a global of the process.
func timestamped(out io.Writer) zerolog.Logger {
	return zerolog.New(out).Hook(zerolog.HookFunc(func(event *zerolog.Event, _ zerolog.Level, _ string) {
		event.Str(zerolog.TimestampFieldName, time.Now().Format("2006-01-02T15:04:05.000Z07:00"))
	}))
}

// sampledLog is for events whose number strangers decide.
func (s *Server) sampledLog() zerolog.Logger {
	return s.log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Second})
}
