package ledger

import (
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

// Meta is what the ledger knows of the broker as a whole.
type Meta struct {
	Position   uint64 // the highest number given to a stored message, id or epoch
	LastQueue  uint64
	CrashEpoch uint64 // the last epoch that began after an unclean end
	IDHorizon  uint64 // the horizon of a ring that is not stored, as it may have been dropped
	running    bool   // an epoch has started and not stopped cleanly

	pinnedBytes   uint64 // the size of all held entries
	liveBytes     uint64 // the unsettled messages in them, once for each queue
	survivorBytes uint64

	raisedTo int // the format, or 0 while that is the first, in which it is not stored
}

// Format is the format in use.
func (m *Meta) Format() int { return max(m.raisedTo, journal.FirstFormat) }

func (m *Meta) encode() []byte {
	b := record.AppendUints(nil, m.Position, m.LastQueue, m.CrashEpoch, m.IDHorizon,
		record.Flag(m.running, 1), m.pinnedBytes, m.liveBytes, m.survivorBytes)
	if m.raisedTo != 0 {
		b = record.AppendUints(b, uint64(m.raisedTo))
	}
	return b
}

func (m *Meta) decode(d *record.Decoder) {
	*m = Meta{d.Uint(), d.Uint(), d.Uint(), d.Uint(), d.Uint() != 0, d.Uint(), d.Uint(), d.Uint(), 0}
	if d.Left() > 0 {
		m.raisedTo = int(d.Uint())
	}
}

// Tally counts the unsettled messages of a queue.
type Tally struct {
	Due      [record.Priorities]int64 // by rank
	Delayed  int64
	Expiring int64
	Bytes    int64
}

func (t *Tally) add(rank uint64, s *Slot, sign int64) {
	if rank < record.Priorities {
		t.Due[rank] += sign
	} else {
		t.Delayed += sign
	}
	if s.Expires != 0 {
		t.Expiring += sign
	}
	t.Bytes += sign * int64(s.Size)
}

func (t *Tally) encode() []byte {
	b := record.AppendUints(make([]byte, 0, 32), uint64(t.Delayed), uint64(t.Expiring), uint64(t.Bytes))
	for _, n := range t.Due {
		b = record.AppendUints(b, uint64(n))
	}
	return b
}

func (t *Tally) decode(d *record.Decoder) {
	t.Delayed, t.Expiring, t.Bytes = d.Int(), d.Int(), d.Int()
	for rank := range t.Due {
		t.Due[rank] = d.Int()
	}
}

// Run is the index of the messages that one entry stored in one queue and rank. It is deleted
// when the last of them is settled.
type Run struct {
	Key   record.RunKey
	Entry uint64 // where the messages lie; 0 once they have been copied out as survivors
	Slots []Slot

	unsettled int
	dirty     bool
}

// Slot is a message in a run. Of a settled one only Settled is kept.
type Slot struct {
	Number       uint64
	Offset, Size uint32
	record.Traits
	record.Counts
	Settled bool
}

// A run's value is its entry, its length and its slots. A slot is one of these and, unless it is
// settled, its number less the run's first, offset, size, traits and, if counted, counts.
const (
	slotSettled = iota
	slotFresh
	slotCounted
)

func (r *Run) appendTo(b []byte) []byte {
	b = record.AppendUints(b, r.Entry, uint64(len(r.Slots)))
	for i := range r.Slots {
		s := &r.Slots[i]
		if s.Settled {
			b = append(b, slotSettled)
			continue
		}
		form := uint64(slotFresh)
		if s.Counts != (record.Counts{}) {
			form = slotCounted
		}
		b = s.Traits.Append(record.AppendUints(b, form, s.Number-r.Key.First, uint64(s.Offset), uint64(s.Size)))
		if form == slotCounted {
			b = s.Counts.Append(b)
		}
	}
	return b
}

func (r *Run) decode(d *record.Decoder) {
	r.Entry, r.Slots = d.Uint(), make([]Slot, d.Count())
	for i := range r.Slots {
		s := &r.Slots[i]
		form := d.Uint()
		if form == slotSettled {
			s.Settled = true
			continue
		}
		s.Number, s.Offset, s.Size, s.Traits = r.Key.First+d.Uint(), uint32(d.Uint()), uint32(d.Uint()), d.Traits()
		if form == slotCounted {
			s.Counts = d.Counts()
		}
		r.unsettled++
	}
}

// pin keeps an entry while messages in it are unsettled.
type pin struct {
	size, live    uint64
	stored, dirty bool
}

func (p *pin) encode() []byte { return record.AppendUints(nil, p.size, p.live) }

func (p *pin) decode(d *record.Decoder) { *p = pin{size: d.Uint(), live: d.Uint(), stored: true} }

// RingInfo describes a stored duplicate cache. Its ids are numbered as they come, and stored in
// chunks, one for each entry that added some.
type RingInfo struct {
	Key        record.RingKey
	Horizon    uint64
	LastMillis int64

	firstChunk  uint64 // where the oldest stored chunk starts
	first, next uint64 // the ids that count
}

// Len returns the number of ids.
func (r *RingInfo) Len() uint64 { return r.next - r.first }

func (r *RingInfo) encode() []byte {
	return record.AppendUints(nil, r.Horizon, uint64(r.LastMillis), r.firstChunk, r.first, r.next)
}

func (r *RingInfo) decode(d *record.Decoder) {
	r.Horizon, r.LastMillis, r.firstChunk, r.first, r.next = d.Uint(), d.Int(), d.Uint(), d.Uint(), d.Uint()
}
