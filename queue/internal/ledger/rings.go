package ledger

import (
	"errors"
	"fmt"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/queue/internal/record"
)

const digestBytes = len(record.Digest{})

func decodeChunk(d *record.Decoder) (dupdetect.Stamp, []byte) {
	return dupdetect.Stamp{Position: d.Uint(), Millis: d.Int()}, d.Bytes()
}

func (u *update) remember(ids *record.IDs) error {
	u.meta.Position = max(u.meta.Position, ids.Stamp.Position)
	ring := RingInfo{Key: ids.Ring}
	if _, err := u.get(ringKey(ring.Key), ring.decode); err != nil {
		return err
	}
	if len(ids.Digests) > 0 {
		chunk := record.AppendUints(nil, ids.Stamp.Position, uint64(ids.Stamp.Millis))
		u.put(idsKey(ring.Key, ring.next), record.AppendBytes(chunk, ids.Digests))
		ring.next += uint64(len(ids.Digests) / digestBytes)
	}
	ring.Horizon = ids.Horizon
	ring.LastMillis = ids.Stamp.Millis
	if err := u.trimRing(&ring, ids.Keep); err != nil {
		return err
	}
	u.put(ringKey(ring.Key), ring.encode())
	return nil
}

// trimRing forgets all but the newest ids, and deletes the chunks that hold none of those.
func (u *update) trimRing(ring *RingInfo, keep uint64) error {
	ring.first = ring.next - min(keep, ring.next-ring.first)
	for ring.firstChunk < ring.first {
		k := idsKey(ring.Key, ring.firstChunk)
		end := ring.firstChunk
		_, err := u.get(k, func(d *record.Decoder) {
			_, digests := decodeChunk(d)
			end += uint64(len(digests) / digestBytes)
		})
		if err != nil || end == ring.firstChunk {
			return errors.Join(fmt.Errorf("duplicate ids of %q are missing", ring.Key.Name), err)
		}
		if end > ring.first {
			break
		}
		u.put(k, nil)
		ring.firstChunk = end
	}
	return nil
}

func (u *update) dropRing(k record.RingKey, position uint64) error {
	u.meta.IDHorizon = max(u.meta.IDHorizon, position)
	u.meta.Position = max(u.meta.Position, position)
	ring := RingInfo{Key: k}
	if _, err := u.get(ringKey(k), ring.decode); err != nil {
		return err
	}
	u.put(ringKey(k), nil)
	return u.trimRing(&ring, 0)
}
