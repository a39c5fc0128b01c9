package ledger

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/stompd/stompd/queue/internal/record"
)

const (
	// tidySlackBytes of waste are left alone, since consumers will mostly clear it themselves. It is a
	// small part of a memtable, so that little of the waste is ever written to a table.
	tidySlackBytes = 4 << 20
	// One step holds up Apply, so it is small.
	tidyStepPins  = 1024
	tidyStepBytes = 2 << 20
)

// Tidy implements journal.Machine. While held entries are more than half waste, it copies the
// unsettled messages out of those that are, so that one stuck queue cannot pin the disk.
func (l *Ledger) Tidy(b *pebble.Batch, floor uint64) (released []uint64, more bool, err error) {
	l.mu.Lock()
	wasteful := l.meta.pinnedBytes > 2*l.meta.liveBytes+tidySlackBytes
	l.mu.Unlock()
	if !wasteful {
		return nil, false, nil
	}
	return l.Rescue(b, floor)
}

// Rescue is a step of Tidy, however little waste there is in all.
func (l *Ledger) Rescue(b *pebble.Batch, floor uint64) (released []uint64, more bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var sparse []uint64
	var pins, size uint64
	from := min(l.tidyFrom, floor)
	l.tidyFrom = 0
	err = l.disk.scan(key(spacePin, from), key(spacePin, floor+1), func(k []byte, d *record.Decoder) bool {
		more = pins == tidyStepPins || size >= tidyStepBytes
		if more {
			l.tidyFrom = keyNumber(k, 0)
			return false
		}
		var p pin
		p.decode(d)
		pins++
		if p.isSparse() {
			sparse = append(sparse, keyNumber(k, 0))
			size = size + p.size
		}
		return true
	})
	if err != nil || len(sparse) == 0 {
		return nil, more, err
	}
	u := l.begin(b)
	for _, index := range sparse {
		if err := u.rescueEntry(index); err != nil {
			return nil, false, fmt.Errorf("copying the survivors of entry %d: %w", index, err)
		}
	}
	released, err = u.finish()
	return released, more, err
}

// isSparse reports whether an entry's survivors are worth copying. Those of one entry are copied in
// one batch, so a large one waits until they are few.
func (p *pin) isSparse() bool { return 2*p.live < p.size && p.live <= max(tidyStepBytes, p.size/16) }

// rescueEntry gives each unsettled message of an entry a key of its own.
func (u *update) rescueEntry(index uint64) error {
	data, err := u.disk.src.ReadEntry(index)
	if err != nil {
		return err
	}
	stored, err := layoutOf(index, data)
	if err != nil {
		return err
	}
	p, err := u.changePin(index)
	if err != nil {
		return err
	}
	// Most runs are gone, which only a read can show. Those that are left are mostly in the cache.
	for _, cached := range []bool{true, false} {
		for original := range stored.runs() {
			if p.live == 0 {
				return nil
			}
			if isCached := u.runs[original.Key] != nil; isCached != cached {
				continue
			}
			if err := u.rescueRun(original, data); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *update) rescueRun(original FreshRun, data []byte) error {
	run, err := u.changeRun(original.Key)
	if run == nil {
		return err
	}
	for i := range min(len(run.Slots), original.Len()) {
		if s := original.Slot(i); !run.Slots[i].Settled {
			u.set(key(spaceSurvivor, run.Key.Queue, s.Number), record.AppendBytes(nil, data[s.Offset:][:s.Size]))
			u.meta.survivorBytes += uint64(s.Size)
			if err := u.unpin(run.Entry, s); err != nil {
				return err
			}
		}
	}
	run.Entry = 0
	return nil
}
