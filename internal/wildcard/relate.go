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
// A false may be wrong where a "*" of outer lies against a "#" of inner, as for "a.>" and "a.#.b".
func Covers(outer, inner string) bool {
	if slices.Equal(canonical(outer), canonical(anyWords)) {
		return true // it matches every name
	}
	const end = "." // faces the words of one pattern once the other is used up; no word has a dot
	outerWords, innerWords := append(canonical(outer), end), append(canonical(inner), end)
	// row[j] is whether the pair of outer's current word and inner's word j can be reached. Steps
	// past an end land in a spare column or row, and lead nowhere.
	row, below := make([]bool, len(innerWords)+1), make([]bool, len(innerWords)+1)
	below[0] = true
	for _, o := range outerWords {
		row, below = below, row
		clear(below)
		for j, i := range innerWords {
			switch {
			case !row[j]:
			case o == anyWords: // it takes this word, or has taken enough
				row[j+1] = true
				below[j] = true
			case o == i || o == oneWord && i != anyWords:
				below[j+1] = true
			}
		}
	}
	return row[len(innerWords)-1]
}
