package journal

import (
	"bytes"
	"fmt"
)

// A build reads several formats, but a directory stays in the oldest that will do, so that an older
// build can still open it. The format in use rises by an entry of its own, which RaiseEntry makes,
// and never falls.
//
// An older build looks only at the marker file, and would misread what follows that entry. So the
// marker is raised, durably, before the entry is written, and whether or not it is ever committed.
// A snapshot carries the format of its source to the marker of the directory that it fills.
const (
	FirstFormat  = 1 // that of a new directory
	NewestFormat = 2 // the newest that this build reads
)

// raiseMagic starts the entry that raises the format, and one byte with the format ends it. No
// other entry of a Machine may have that shape.
const raiseMagic = "\x00format"

// RaiseEntry returns the payload that must be appended ahead of anything that needs a format.
// The Machine is given it like any other.
func RaiseEntry(format int) []byte { return append([]byte(raiseMagic), byte(format)) }

// Raises returns the format that a payload raises to, or 0 if it is no RaiseEntry.
func Raises(payload []byte) int {
	if len(payload) != len(raiseMagic)+1 || !bytes.HasPrefix(payload, []byte(raiseMagic)) {
		return 0
	}
	return int(payload[len(raiseMagic)])
}

// Format is the format that the directory is in. It does not block.
func (s *Store) Format() int { return s.currentMarker().format }

// Prepare raises the directory's format if payload is a RaiseEntry. Write does that itself, so this is
// for a caller that shows an entry to others before it is written. It may run beside Write and Apply.
func (s *Store) Prepare(payload []byte) error {
	format := Raises(payload)
	if format == 0 {
		return nil
	}
	if format > NewestFormat {
		return s.fail(fmt.Errorf("an entry was %w: it starts format %d, and this build reads up to %d", ErrNewer, format, NewestFormat))
	}
	before := s.Format()
	// Written even if it says so already: the run that wrote it may have ended before its sync.
	err := s.changeMarker(func(m *marker) { m.format = max(m.format, format) })
	if err != nil {
		return s.fail(fmt.Errorf("raising the format: %w", err))
	}
	s.tellFormat(before)
	return nil
}

func (s *Store) tellFormat(before int) {
	if format := s.Format(); format > before {
		s.log.Info().Int("format", format).Msg("raised the format of the data directory: a stompd that reads only older ones will refuse it")
	}
}
