package fifo

import "iter"

// Chain keeps values in the order in which they were added. Any can leave without a search. The zero
// value is empty.
type Chain[T any] struct {
	first, last *Link[T]
	length      int
}

// Link is a value's place in a Chain.
type Link[T any] struct {
	value          T
	previous, next *Link[T]
}

// Len returns the number of values.
func (c *Chain[T]) Len() int { return c.length }

// Add adds a value at the end.
func (c *Chain[T]) Add(value T) *Link[T] {
	l := &Link[T]{value: value, previous: c.last}
	if c.last == nil {
		c.first = l
	} else {
		c.last.next = l
	}
	c.last = l
	c.length++
	return l
}

// Remove takes out a value that is in the chain.
func (c *Chain[T]) Remove(l *Link[T]) {
	if l.previous == nil {
		c.first = l.next
	} else {
		l.previous.next = l.next
	}
	if l.next == nil {
		c.last = l.previous
	} else {
		l.next.previous = l.previous
	}
	l.previous = nil
	l.next = nil
	c.length--
}

// First returns the oldest value, or the zero value.
func (c *Chain[T]) First() (value T) {
	if c.first == nil {
		return value
	}
	return c.first.value
}

// All yields the values, oldest first. The chain must not change meanwhile.
func (c *Chain[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for l := c.first; l != nil; l = l.next {
			if !yield(l.value) {
				return
			}
		}
	}
}
