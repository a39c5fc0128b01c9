package dupdetect

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"unsafe"
)

func numberedID(n int) ID { return Digest([]byte(strconv.Itoa(n))) }

type entry struct {
	id    ID
	stamp Stamp
}

func TestDigestIsHalfOfSHA256(t *testing.T) {
	id := Digest([]byte("abc"))
	if got := hex.EncodeToString(id[:]); got != "ba7816bf8f01cfea414140de5dae2223" {
		t.Fatalf("digest = %s; stored ids would no longer be recognised", got)
	}
}

func TestRingBehavesAsAList(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		ring := Ring{oldest: uint32(occupied*(1+seed%2) - 100)} // numbers wrap during the run
		var list []entry
		var horizon uint64
		size, minAge := 0, int64(0)
		for now := range int64(2000) {
			if now%250 == 0 {
				size, minAge = random.IntN(150), random.Int64N(2)*random.Int64N(200)
			}
			id := numberedID(random.IntN(300))
			known := slices.ContainsFunc(list, func(it entry) bool { return it.id == id })
			if ring.Contains(id) != known {
				t.Fatalf("seed %d, step %d: Contains = %v", seed, now, !known)
			}
			if !known {
				stamp := Stamp{uint64(now), now}
				ring.Add(id, stamp)
				list = append(list, entry{id, stamp})
			}
			ring.Trim(size, now-minAge)
			for len(list) > size && list[0].stamp.Millis <= now-minAge {
				horizon, list = list[0].stamp.Position, list[1:]
			}
			if ring.Len() != len(list) || ring.Horizon() != horizon {
				t.Fatalf("seed %d, step %d: %d ids to horizon %d, want %d to %d",
					seed, now, ring.Len(), ring.Horizon(), len(list), horizon)
			}
		}
	}
}

func TestMemoryFollowsTheNumberOfIDs(t *testing.T) {
	var ring Ring
	for n := 1; n <= 100_000; n++ {
		ring.Add(numberedID(n), Stamp{})
		if n > 100 && ring.Bytes() >= 64*n {
			t.Fatalf("%d ids take %d bytes", n, ring.Bytes())
		}
	}
	ring.Trim(10, math.MaxInt64)
	if ring.Bytes() > 1024 || !ring.Contains(numberedID(99_991)) || ring.Contains(numberedID(99_990)) {
		t.Fatalf("shrunk to %d ids in %d bytes, want the newest 10", ring.Len(), ring.Bytes())
	}
}

// The sizes here span many pages, and change so that the ring grows, flows and shrinks.
func TestLargeRingBehavesAsAList(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		ring := Ring{oldest: math.MaxUint32 - 30_000}
		var added []ID
		forgotten := 0
		for range 12 {
			size := random.IntN(12*pageLength) >> random.IntN(3) >> (10 * (random.IntN(4) / 3))
			for range random.IntN(10 * pageLength) {
				id := spreadID(random.Uint64())
				ring.Add(id, Stamp{uint64(len(added)), -int64(len(added))})
				added = append(added, id)
				ring.Trim(size, math.MaxInt64)
				forgotten = max(forgotten, len(added)-size)
				n := max(0, len(added)-1-random.IntN(2*size+1))
				if ring.Contains(added[n]) != (n >= forgotten) {
					t.Fatalf("seed %d: wrong about id %d, when it should have %d to %d", seed, n, forgotten, len(added))
				}
			}
			checkRing(t, &ring, added, forgotten)
		}
	}
}

func checkRing(t *testing.T, ring *Ring, added []ID, forgotten int) {
	t.Helper()
	if ring.Len() != len(added)-forgotten {
		t.Fatalf("%d ids, want %d", ring.Len(), len(added)-forgotten)
	}
	if ring.Len() > 0 && ring.Oldest() != (Stamp{uint64(forgotten), -int64(forgotten)}) {
		t.Fatalf("the oldest is %v, want number %d", ring.Oldest(), forgotten)
	}
	for n := max(0, forgotten-100); n < len(added); n++ {
		if ring.Contains(added[n]) != (n >= forgotten) {
			t.Fatalf("wrong about id %d, when it should have %d to %d", n, forgotten, len(added))
		}
	}
	held := checkDeque(t, &ring.items) + checkDeque(t, &ring.buckets)
	if held != ring.Bytes() {
		t.Fatalf("it holds %d bytes, and reports %d", held, ring.Bytes())
	}
}

// checkDeque returns the bytes of the pages.
func checkDeque[T any](t *testing.T, d *deque[T]) int {
	t.Helper()
	capacity := 0
	for _, page := range d.pages {
		capacity += cap(page)
	}
	if capacity != d.capacity || capacity > min(2*d.length+4, d.length+3*pageLength) {
		t.Fatalf("%d elements have room for %d, counted as %d", d.length, capacity, d.capacity)
	}
	var element T
	return capacity * int(unsafe.Sizeof(element))
}

func TestNoCallResizesMuchOfTheRing(t *testing.T) {
	const ids = 200_000
	var ring Ring
	if ring.Bytes() != 0 {
		t.Fatalf("the zero value holds %d bytes", ring.Bytes())
	}
	for step := range 2 * ids {
		before := ring.Bytes()
		if step < ids {
			ring.Add(spreadID(uint64(step)), Stamp{})
		} else {
			ring.Trim(ring.Len()-1, math.MaxInt64)
		}
		change := ring.Bytes() - before
		if max(change, -change) > 256<<10 {
			t.Fatalf("one call took a ring of %d ids from %d bytes to %d", ring.Len(), before, ring.Bytes())
		}
	}
}
