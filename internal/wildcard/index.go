package wildcard

import (
	"slices"
	"strings"
)

// An Index finds the values whose patterns match a name. The zero value is empty and ready.
//
// It is a trie of words, run as a nondeterministic automaton: a lookup moves a set of nodes along
// the name, and a node joins the set at most once a word. Patterns that do not share the name's
// path cost nothing, and no pattern costs more than its words times the name's.
//
// Lookups write to the index too, so no two calls may overlap.
type Index[T comparable] struct {
	root    node[T]
	members map[T]*member[T]

	step         uint64 // rises with each word looked up; marks what that word has already reached
	active, next []*node[T]
}

type node[T comparable] struct {
	words            map[string]*node[T]
	star, hash, rest *node[T]
	repeats          bool // reached by "#" or ">", so it takes further words itself
	members          []*member[T]
	reachedAtStep    uint64
}

// A member is a value, shared by all of its patterns so that a lookup can report it once.
type member[T comparable] struct {
	value          T
	patterns       int
	reportedAtStep uint64
}

// Add files v under pattern, which may be a plain name. Adding a pair twice changes nothing.
func (x *Index[T]) Add(pattern string, v T) {
	n := &x.root
	for word := range strings.SplitSeq(pattern, ".") {
		child := n.child(word)
		if child == nil {
			child = &node[T]{repeats: word == anyWords || word == theRest}
			n.setChild(word, child)
		}
		n = child
	}
	m := x.members[v]
	if m == nil {
		if x.members == nil {
			x.members = make(map[T]*member[T])
		}
		m = &member[T]{value: v}
		x.members[v] = m
	} else if slices.Contains(n.members, m) {
		return
	}
	m.patterns++
	n.members = append(n.members, m)
}

// Remove undoes Add. It ignores a pair that is not there.
func (x *Index[T]) Remove(pattern string, v T) {
	m := x.members[v]
	if m == nil || !x.root.remove(cursor{rest: pattern}, m) {
		return
	}
	m.patterns--
	if m.patterns == 0 {
		delete(x.members, v)
	}
}

// AppendMatches appends, once each, the values with a pattern that matches name. Their order
// depends only on the calls made so far. Once its buffers have grown it does not allocate.
func (x *Index[T]) AppendMatches(dst []T, name string) []T {
	if len(x.members) == 0 {
		return dst
	}
	x.beginStep()
	x.reach(&x.root)
	for c := (cursor{rest: name}); !c.done && len(x.next) > 0; {
		word := c.next()
		x.beginStep()
		for _, n := range x.active {
			x.reach(n.words[word])
			x.reach(n.star)
			x.reach(n.rest)
			if n.repeats {
				x.reach(n)
			}
		}
	}
	for _, n := range x.next {
		for _, m := range n.members {
			if m.reportedAtStep != x.step {
				m.reportedAtStep = x.step
				dst = append(dst, m.value)
			}
		}
	}
	return dst
}

func (x *Index[T]) beginStep() {
	x.step++
	x.active, x.next = x.next, x.active[:0]
}

// reach adds n to the next set, along with any "#" after it, which may take no word at all.
func (x *Index[T]) reach(n *node[T]) {
	for ; n != nil && n.reachedAtStep != x.step; n = n.hash {
		n.reachedAtStep = x.step
		x.next = append(x.next, n)
	}
}

// remove takes m from the node at the end of path, and prunes the nodes that this leaves empty.
func (n *node[T]) remove(path cursor, m *member[T]) (found bool) {
	if path.done {
		i := slices.Index(n.members, m)
		if i >= 0 {
			n.members = slices.Delete(n.members, i, i+1)
		}
		return i >= 0
	}
	word := path.next()
	child := n.child(word)
	if child == nil || !child.remove(path, m) {
		return false
	}
	if child.empty() {
		n.setChild(word, nil)
	}
	return true
}

func (n *node[T]) empty() bool {
	return len(n.members) == 0 && len(n.words) == 0 && n.star == nil && n.hash == nil && n.rest == nil
}

func (n *node[T]) child(word string) *node[T] {
	switch word {
	case oneWord:
		return n.star
	case anyWords:
		return n.hash
	case theRest:
		return n.rest
	}
	return n.words[word]
}

// setChild adds an edge, or with a nil child deletes it.
func (n *node[T]) setChild(word string, child *node[T]) {
	switch {
	case word == oneWord:
		n.star = child
	case word == anyWords:
		n.hash = child
	case word == theRest:
		n.rest = child
	case child == nil:
		delete(n.words, word)
	case n.words == nil:
		n.words = map[string]*node[T]{word: child}
	default:
		n.words[word] = child
	}
}
