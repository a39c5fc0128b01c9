package server

import (
	"io"
	"os"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/display"
)

// newLogger takes a level and a format that the config package has accepted. Logging never waits
// for the file's reader, so the process must call closeLog before it exits.
func newLogger(file *os.File, level, format string) (log zerolog.Logger, closeLog func()) {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	terminal := display.IsTerminal(file)
	var out io.Writer = display.HarmlessJSON{Out: file}
	if format == "text" || format == "auto" && terminal {
		out = zerolog.ConsoleWriter{Out: file, TimeFormat: "15:04:05.000", NoColor: !terminal}
	}
	least, _ := zerolog.ParseLevel(level)
	lines := newLogQueue(out)
	return zerolog.New(lines).Level(least).With().Timestamp().Logger(), lines.close
}
