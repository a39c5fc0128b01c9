package ledger

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/stompd/stompd/queue/internal/record"
)

// update is one batch of changes. Runs, pins and tallies change in memory and are written once,
// at the end, however many records touch them.
type update struct {
	*Ledger
	batch *pebble.Batch
	err   error // the first failed write
	// written holds what put and remove did, nil for removed, since the batch cannot be read.
	written map[string][]byte

	dirtyRuns   []*Run
	dirtyPins   []uint64
	dirtyQueues []*Queue
	// The last of each that changed. The next record is likely to be about them too.
	lastRun    *Run
	lastQueue  *Queue
	lastPin    *pin
	lastPinned uint64

	spareRun   Run
	spareValue []byte
}

func (l *Ledger) begin(b *pebble.Batch) *update {
	if l.cached > cachedSlots {
		l.dropCaches()
	}
	return &update{Ledger: l, batch: b}
}

// full reports that the update holds as much as it should. Once true, it stays so.
func (u *update) full() bool { return u.cached+2*len(u.written) > 3*cachedSlots }

func (u *update) writeRun(run *Run) {
	u.spareValue = run.appendTo(u.spareValue[:0])
	u.set(runKey(run.Key), u.spareValue)
}

func (u *update) set(k, value []byte) { u.note(u.batch.Set(k, value, nil)) }

func (u *update) delete(k []byte) { u.note(u.batch.Delete(k, nil)) }

func (u *update) note(err error) {
	if u.err == nil {
		u.err = err
	}
}

// put sets a key that get may be asked for later in this update. A nil value removes it.
func (u *update) put(k, value []byte) {
	if u.written == nil {
		u.written = map[string][]byte{}
	}
	u.written[string(k)] = value
	if value == nil {
		u.delete(k)
	} else {
		u.set(k, value)
	}
}

func (u *update) get(k []byte, decode func(*record.Decoder)) (found bool, err error) {
	value, ok := u.written[string(k)]
	switch {
	case !ok:
		return u.disk.get(k, decode)
	case value == nil:
		return false, nil
	}
	return true, decodeValue(k, value, decode)
}

// changeRun returns a run that will be written back, or nil if it is gone.
func (u *update) changeRun(k record.RunKey) (*Run, error) {
	if u.lastRun != nil && u.lastRun.Key == k {
		return u.lastRun, nil
	}
	run := u.runs[k]
	if run == nil {
		var err error
		run, err = u.disk.Run(k)
		if run == nil {
			return nil, err
		}
		u.cacheRun(run)
	}
	u.markRun(run)
	u.lastRun = run
	return run, nil
}

func (u *update) cacheRun(run *Run) {
	u.runs[run.Key] = run
	u.cached += weight(run)
}

// weight is a cached run's memory, in slots.
func weight(run *Run) int { return len(run.Slots) + 2 }

func (u *update) markRun(run *Run) {
	if !run.dirty {
		run.dirty = true
		u.dirtyRuns = append(u.dirtyRuns, run)
	}
}

func (u *update) changePin(index uint64) (*pin, error) {
	if u.lastPin != nil && u.lastPinned == index {
		return u.lastPin, nil
	}
	p := u.pins[index]
	if p == nil {
		p = new(pin)
		if found, err := u.disk.get(key(spacePin, index), p.decode); !found || err != nil {
			return nil, errors.Join(fmt.Errorf("entry %d has messages but no pin", index), err)
		}
		u.cachePin(index, p)
	}
	if !p.dirty {
		p.dirty = true
		u.dirtyPins = append(u.dirtyPins, index)
	}
	u.lastPin = p
	u.lastPinned = index
	return p, nil
}

func (u *update) cachePin(index uint64, p *pin) {
	u.pins[index] = p
	u.cached++
}

func (u *update) changeQueue(id uint64) (*Queue, error) {
	if u.lastQueue != nil && u.lastQueue.ID == id {
		return u.lastQueue, nil
	}
	q := u.queues[id]
	if q == nil {
		return nil, fmt.Errorf("queue %d is not declared", id)
	}
	if !q.dirty {
		q.dirty = true
		u.dirtyQueues = append(u.dirtyQueues, q)
	}
	u.lastQueue = q
	return q, nil
}

// finish writes back what changed, and returns the entries that lost their pin.
func (u *update) finish() (released []uint64, err error) {
	for _, run := range u.dirtyRuns {
		run.dirty = false
		if run.unsettled > 0 {
			u.writeRun(run)
			continue
		}
		u.delete(runKey(run.Key))
		delete(u.runs, run.Key)
		u.cached -= weight(run)
	}
	for _, index := range u.dirtyPins {
		if u.writePin(index) {
			released = append(released, index)
		}
	}
	for _, q := range u.dirtyQueues {
		q.dirty = false
		if u.queues[q.ID] == q {
			u.set(key(spaceTally, q.ID), q.Tally.encode())
		}
	}
	u.set(key(spaceMeta), u.meta.encode())
	u.held.Store(u.meta.pinnedBytes + u.meta.survivorBytes)
	return released, u.err
}

// writePin leaves a dead pin in the cache, so that Holds is right before the batch is committed.
func (u *update) writePin(index uint64) (released bool) {
	p := u.pins[index]
	released = p.stored && p.live == 0
	switch {
	case released:
		u.delete(key(spacePin, index))
		u.meta.pinnedBytes -= p.size
	case p.live > 0:
		u.set(key(spacePin, index), p.encode())
		if !p.stored {
			u.meta.pinnedBytes += p.size
		}
	}
	p.stored = p.live > 0
	p.dirty = false
	return released
}
