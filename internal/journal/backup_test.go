package journal

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestABackupThatIsNotReadHoldsUpNeitherInstallNorClose(t *testing.T) {
	s, _ := openShelf(t, vfs.NewMem())
	goAlone(t, s)
	start := func() io.Reader {
		stream, _, err := s.Backup()
		check(t, err)
		return stream
	}
	received, err := s.Receive(start())
	check(t, err)
	for _, step := range []func() error{func() error { return s.Install(received) }, s.Close} {
		unread := start()
		check(t, step())
		if err := VerifyBackup(unread); !errors.Is(err, errBackupEnded) {
			t.Errorf("the reader got %v", err)
		}
	}
	if _, _, err := s.Backup(); err == nil {
		t.Error("a closed store gives a backup")
	}
}

func TestAFlippedFormatIsDamageAndNotANewerBuild(t *testing.T) {
	text := bytes.Replace(marker{store: "A", database: 1, format: 1}.encode(), []byte("format 1"), []byte("format 3"), 1)
	if _, err := decodeMarker(text); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}
