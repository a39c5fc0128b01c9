package ledger

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

// spoiler is a Ledger that changes its own keys, as a bug would.
type spoiler struct {
	Ledger
	spoil func(*update)
}

func (s *spoiler) Apply(b *pebble.Batch, entries []journal.Entry) ([]uint64, error) {
	if s.spoil == nil {
		return s.Ledger.Apply(b, entries)
	}
	s.spoil(s.begin(b))
	return nil, nil
}

const sampleBody = "some bytes"

var (
	sampleRing = record.RingKey{Kind: 1, Name: "q"}
	sampleRun  = record.RunKey{Queue: 1, Rank: 5, First: 2}
)

// backupAfter stores message 1 in entry 2 and message 2 in entry 3, and makes the first a survivor.
func backupAfter(t *testing.T, spoil func(*update)) io.Reader {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	machine := new(spoiler)
	store, err := journal.Open(journal.Options{Dir: "data", FS: vfs.NewMem(), Machine: machine, MemoryBytes: 1 << 20})
	must(err)
	defer store.Close()
	log, err := store.Standalone()
	must(err)
	var b record.Builder
	b.Declare(&record.Declaration{ID: 1, Kind: 1, Name: "q"})
	b.Remember(&record.IDs{Ring: sampleRing, Keep: 5, Digests: make([]byte, digestBytes)})
	for number := range uint64(2) {
		m := record.Message{Number: number + 1, Body: []byte(sampleBody)}
		traits := record.Traits{LastValue: record.Digest{byte(number)}}
		b.Store(&record.Stored{Number: m.Number, Rank: 5, Traits: traits, Queues: []uint64{1}, Size: m.Size()}, &m)
		must(log.Append(b.Take()))
	}
	for _, machine.spoil = range []func(*update){func(u *update) {
		must(u.rescueEntry(2))
		_, err := u.finish()
		must(errors.Join(err, u.batch.Delete([]byte("t\x00\x00\x00\x00\x00\x00\x00\x02"), nil)))
	}, spoil} {
		must(log.Append([][]byte{record.EmptyEntry()}))
	}
	stream, _, err := store.Backup()
	must(err)
	data, err := io.ReadAll(stream)
	must(err)
	return bytes.NewReader(data)
}

func TestAuditFindsEachContradiction(t *testing.T) {
	restore := func(spoil func(*update)) (journal.Report, error) {
		return journal.Restore(t.Context(), vfs.NewMem(), "data", new(Ledger), backupAfter(t, spoil))
	}
	if r, err := restore(func(*update) {}); err != nil || r.Messages != 2 || r.Survivors != 1 || r.DuplicateIDs != 1 {
		t.Fatalf("whole state gives %+v, %v", r, err)
	}
	// Each is as long as the survivor that it replaces.
	survivor := func(format int, properties string) func(*update) {
		return func(u *update) {
			m := record.Message{Number: 1, Properties: []byte(properties)}
			m.Body = make([]byte, len(sampleBody)-1-len(properties))
			u.set(key(spaceSurvivor, 1, 1), record.AppendBytes(nil, m.Append(nil)))
			u.meta.raisedTo = format
			u.set(key(spaceMeta), u.meta.encode())
		}
	}
	const twoBytesOfBody, tenBytesOfBody = "\x01\x0d\x03\x02\x00\x02", "\x01\x0d\x03\x02\x00\x0a"
	if _, err := restore(survivor(2, twoBytesOfBody)); err != nil {
		t.Fatalf("a whole AMQP message gives %v", err)
	}
	for want, spoil := range map[string]func(*update){
		"is missing":        func(u *update) { u.delete([]byte("t\x00\x00\x00\x00\x00\x00\x00\x03")) },
		"not on disk":       func(u *update) { u.delete(key(spaceSurvivor, 1, 1)) },
		"is not whole":      func(u *update) { u.set(key(spaceSurvivor, 1, 1), record.AppendBytes(nil, "x")) },
		"is in format 1":    survivor(0, twoBytesOfBody),
		"typed properties":  survivor(2, twoBytesOfBody[:5]),
		"are not whole":     survivor(2, tenBytesOfBody),
		"2 survivors":       func(u *update) { u.set(key(spaceSurvivor, 1, 9), record.AppendBytes(nil, "x")) },
		"no pin":            func(u *update) { u.delete(key(spacePin, 3)) },
		"0 live bytes":      func(u *update) { u.delete(runKey(sampleRun)) },
		"the tally":         func(u *update) { u.set(key(spaceTally, 1), new(Tally).encode()) },
		"duplicate ids of":  func(u *update) { u.delete(idsKey(sampleRing, 0)) },
		"1 chunks":          func(u *update) { u.delete(ringKey(sampleRing)) },
		"last-value":        func(u *update) { u.set(lastValueKey(1, record.Digest{7}), record.Ref{RunKey: sampleRun}.Append(nil)) },
		"past the position": func(u *update) { u.delete(key(spaceMeta)) },
		"add up to":         func(u *update) { u.set(key(spaceMeta), (&Meta{Position: 9, LastQueue: 1}).encode()) },
		"does not parse":    func(u *update) { u.delete(key(spaceQueue, 1)) },
		"nothing refers":    func(u *update) { u.set([]byte("t\x00\x00\x00\x00\x00\x00\x00\x01"), make([]byte, 9)) },
	} {
		if _, err := restore(spoil); !errors.Is(err, journal.ErrBadSnapshot) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want damage with %q", err, want)
		}
	}
}
