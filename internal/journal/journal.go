// Package journal keeps a data directory: the entries that the live node wrote, in order, and
// the state that applying them gave. Both lie in one Pebble database.
//
// Above the floor the journal is whole. Below it an entry is only storage for message bodies,
// and is deleted once the Machine no longer holds it.
package journal

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Entry is one unit of the journal. It takes effect whole or not at all.
type Entry struct {
	Index uint64
	Data  []byte // never changed once appended, so it may be shared
}

// ErrEpochOver is returned by Append on a node that has stopped being live. The outcome of that
// Append is unknown.
var ErrEpochOver = errors.New("this node is no longer live")

// Log is the write end of the journal for one epoch. When it is handed out, every entry of the
// earlier epochs has been applied.
type Log interface {
	// Epoch rises at each start and takeover.
	Epoch() uint64
	// Append stores one entry for each payload, and returns once they are durable and applied.
	// One call runs at a time. After an error every later call fails too.
	Append(payloads [][]byte) error
}

// StagedLog is a Log that can make entries durable without waiting for them, or for earlier ones,
// to be applied.
type StagedLog interface {
	Log
	// Write is Append without the applying. Unless it fails first, it calls placed as soon as the
	// entries can be applied, which is before they are durable. The caller runs each apply that it is
	// given, in order and on any goroutine, and calls Append only when it has run them all.
	Write(payloads [][]byte, placed func(apply func() error)) error
}

// OverlappingLog is a Log whose entries are durable only once other machines have them. It takes
// more while it waits for those.
type OverlappingLog interface {
	Log
	// Start is Append without the waiting. One call runs at a time, and none beside an Append. Flights
	// reach each stage in the order in which they were started.
	Start(payloads [][]byte) (Flight, error)
}

// Flight is entries on their way. Each method waits for a stage, and fails if the epoch ends first.
type Flight interface {
	// Written means that this node's disk has synced them, and is free for the next.
	Written() error
	// Durable means that a receipt may be given for them.
	Durable() error
	// Applied means that they are applied as well.
	Applied() error
}

// MachinePrefix starts every key that a Machine writes. All other keys are the journal's.
const MachinePrefix = 's'

// Source is what a Machine reads. It is safe for concurrent use, and good until the next Load.
type Source interface {
	pebble.Reader
	// ReadEntry returns a copy of an entry's data, or pebble.ErrNotFound.
	ReadEntry(index uint64) ([]byte, error)
	// ReadEntryPart is ReadEntry for a caller that needs only the bytes in [from, to). Of a large
	// entry it returns those and some around them, and where in the entry that part starts.
	ReadEntryPart(index uint64, from, to int) (start int, part []byte, err error)
}

// Enough is returned by a Machine that has applied only the first entries, and at least one,
// because more would take too much memory. Like io.EOF it is no failure: the store commits the
// batch, and gives the Machine the other entries with a new one.
type Enough struct{ Entries int }

func (Enough) Error() string { return "the batch is full" }

// Machine turns committed entries into state. The store makes one call at a time, and commits
// each batch, unsynced and together with its own positions, before the next call. After an error
// the store is unusable.
type Machine interface {
	// Load drops whatever is cached and starts again from src: at open, and after a snapshot.
	Load(src Source) error
	// Apply writes the effects of entries, none of them empty, to b. It returns the earlier
	// entries that it has stopped holding. It may stop early, with Enough.
	Apply(b *pebble.Batch, entries []Entry) (released []uint64, err error)
	// Holds reports whether message bodies in an applied entry are still needed. It already
	// reflects an Apply whose batch is not yet committed.
	Holds(index uint64) (bool, error)
	// Tidy does a bounded step of copying survivors out of mostly dead entries at or below floor.
	// It returns the entries so released, and whether another step is worth taking now.
	Tidy(b *pebble.Batch, floor uint64) (released []uint64, more bool, err error)
	// HeldBytes is the size of the entries and survivors that are still needed.
	HeldBytes() uint64
}
