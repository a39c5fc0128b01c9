package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2"
)

// A snapshot is the applied state as a stream. Numbers are big-endian, and each CRC-32C covers the
// whole stream before it, so that no record can go missing or change places.
//
//	header  "stompd snapshot\n", format (4), index (8), term (8), crc (4)
//	record  key size (4), value size (4), crc (4), key, value, crc (4)
//	end     a record with no key
//
// The records are the Machine's keys and the entries that it holds. Locals are no part of it.
const (
	snapshotMagic      = "stompd snapshot\n"
	snapshotBatchBytes = 2 << 20
	snapshotBuffer     = 256 << 10
)

// ErrBadSnapshot says that a stream is not a whole snapshot.
var ErrBadSnapshot = errors.New("the snapshot is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Snapshot is the applied state at one moment. It must be closed before the store closes or
// installs another.
type Snapshot struct {
	Position
	view   *pebble.Snapshot
	format int
	floor  uint64
	held   []bool // for each applied entry above the floor
}

// Snapshot fixes the applied state. Writing and applying go on meanwhile.
func (s *Store) Snapshot() (*Snapshot, error) {
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := s.Err(); err != nil {
		return nil, err
	}
	// The receiver's floor starts at the applied position, so it would never delete the dead
	// entries that lie above this one.
	snap := &Snapshot{Position: s.Applied(), format: s.Format(), floor: s.Floor().Index}
	for index := snap.floor + 1; index <= snap.Index; index++ {
		held, err := s.machine.Holds(index)
		if err != nil {
			return nil, err
		}
		snap.held = append(snap.held, held)
	}
	snap.view = s.db.NewSnapshot()
	return snap, nil
}

// ReadLocal returns the value that a Local had, or nil.
func (snap *Snapshot) ReadLocal(name string) ([]byte, error) { return readLocal(snap.view, name) }

// Close lets the database forget the moment.
func (snap *Snapshot) Close() error { return snap.view.Close() }

// Export writes the stream, holding one record in memory at a time.
func (snap *Snapshot) Export(w io.Writer) error {
	out := &snapshotWriter{w: bufio.NewWriterSize(w, snapshotBuffer)}
	header := binary.BigEndian.AppendUint32([]byte(snapshotMagic), uint32(snap.format))
	out.write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(header, snap.Index), snap.Term))
	if err := snap.exportRange(out, entryKey(0), entryKey(snap.Index+1)); err != nil {
		return err
	}
	if err := snap.exportRange(out, []byte{MachinePrefix}, []byte{MachinePrefix + 1}); err != nil {
		return err
	}
	if err := out.record(nil, nil); err != nil {
		return err
	}
	return out.w.Flush()
}

func (snap *Snapshot) exportRange(out *snapshotWriter, lower, upper []byte) error {
	it, err := snap.view.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	defer it.Close()
	for it.First(); it.Valid(); it.Next() {
		if snap.dead(it.Key()) {
			continue
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return err
		}
		if err := out.record(it.Key(), value); err != nil {
			return err
		}
	}
	return it.Error()
}

func (snap *Snapshot) dead(key []byte) bool {
	index, isEntry := indexOfKey(key)
	return isEntry && index > snap.floor && !snap.held[index-snap.floor-1]
}

type snapshotWriter struct {
	w   *bufio.Writer
	crc uint32
	err error
}

// write sends parts, and then the checksum so far.
func (out *snapshotWriter) write(parts ...[]byte) {
	for _, part := range parts {
		out.crc = crc32.Update(out.crc, castagnoli, part)
		_, _ = out.w.Write(part) // a bufio.Writer repeats its error below
	}
	_, out.err = out.w.Write(binary.BigEndian.AppendUint32(out.w.AvailableBuffer(), out.crc))
}

func (out *snapshotWriter) record(key, value []byte) error {
	out.write(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(key))), uint32(len(value))))
	out.write(key, value)
	return out.err
}

type snapshotReader struct {
	r      *bufio.Reader
	crc    uint32
	buffer bytes.Buffer
	format int // once the header is read
}

