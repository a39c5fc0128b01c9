package fifo

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListKeepsItsOrderInBoundedMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var list List[int]
	var want []int
	for i := range 20_000 {
		if len(want) < 100 && (len(want) < 2 || random.IntN(2) == 0) {
			list.Push(i)
			want = append(want, i)
		} else {
			if got := list.Pop(); got != want[0] {
				t.Fatalf("popped %d, want %d", got, want[0])
			}
			want = want[1:]
		}
		if list.Len() != len(want) || !slices.Equal(list.All(), want) || cap(list.items) > 1000 {
			t.Fatalf("got %v with room for %d, want %v", list.All(), cap(list.items), want)
		}
	}
}

func TestChainLetsAnyValueLeave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var chain Chain[int]
	var links []*Link[int]
	var want []int
	for i := 1; i < 2000; i++ {
		if len(want) == 0 || random.IntN(2) == 0 {
			links = append(links, chain.Add(i))
			want = append(want, i)
		} else {
			at := random.IntN(len(want))
			chain.Remove(links[at])
			links = slices.Delete(links, at, at+1)
			want = slices.Delete(want, at, at+1)
		}
		first := 0
		if len(want) > 0 {
			first = want[0]
		}
		got := slices.Collect(chain.All())
		if !slices.Equal(got, want) || chain.Len() != len(want) || chain.First() != first {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
