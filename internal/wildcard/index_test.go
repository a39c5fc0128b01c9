package wildcard

import (
	"fmt"
	"slices"
	"testing"
)

func TestIndexReportsAValueOnceUntilItsLastPatternGoes(t *testing.T) {
	var index Index[int]
	expect := func(want ...int) {
		t.Helper()
		if got := index.AppendMatches(nil, "a.b"); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	expect()
	for _, p := range []string{"a.>", "a.*.#", "a.>"} {
		index.Add(p, 1)
	}
	index.Add("a.>", 2)
	expect(1, 2)
	index.Remove("a.b", 1)
	index.Remove("a", 1)
	index.Remove("a.>", 3)
	index.Remove("a.>", 1)
	expect(1, 2)
	index.Remove("a.*.#", 1)
	expect(2)
}

func TestIndexPrunesWhatIsRemoved(t *testing.T) {
	var index Index[int]
	patterns := smallPatterns(4)
	for i, p := range patterns {
		index.Add(p, i%7)
	}
	for i, p := range patterns {
		index.Remove(p, i%7)
	}
	if !index.root.empty() || len(index.members) != 0 {
		t.Errorf("left behind: %+v", index)
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	var index Index[string]
	for _, p := range smallPatterns(3) {
		index.Add(p, p)
	}
	found := index.AppendMatches(nil, "a.b.a")
	allocations := testing.AllocsPerRun(10, func() {
		found = index.AppendMatches(found[:0], "a.b.a")
		Match("#.b.>", "a.b.a")
	})
	if allocations != 0 {
		t.Errorf("%v allocations a lookup", allocations)
	}
}

func BenchmarkMatchOneAmongMany(b *testing.B) {
	shapes := []string{"prices.s%d.*", "*.s%d.>", "#.s%d.bid", "prices.s%d.#"}
	for _, patterns := range []int{len(shapes), 10_000} {
		b.Run(fmt.Sprint(patterns, "-patterns"), func(b *testing.B) {
			var index Index[int]
			for i := range patterns {
				index.Add(fmt.Sprintf(shapes[i%len(shapes)], i), i)
			}
			var found []int
			b.ReportAllocs()
			for b.Loop() {
				if found = index.AppendMatches(found[:0], "prices.s0.bid"); len(found) != 1 {
					b.Fatalf("found %v", found)
				}
			}
		})
	}
}