// read returns the next n bytes once their checksum has matched. They last until the next call.
func (in *snapshotReader) read(n int64) ([]byte, error) {
	in.buffer.Reset()
	_, err := io.CopyN(&in.buffer, in.r, n+4)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: it is cut short", ErrBadSnapshot)
	} else if err != nil {
		return nil, err
	}
	data, sum := in.buffer.Bytes()[:n], in.buffer.Bytes()[n:]
	in.crc = crc32.Update(in.crc, castagnoli, data)
	if in.crc != binary.BigEndian.Uint32(sum) {
		return nil, fmt.Errorf("%w: a checksum does not match", ErrBadSnapshot)
	}
	return data, nil
}

func (in *snapshotReader) header() (Position, error) {
	header, err := in.read(int64(len(snapshotMagic)) + 20)
	if err != nil {
		return Position{}, err
	}
	header, ok := bytes.CutPrefix(header, []byte(snapshotMagic))
	if !ok {
		return Position{}, fmt.Errorf("%w: it does not start as one", ErrBadSnapshot)
	}
	format := binary.BigEndian.Uint32(header)
	if format > NewestFormat {
		return Position{}, fmt.Errorf("the snapshot was %w: it has format %d, and this build reads up to %d", ErrNewer, format, NewestFormat)
	}
	in.format = max(int(format), FirstFormat)
	return Position{binary.BigEndian.Uint64(header[4:]), binary.BigEndian.Uint64(header[12:])}, nil
}

func (in *snapshotReader) record() (key, value []byte, err error) {
	sizes, err := in.read(8)
	if err != nil {
		return nil, nil, err
	}
	keySize, valueSize := int64(binary.BigEndian.Uint32(sizes)), int64(binary.BigEndian.Uint32(sizes[4:]))
	data, err := in.read(keySize + valueSize)
	if err != nil {
		return nil, nil, err
	}
	if keySize > 0 && data[0] != entryPrefix && data[0] != MachinePrefix {
		return nil, nil, fmt.Errorf("%w: it holds the key %q", ErrBadSnapshot, data[:keySize])
	}
	return data[:keySize], data[keySize:], nil
}

// Received is a snapshot that lies, whole and checked, beside the database in use. It must be
// given to Install or discarded.
type Received struct {
	Position
	staged *staged
}

// Receive stores a stream that Export wrote. There may be one at a time, beside any other work.
func (s *Store) Receive(r io.Reader) (*Received, error) {
	in := &snapshotReader{r: bufio.NewReaderSize(r, snapshotBuffer)}
	at, err := in.header()
	if err != nil {
		return nil, err
	}
	st, err := s.stage(in.format)
	if err != nil {
		return nil, err
	}
	if err := s.fill(st, in); err != nil {
		return nil, errors.Join(err, st.discard())
	}
	return &Received{at, st}, nil
}

func (s *Store) fill(st *staged, in *snapshotReader) error {
	b := st.db.NewBatch()
	defer b.Close()
	for {
		key, value, err := in.record()
		if err != nil {
			return err
		} else if len(key) == 0 {
			return st.commit(b, pebble.Sync)
		}
		if err := b.Set(key, value, nil); err != nil {
			return err
		}
		if b.Len() < snapshotBatchBytes {
			continue
		}
		if free, known := s.measureDisk(); known && free < max(s.minFreeBytes, lowBytes) {
			return fmt.Errorf("the disk of %s has no room for a snapshot beside the old data: free some space", s.dir.path)
		}
		if err := st.commit(b, pebble.NoSync); err != nil {
			return err
		}
		b.Reset()
	}
}

// Discard deletes the snapshot.
func (r *Received) Discard() error { return r.staged.discard() }

// Install makes a snapshot the applied state, with an empty journal above it and only the given
// locals. A crash leaves either the old state or the new. Nothing else may use the store, or the
// Machine's Source, meanwhile.
func (s *Store) Install(r *Received, locals ...Local) error {
	return s.switchTo(r.staged, r.Position, locals...)
}
