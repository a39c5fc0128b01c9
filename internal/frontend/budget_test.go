package frontend

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stompd/stompd/queue"
)

func TestTheBudgetKeepsItsInvariants(t *testing.T) {
	const limit = 1000
	random := rand.New(rand.NewPCG(1, 2))
	b := newBudget(limit)
	want := map[*share]int{} // what each open share holds
	var recent []*share      // open or not
	var expelled []*share
	expulsions := 0
	for range 5000 {
		if len(want) < 5 {
			s := new(share)
			s.expel = func(*queue.Error) { expelled = append(expelled, s) }
			b.open(s)
			want[s] = 0
			recent = slices.DeleteFunc(recent, func(old *share) bool { _, open := want[old]; return !open && random.IntN(2) == 0 })
			recent = append(recent, s)
		}
		s := recent[random.IntN(len(recent))]
		expelled = nil
		if random.IntN(10) == 0 {
			b.close(s)
			delete(want, s)
		} else {
			bytes := random.IntN(limit / 2)
			b.charge(s, bytes)
			if _, open := want[s]; open {
				want[s] = bytes
			}
		}

		sum, largest := 0, 0
		for _, bytes := range want {
			sum += bytes
			largest = max(largest, bytes)
		}
		if sum > limit {
			if len(expelled) != 1 || want[expelled[0]] != largest {
				t.Fatalf("at %d bytes, %d were expelled, and not just the largest", sum, len(expelled))
			}
			delete(want, expelled[0])
			sum -= largest
			expulsions++
		} else if len(expelled) > 0 {
			t.Fatalf("one was expelled at %d bytes", sum)
		}
		if b.heldBytes != sum || sum > limit || b.tight.Load() != (sum > limit/2) || len(b.shares) != len(want) {
			t.Fatalf("%d shares hold %d, tight %t; want %d to hold %d", len(b.shares), b.heldBytes, b.tight.Load(), len(want), sum)
		}
	}
	if expulsions == 0 {
		t.Fatal("the limit was never reached")
	}
}

func TestAConnectionHoldsOneLongLoginUntilItsHandshakeOrItselfEnds(t *testing.T) {
	config := testConfig()
	config.MemoryBytes = 8 * 2 * config.ConnectBytes // room for one
	f := New(config)
	_, socket := pipe(t)
	first := f.newConn(socket, patience)
	second := f.newConn(socket, patience)
	wantCode(t, first.ReserveLongLogin(), "")
	wantCode(t, first.ReserveLongLogin(), "")
	wantCode(t, second.ReserveLongLogin(), codeLimit)
	second.EndHandshake()
	wantCode(t, second.ReserveLongLogin(), codeLimit)
	first.EndHandshake()
	wantCode(t, second.ReserveLongLogin(), "")
	second.close()
	wantCode(t, first.ReserveLongLogin(), "")
}
