package ledger

import (
	"errors"
	"fmt"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

// minMessageBytes bounds the guess at how many messages an entry has.
const minMessageBytes = 128

func (u *update) apply(entry journal.Entry) error {
	p := &pin{size: uint64(len(entry.Data)), dirty: true}
	u.cachePin(entry.Index, p)
	u.dirtyPins = append(u.dirtyPins, entry.Index)

	stored := &layout{entry: entry.Index, data: entry.Data}
	// The entry before is a good guess, and spares growing the list.
	stored.messages = make([]Slot, 0, len(entry.Data)/max(u.bytesPerMessage, minMessageBytes))
	err := record.Read(entry.Data, func(r *record.Record) error {
		switch r.Kind {
		case record.MessageStored:
			return u.store(&r.Stored, stored, p)
		case record.MessageSettled:
			return u.settle(r.Ref)
		case record.MessageCounted:
			_, s, err := u.changeSlot(r.Ref)
			if err == nil {
				s.Counts = r.Counts
			}
			return err
		case record.IDsRemembered:
			return u.remember(&r.IDs)
		default:
			return u.applyRare(r)
		}
	})
	if err != nil {
		return err
	}
	if len(stored.messages) > 0 {
		u.bytesPerMessage = len(entry.Data) / len(stored.messages) * 15 / 16
	}
	for fresh := range stored.runs() {
		if err := u.addRun(fresh); err != nil {
			return err
		}
	}
	return nil
}

// addRun keeps a new run in the cache, where its first acks will find it. If the cache is full the
// run goes straight into the batch, from which it cannot be read, so that batch takes no more entries.
func (u *update) addRun(fresh FreshRun) error {
	q, err := u.changeQueue(fresh.Key.Queue)
	if err != nil {
		return err
	}
	for i := range fresh.Len() {
		q.Tally.add(fresh.Key.Rank, fresh.Slot(i), 1)
	}
	if u.news != nil {
		u.news.Runs = append(u.news.Runs, fresh)
	}
	if u.full() {
		u.writeRun(fresh.copyInto(&u.spareRun))
		return nil
	}
	run := fresh.copyInto(new(Run))
	u.cacheRun(run)
	u.markRun(run)
	return nil
}

func (u *update) applyRare(r *record.Record) error {
	switch r.Kind {
	case record.EpochStarted:
		if u.meta.running {
			u.meta.CrashEpoch = r.Number
		}
		u.meta.running = true
		u.meta.Position++ // so that every position of this epoch is above those of the last
	case record.StoppedCleanly:
		u.meta.running = false
	case record.FormatRaised:
		u.meta.raisedTo = max(u.meta.raisedTo, int(r.Number))
	case record.QueueDeclared:
		u.declare(r.Declaration)
	case record.QueueRemoved:
		if q := u.queues[r.Number]; q == nil || q.Tally != (Tally{}) {
			return fmt.Errorf("queue %d is removed, but is missing or not empty", r.Number)
		}
		u.lastQueue = nil
		delete(u.queues, r.Number)
		u.delete(key(spaceQueue, r.Number))
		u.delete(key(spaceTally, r.Number))
	case record.RingDropped:
		return u.dropRing(r.IDs.Ring, r.Number)
	case record.NoteSet:
		if k := append(key(spaceNote), r.Note.Key...); r.Note.Value == "" {
			u.delete(k)
		} else {
			u.set(k, record.AppendBytes(nil, r.Note.Value))
		}
	}
	return nil
}

func (u *update) declare(d record.Declaration) {
	if u.queues[d.ID] == nil {
		u.queues[d.ID] = &Queue{}
	}
	u.queues[d.ID].Declaration = d
	u.meta.LastQueue = max(u.meta.LastQueue, d.ID)
	u.set(key(spaceQueue, d.ID), d.Append(nil))
}

func (u *update) store(m *record.Stored, stored *layout, p *pin) error {
	u.meta.Position = max(u.meta.Position, m.Number)
	s := stored.add(m)
	size := uint64(len(m.Queues)) * uint64(s.Size)
	p.live += size
	u.meta.liveBytes += size
	if !isKeyed(m.Rank, s) {
		return nil
	}
	for _, in := range stored.recent {
		if err := u.supersede(stored.newest(in), s.LastValue); err != nil {
			return err
		}
	}
	return nil
}

func (u *update) settle(ref record.Ref) error {
	run, s, err := u.changeSlot(ref)
	if err != nil {
		return err
	}
	q, err := u.changeQueue(ref.Queue)
	if err != nil {
		return err
	}
	s.Settled = true
	run.unsettled--
	q.Tally.add(ref.Rank, s, -1)
	if isKeyed(ref.Rank, s) {
		if err := u.forgetLastValue(ref, s.LastValue); err != nil {
			return err
		}
	}
	if run.Entry == 0 {
		u.delete(key(spaceSurvivor, ref.Queue, s.Number))
		u.meta.survivorBytes -= uint64(s.Size)
		return nil
	}
	return u.unpin(run.Entry, s)
}

func (u *update) unpin(entry uint64, s *Slot) error {
	p, err := u.changePin(entry)
	if err == nil {
		p.live -= uint64(s.Size)
		u.meta.liveBytes -= uint64(s.Size)
	}
	return err
}

func (u *update) changeSlot(ref record.Ref) (*Run, *Slot, error) {
	run, err := u.changeRun(ref.RunKey)
	if run == nil || ref.Slot >= len(run.Slots) || run.Slots[ref.Slot].Settled {
		return nil, nil, errors.Join(fmt.Errorf("no unsettled message at %+v", ref), err)
	}
	return run, &run.Slots[ref.Slot], nil
}

// isKeyed reports whether a message takes part in last-value. A delayed one does once it is due.
func isKeyed(rank uint64, s *Slot) bool {
	return s.LastValue != record.Digest{} && rank < record.Priorities
}

func (u *update) supersede(newest record.Ref, digest record.Digest) error {
	k := lastValueKey(newest.Queue, digest)
	_, err := u.get(k, func(d *record.Decoder) {
		older := d.Ref()
		if u.news != nil {
			u.news.Superseded = append(u.news.Superseded, older)
		}
	})
	u.put(k, newest.Append(nil))
	return err
}

func (u *update) forgetLastValue(ref record.Ref, digest record.Digest) error {
	k := lastValueKey(ref.Queue, digest)
	_, err := u.get(k, func(d *record.Decoder) {
		if d.Ref() == ref {
			u.put(k, nil)
		}
	})
	return err
}
