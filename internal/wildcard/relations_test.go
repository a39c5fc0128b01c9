package wildcard

import (
	"cmp"
	"math/big"
	"testing"
)

func TestCompareOrdersFromMostSpecific(t *testing.T) {
	order := []string{
		"orders.eu.paid", "orders.eu.*", "orders.*.paid", "*.eu.paid", "orders.eu.>", "orders.eu.#",
		"orders.*.*", "orders.*.#", "orders.>", "orders.#", "#.paid", "#.eu.#", "*", "#",
	}
	for i, a := range order {
		for j, b := range order {
			if got := Compare(a, b); cmp.Compare(got, 0) != cmp.Compare(i, j) {
				t.Errorf("Compare(%q, %q) = %d", a, b, got)
			}
		}
	}
}

func TestCoversTheUsualGrants(t *testing.T) {
	for _, c := range [][2]string{
		{"#", "a.>"}, {">", "#"}, {"a.#", "a"}, {"a.#", "a.*.b.#"}, {"a.>", "a.*.#"}, {"a.>", "a.#.*"},
		{"a.*", "a.b"}, {"#.z", "a.#.z"}, {"#", "#.z"}, {">", "#.a.#"},
	} {
		if !Covers(c[0], c[1]) {
			t.Errorf("%q should cover %q", c[0], c[1])
		}
	}
}

func TestRelationsAgreeWithTheNamesMatched(t *testing.T) {
	patterns, names := smallPatterns(3), sentences(6, "a", "b", "c")
	matched := make(map[string]*big.Int)
	for _, p := range patterns {
		matched[p] = new(big.Int)
		for i, name := range names {
			if Match(p, name) {
				matched[p].SetBit(matched[p], i, 1)
			}
		}
	}
	for _, a := range patterns {
		for _, b := range patterns {
			shared := new(big.Int).And(matched[a], matched[b])
			aHasB, bHasA := shared.Cmp(matched[b]) == 0, shared.Cmp(matched[a]) == 0
			if got := Covers(a, b); got && !aHasB || !got && aHasB && (bHasA || !IsPattern(b)) {
				t.Errorf("Covers(%q, %q) = %v", a, b, got)
			}
			if aHasB && !bHasA && Compare(b, a) >= 0 {
				t.Errorf("%q matches only part of what %q does, yet is not more specific", b, a)
			}
		}
	}
}
