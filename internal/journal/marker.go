package journal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Every format starts with markerHead, so that any build can tell a newer directory.
const (
	markerHead    = "stompd data directory\nformat %d\n"
	markerBody    = "store %s\ndatabase %d\nsyncs %d\n"
	markerTail    = "crc32 %08x\n"
	maxMarkerSize = 4096
)

// marker is the small file that says what a directory is. It is replaced atomically.
//
// Pebble takes damage in its newest log for a write that a crash cut short, and opens without what
// followed. So every synced write counts itself in the database, and the marker trails that count.
// A database that is behind its marker has lost something that was confirmed.
type marker struct {
	store    string // made with the directory, at random
	database int    // the number of the subdirectory in use
	syncs    uint64
	format   int
}

func (m marker) encode() []byte {
	text := fmt.Appendf(nil, markerHead+markerBody, m.format, m.store, m.database, m.syncs)
	return fmt.Appendf(text, markerTail, crc32.ChecksumIEEE(text))
}

// hasKnownChecksum reports whether text ends as m would in some format that this build reads.
func (m marker) hasKnownChecksum(text []byte) bool {
	for m.format = FirstFormat; m.format <= NewestFormat; m.format++ {
		known := m.encode()
		if bytes.HasSuffix(text, known[bytes.LastIndex(known, []byte("crc32")):]) {
			return true
		}
	}
	return false
}

func decodeMarker(text []byte) (marker, error) {
	var m marker
	_, err := fmt.Sscanf(string(text), markerHead+markerBody, &m.format, &m.store, &m.database, &m.syncs)
	if m.format > NewestFormat && !m.hasKnownChecksum(text) { // else only that digit has changed
		return m, fmt.Errorf("%w: it has format %d, and this build reads up to %d. Run the newer stompd",
			ErrNewer, m.format, NewestFormat)
	}
	if err != nil || m.format < FirstFormat || !bytes.Equal(m.encode(), text) {
		return m, damage("%s fails its checksum", markerFile)
	}
	return m, nil
}

func (d directory) readMarker() (marker, error) {
	f, err := d.fs.Open(d.join(markerFile))
	if err != nil {
		return marker{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxMarkerSize))
	if err != nil {
		return marker{}, err
	}
	return decodeMarker(text)
}

func (d directory) writeMarker(m marker) error {
	f, err := d.fs.Create(d.join(nextMarkerFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = f.Write(m.encode())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := d.fs.Rename(d.join(nextMarkerFile), d.join(markerFile)); err != nil {
		return err
	}
	return syncDirectory(d.fs, d.path)
}
