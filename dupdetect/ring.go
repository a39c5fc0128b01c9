// Package dupdetect remembers the most recent duplicate ids of a destination. It does no I/O,
// reads no clock and takes no lock.
//
// The caller asks a [Ring] whether it contains an id's [Digest], and if not adds that and trims
// the ring. [Ring.Horizon] says how far back a "no" can be trusted.
package dupdetect

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
)

// ID is the digest of a duplicate id.
type ID [16]byte

// Digest returns the first half of the id's SHA-256. Digests are stored, so this never changes.
func Digest(id []byte) ID {
	sum := sha256.Sum256(id)
	return ID(sum[:len(ID{})])
}

// Stamp says when an id was added: by the journal's position and by the clock.
type Stamp struct {
	Position uint64
	Millis   int64
}

type item struct {
	id    ID
	stamp Stamp
}

// Ring is a first-in, first-out set of ids. The zero value is empty and holds no memory.
//
// Items lie in a circular buffer and are numbered as they come. The index is a linear-probing
// table of those numbers, at most half full, so the buffer can be resized without touching it.
type Ring struct {
	items   []item
	head    int // where the oldest item lies
	count   int
	oldest  uint32 // the oldest item's number
	index   []uint32
	horizon uint64
}

// occupied marks a used cell of the index; the other 31 bits are an item's number.
const occupied = 1 << 31

// Len returns the number of ids.
func (r *Ring) Len() int { return r.count }

// Bytes returns the memory that the ring holds.
func (r *Ring) Bytes() int { return len(r.items)*32 + len(r.index)*4 }

// Oldest returns the stamp of the id that goes next. The ring must not be empty.
func (r *Ring) Oldest() Stamp { return r.items[r.head].stamp }

// Horizon returns the highest position of a forgotten id. The ring has every id added after it.
func (r *Ring) Horizon() uint64 { return r.horizon }

// RaiseHorizon notes that ids up to position may be missing.
func (r *Ring) RaiseHorizon(position uint64) { r.horizon = max(r.horizon, position) }

// Contains reports whether id is in the ring. A hit refreshes nothing.
func (r *Ring) Contains(id ID) bool {
	if r.count == 0 {
		return false
	}
	for cell := r.home(id); r.index[cell] != 0; cell = r.after(cell) {
		if r.numbered(r.index[cell]).id == id {
			return true
		}
	}
	return false
}

// Add makes id the newest. It forgets nothing: see Trim.
func (r *Ring) Add(id ID, stamp Stamp) {
	if r.count == len(r.items) {
		r.resize(r.count + r.count/4 + 4)
	}
	number := r.oldest + uint32(r.count)
	*r.numbered(number) = item{id, stamp}
	r.count++
	r.link(number)
}

// Trim forgets the oldest ids until at most size are left, but none added after keepAfterMillis.
func (r *Ring) Trim(size int, keepAfterMillis int64) {
	for r.count > size && r.Oldest().Millis <= keepAfterMillis {
		r.RaiseHorizon(r.Oldest().Position)
		r.unlink(r.oldest)
		r.head = (r.head + 1) % len(r.items)
		r.oldest++
		r.count--
	}
	if len(r.items) > 16 && r.count < len(r.items)/4 {
		r.resize(r.count + r.count/4 + 4)
	}
}

func (r *Ring) numbered(number uint32) *item {
	at := r.head + int((number-r.oldest)&^occupied)
	if at >= len(r.items) {
		at -= len(r.items)
	}
	return &r.items[at]
}

func (r *Ring) home(id ID) int { return int(binary.LittleEndian.Uint32(id[:])) & (len(r.index) - 1) }

func (r *Ring) after(cell int) int { return (cell + 1) & (len(r.index) - 1) }

func (r *Ring) link(number uint32) {
	cell := r.home(r.numbered(number).id)
	for r.index[cell] != 0 {
		cell = r.after(cell)
	}
	r.index[cell] = number | occupied
}

// unlink empties an item's cell, and moves up those that a probe would no longer reach.
func (r *Ring) unlink(number uint32) {
	hole := r.home(r.numbered(number).id)
	for r.index[hole] != number|occupied {
		hole = r.after(hole)
	}
	mask := len(r.index) - 1
	for cell := r.after(hole); r.index[cell] != 0; cell = r.after(cell) {
		if home := r.home(r.numbered(r.index[cell]).id); (cell-home)&mask >= (cell-hole)&mask {
			r.index[hole], hole = r.index[cell], cell
		}
	}
	r.index[hole] = 0
}

func (r *Ring) resize(capacity int) {
	items := make([]item, capacity)
	n := copy(items[:r.count], r.items[r.head:])
	copy(items[n:r.count], r.items)
	r.items, r.head = items, 0

	if cells := 1 << bits.Len(uint(2*capacity-1)); cells != len(r.index) {
		r.index = make([]uint32, cells)
		for i := range r.count {
			r.link(r.oldest + uint32(i))
		}
	}
}
