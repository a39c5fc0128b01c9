package dupdetect

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func numberedID(n int) ID { return Digest([]byte(strconv.Itoa(n))) }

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
		var list []item
		var horizon uint64
		size, minAge := 0, int64(0)
		for now := range int64(2000) {
			if now%250 == 0 {
				size, minAge = random.IntN(150), random.Int64N(2)*random.Int64N(200)
			}
			id := numberedID(random.IntN(300))
			known := slices.ContainsFunc(list, func(it item) bool { return it.id == id })
			if ring.Contains(id) != known {
				t.Fatalf("seed %d, step %d: Contains = %v", seed, now, !known)
			}
			if !known {
				stamp := Stamp{uint64(now), now}
				ring.Add(id, stamp)
				list = append(list, item{id, stamp})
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
