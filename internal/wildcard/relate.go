package wildcard

import (
	"cmp"
	"slices"
	"strings"
)

// Compare is negative when a is more specific than b, so sorting by it puts the winner first.
// It is zero only for equal strings.
//
// More plain words win; then fewer places that take any number of words; then more "*"s;
// then the pattern whose plain words come earlier.
func Compare(a, b string) int {
	x, y := canonical(a), canonical(b)
	nx, ny := countKinds(x), countKinds(y)
	return cmp.Or(
		cmp.Compare(ny[plain], nx[plain]),
		cmp.Compare(nx[unbounded], ny[unbounded]),
		cmp.Compare(ny[single], nx[single]),
		slices.CompareFunc(x, y, func(v, w string) int { return cmp.Compare(kindOf(v), kindOf(w)) }),
		strings.Compare(a, b),
	)
}

// A kind classes the words of a canonical pattern, the most specific first.
type kind int

const (
	plain kind = iota
	single
	unbounded
)

func kindOf(word string) kind {
	switch word {
	case oneWord:
		return single
	case anyWords:
		return unbounded
	}
	return plain
}

func countKinds(words []string) (counts [unbounded + 1]int) {
	for _, word := range words {
		counts[kindOf(word)]++
	}
	return counts
}

// Covers reports whether outer matches every name that inner matches. A true is always right.
// A false may be wrong where a "*" of outer lies against a "#" of inner, as for ">" and "#.a".
func Covers(outer, inner string) bool {
	return align(canonical(outer), canonical(inner), func(o, i string) moves {
		if o == anyWords {
			return moves{first: true, second: true}
		}
		return moves{both: o == i || o == oneWord && i != anyWords}
	})
}

// Overlaps reports whether some name matches both patterns.
func Overlaps(a, b string) bool {
	return align(canonical(a), canonical(b), func(v, w string) moves {
		if v == anyWords || w == anyWords {
			return moves{first: true, second: true}
		}
		return moves{both: v == w || v == oneWord || w == oneWord}
	})
}

// moves says which of two facing words may be stepped over.
type moves struct{ first, second, both bool }

// end faces the words of one pattern once the other is used up. No word has a dot in it.
const end = "."

// align reports whether the allowed moves lead from the start of both patterns to their ends.
func align(a, b []string, allowed func(v, w string) moves) bool {
	a, b = append(a, end), append(b, end)
	// row[j] is whether the pair of a's current word and b[j] can be reached. Steps past an end
	// land in a spare column or row, and lead nowhere.
	row, below := make([]bool, len(b)+1), make([]bool, len(b)+1)
	below[0] = true
	for _, v := range a {
		row, below = below, row
		clear(below)
		for j, w := range b {
			if row[j] {
				m := allowed(v, w)
				row[j+1] = row[j+1] || m.second
				below[j] = below[j] || m.first
				below[j+1] = m.both
			}
		}
	}
	return row[len(b)-1]
}
