package journal

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// The keys, which are the same in every format. Numbers are 8 bytes, big-endian.
//
//	'm' "applied"  index, term                 the last entry applied
//	'm' "batches"  count                       see holes.go
//	'm' "batchsum" count, merged by adding
//	'm' "floor"    index, term
//	'm' "syncs"    count                       synced writes so far; see marker
//	'n' name       anything                    a Local
//	's' ...        anything                    the Machine's
//	't' index      type (1 byte), term, data   an entry
const (
	entryPrefix = 't'
	localPrefix = 'n'

	entryKeySize    = 9
	entryHeaderSize = 9
)

var (
	appliedKey = []byte("mapplied")
	floorKey   = []byte("mfloor")
	syncsKey   = []byte("msyncs")
	entriesEnd = []byte{entryPrefix + 1}
)

// Position names an entry.
type Position struct{ Index, Term uint64 }

// Stored is an entry as Raft knows it.
type Stored struct {
	Index, Term uint64
	Type        uint8
	Data        []byte
}

func (e Stored) position() Position { return Position{e.Index, e.Term} }

// forMachine leaves out changes of membership, and the empty entry that starts a term.
func (e Stored) forMachine() bool { return e.Type == 0 && len(e.Data) > 0 }

// Local is a value that belongs to this node alone, such as its vote. A nil Value deletes it.
type Local struct {
	Name  string
	Value []byte
}

// LocalMember names the Local whose presence makes a directory a cluster member's.
const LocalMember = "member"

func entryKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, entryKeySize), entryPrefix), index)
}

// indexOfKey undoes entryKey.
func indexOfKey(key []byte) (index uint64, isEntry bool) {
	if len(key) != entryKeySize || key[0] != entryPrefix {
		return 0, false
	}
	return binary.BigEndian.Uint64(key[1:]), true
}

func localKey(name string) []byte { return append([]byte{localPrefix}, name...) }

// putEntry encodes straight into the batch, which saves a copy of the data.
func putEntry(b *pebble.Batch, e Stored) error {
	op := b.SetDeferred(entryKeySize, entryHeaderSize+len(e.Data))
	op.Key[0] = entryPrefix
	binary.BigEndian.PutUint64(op.Key[1:], e.Index)
	op.Value[0] = e.Type
	binary.BigEndian.PutUint64(op.Value[1:], e.Term)
	copy(op.Value[entryHeaderSize:], e.Data)
	return op.Finish()
}

// decodeEntry returns an entry whose data shares memory with value.
func decodeEntry(key, value []byte) (Stored, error) {
	if len(key) != entryKeySize || len(value) < entryHeaderSize {
		return Stored{}, damage("the entry under key %x is cut short", key)
	}
	return Stored{
		Index: binary.BigEndian.Uint64(key[1:]),
		Term:  binary.BigEndian.Uint64(value[1:]),
		Type:  value[0],
		Data:  value[entryHeaderSize:],
	}, nil
}

func putLocals(b *pebble.Batch, locals []Local) (err error) {
	for _, local := range locals {
		if local.Value == nil {
			err = errors.Join(err, b.Delete(localKey(local.Name), nil))
		} else {
			err = errors.Join(err, b.Set(localKey(local.Name), local.Value, nil))
		}
	}
	return err
}

func putNumbers(b *pebble.Batch, key []byte, numbers ...uint64) error {
	op := b.SetDeferred(len(key), 8*len(numbers))
	copy(op.Key, key)
	for i, n := range numbers {
		binary.BigEndian.PutUint64(op.Value[8*i:], n)
	}
	return op.Finish()
}

// readNumbers leaves the numbers alone if the key is absent.
func readNumbers(r pebble.Reader, key []byte, numbers ...*uint64) error {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer closer.Close()
	if len(value) != 8*len(numbers) {
		return damage("the value of %q has %d bytes", key, len(value))
	}
	for i, n := range numbers {
		*n = binary.BigEndian.Uint64(value[8*i:])
	}
	return nil
}
