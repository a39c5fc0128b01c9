package ledger

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

// Reader reads applied state straight from the database, so it needs no lock.
type Reader struct{ src journal.Source }

// get decodes a key's value, if there is one. The value is good only during the call.
func (r Reader) get(k []byte, decode func(*record.Decoder)) (found bool, err error) {
	value, closer, err := r.src.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer closer.Close()
	return true, decodeValue(k, value, decode)
}

func decodeValue(k, value []byte, decode func(*record.Decoder)) error {
	d := record.NewDecoder(value)
	decode(&d)
	if err := d.Err(); err != nil {
		return fmt.Errorf("key %q: %w", k, err)
	}
	return nil
}

// scan visits the keys in [from, to) until visit returns false.
func (r Reader) scan(from, to []byte, visit func(k []byte, value *record.Decoder) bool) error {
	it, err := r.src.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for more := it.First(); more && err == nil; more = more && it.Next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = decodeValue(it.Key(), value, func(d *record.Decoder) { more = visit(it.Key(), d) })
		}
	}
	return errors.Join(err, it.Close())
}

func (r Reader) scanSpace(space byte, visit func(k []byte, value *record.Decoder)) error {
	return r.scan(key(space), key(space+1), func(k []byte, d *record.Decoder) bool {
		visit(k, d)
		return true
	})
}

// Runs returns the first few runs in [from, to): at least one, if there is any.
func (r Reader) Runs(from, to record.RunKey) (runs []*Run, err error) {
	slots := 0
	err = r.scan(runKey(from), runKey(to), func(k []byte, d *record.Decoder) bool {
		run := &Run{Key: record.RunKey{Queue: keyNumber(k, 0), Rank: keyNumber(k, 1), First: keyNumber(k, 2)}}
		run.decode(d)
		runs = append(runs, run)
		slots += len(run.Slots)
		return slots < record.RunLength
	})
	return runs, err
}

// Run returns a run, or nil if all its messages are settled.
func (r Reader) Run(k record.RunKey) (*Run, error) {
	run := &Run{Key: k}
	if found, err := r.get(runKey(k), run.decode); !found || err != nil {
		return nil, err
	}
	return run, nil
}

// Entry returns an entry's data, or nil if its unsettled messages have become survivors.
func (r Reader) Entry(index uint64) ([]byte, error) {
	data, err := r.src.ReadEntry(index)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

// Survivor returns a message whose entry is gone.
func (r Reader) Survivor(queue, number uint64) (message []byte, err error) {
	found, err := r.get(key(spaceSurvivor, queue, number), func(d *record.Decoder) {
		message = append(message, d.Bytes()...)
	})
	if err == nil && !found {
		err = fmt.Errorf("message %d of queue %d is in the index but not on disk", number, queue)
	}
	return message, err
}

// IsLastValue reports whether ref is the newest message of its queue with this last-value key.
func (r Reader) IsLastValue(ref record.Ref, digest record.Digest) (is bool, err error) {
	_, err = r.get(lastValueKey(ref.Queue, digest), func(d *record.Decoder) { is = d.Ref() == ref })
	return is, err
}

// HasRing reports whether a destination has a stored ring.
func (r Reader) HasRing(k record.RingKey) (bool, error) {
	return r.get(ringKey(k), new(RingInfo).decode)
}

// LoadRing adds a destination's stored ids to ring, oldest first. It returns nil if the
// destination has no stored ring.
func (r Reader) LoadRing(k record.RingKey, ring *dupdetect.Ring) (*RingInfo, error) {
	info := &RingInfo{Key: k}
	if found, err := r.get(ringKey(k), info.decode); !found || err != nil {
		return nil, err
	}
	seq := info.firstChunk
	return info, r.scan(idsKey(k, seq), idsKey(k, info.next+1), func(_ []byte, d *record.Decoder) bool {
		stamp, digests := decodeChunk(d)
		for ; len(digests) >= digestBytes; digests, seq = digests[digestBytes:], seq+1 {
			if seq >= info.first {
				ring.Add(record.Digest(digests), stamp)
			}
		}
		return true
	})
}

// Rings returns the next few stored rings after the given one, or from the first for a zero key.
func (r Reader) Rings(after record.RingKey) (rings []RingInfo, err error) {
	err = r.scan(append(ringKey(after), 0), key(spaceRing+1), func(k []byte, d *record.Decoder) bool {
		name := record.NewDecoder(k[keyHead:])
		info := RingInfo{Key: name.RingKey()}
		info.decode(d)
		rings = append(rings, info)
		return len(rings) < 256
	})
	return rings, err
}
