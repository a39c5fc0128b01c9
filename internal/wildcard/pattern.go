// Package wildcard matches destination names against patterns.
//
// A dot separates words. The word "*" stands for one word, "#" for any number of words, none too,
// and a final ">" for one or more. These are wildcards only as whole words: "a*" is a plain word.
package wildcard

import (
	"errors"
	"fmt"
	"strings"
)

const (
	oneWord  = "*"
	anyWords = "#"
	theRest  = ">"
)

// IsPattern reports whether name has a wildcard in it.
func IsPattern(name string) bool {
	for word := range strings.SplitSeq(name, ".") {
		if isWildcard(word) {
			return true
		}
	}
	return false
}

func isWildcard(word string) bool {
	return word == oneWord || word == anyWords || word == theRest
}

// Validate says what is wrong with a pattern. A plain name is a valid pattern that matches itself.
func Validate(pattern string) error {
	if pattern == "" {
		return errors.New(`the pattern is empty; "#" matches every name`)
	}
	if strings.HasPrefix(pattern, ">.") || strings.Contains(pattern, ".>.") {
		return fmt.Errorf(`in the pattern %q, ">" must be the last word; "#" matches any number of words in the middle`, pattern)
	}
	return nil
}

// ValidateTyped is Validate for what an operator writes, where "orders*" is surely not meant as the
// plain word that it is.
func ValidateTyped(pattern string) error {
	for word := range strings.SplitSeq(pattern, ".") {
		if len(word) > 1 && strings.ContainsAny(word, oneWord+anyWords+theRest) {
			return fmt.Errorf(`in %q, a wildcard must be a whole word between dots, as in "orders.#"`, pattern)
		}
	}
	return Validate(pattern)
}

// Match reports whether pattern matches name. Wildcards in name are plain words.
// It does not allocate, and at worst compares each word of one with each word of the other.
func Match(pattern, name string) bool {
	p, n := cursor{rest: pattern}, cursor{rest: name}
	// Only the latest "#" ever needs to take more words, so one point to retry from is enough.
	var retryPattern cursor
	retryName := cursor{done: true}
	for !p.done || !n.done {
		if !p.done {
			want := p.next()
			if want == anyWords {
				retryPattern, retryName = p, n
				continue
			}
			if !n.done {
				word := n.next()
				if want == theRest {
					retryPattern, retryName = p, n
					continue
				}
				if want == oneWord || want == word {
					continue
				}
			}
		}
		if retryName.done {
			return false
		}
		retryName.next()
		p, n = retryPattern, retryName
	}
	return true
}

// A cursor walks the words of a name.
type cursor struct {
	rest string
	done bool
}

func (c *cursor) next() string {
	word, rest, more := strings.Cut(c.rest, ".")
	c.rest = rest
	c.done = !more
	return word
}

// canonical splits a pattern into words, so that patterns which mean the same are spelled the
// same: there is no ">", and each run of wildcards is its "*"s followed by at most one "#".
func canonical(pattern string) []string {
	var words []string
	open := false // the current run of wildcards has no upper bound
	for word := range strings.SplitSeq(pattern, ".") {
		switch word {
		case anyWords:
			open = true
		case oneWord, theRest:
			open = open || word == theRest
			words = append(words, oneWord)
		default:
			if open {
				words = append(words, anyWords)
				open = false
			}
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		words = append(words, oneWord) // every name has a word
	}
	if open {
		words = append(words, anyWords)
	}
	return words
}
