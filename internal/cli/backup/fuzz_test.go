package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/queue"
)

// reseal corrects the checksums of a stream, so that a change gets past them.
func reseal(stream []byte) []byte {
	stream = slices.Clone(stream)
	var crc uint32
	rest, table := stream, crc32.MakeTable(crc32.Castagnoli)
	seal := func(n uint64) (part []byte) {
		if n+4 > uint64(len(rest)) {
			rest = nil
			return nil
		}
		part, crc = rest[:n], crc32.Update(crc, table, rest[:n])
		binary.BigEndian.PutUint32(rest[n:], crc)
		rest = rest[n+4:]
		return part
	}
	seal(36)
	for sizes := seal(8); sizes != nil; sizes = seal(8) {
		seal(uint64(binary.BigEndian.Uint32(sizes)) + uint64(binary.BigEndian.Uint32(sizes[4:])))
	}
	return stream
}

func sampleBackup(t testing.TB) []byte {
	sample, err := os.ReadFile(filepath.Join(process.Root(t), "testdata", "format-1", "backup"))
	check(t, err)
	return sample
}

func FuzzRestore(f *testing.F) {
	sample := sampleBackup(f)
	if !bytes.Equal(reseal(sample), sample) {
		f.Fatal("reseal does not know the format")
	}
	f.Add(sample)
	f.Add(sample[:len(sample)/2])
	f.Fuzz(func(t *testing.T, stream []byte) {
		stream = reseal(stream)
		disk := vfs.NewMem()
		_, err := journal.Restore(t.Context(), disk, "data", queue.NewAuditor(), bytes.NewReader(stream))
		if err != nil {
			if !errors.Is(err, journal.ErrBadSnapshot) && !errors.Is(err, journal.ErrNewer) {
				t.Fatalf("refused for another reason than damage: %v", err)
			}
			return
		}
		check(t, journal.VerifyBackup(bytes.NewReader(stream)))
		store, err := journal.Open(journal.Options{Dir: "data", FS: disk, Machine: queue.NewAuditor(), MemoryBytes: 1 << 20})
		check(t, err)
		check(t, store.Close())
	})
}

func TestDamageAtAnyByteOfABackupIsNoticed(t *testing.T) {
	t.Parallel()
	whole := files{"backup": string(sampleBackup(t))}
	in := bufio.NewReaderSize(nil, 1<<20) // large enough that VerifyBackup makes no buffer of its own each time
	for at := range len(whole["backup"]) {
		harm := []string{"flipped", "cut"}[at/8%2]
		in.Reset(strings.NewReader(whole.with(harm, "backup", 8*at+at%8)["backup"]))
		if err := journal.VerifyBackup(in); !errors.Is(err, journal.ErrBadSnapshot) {
			t.Fatalf("%s at byte %d: %v", harm, at, err)
		}
	}
}
