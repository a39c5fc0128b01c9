// Package fifo has two lists that keep the order of arrival: List, which values leave at the front,
// and Chain, which they leave anywhere.
package fifo

// List is a queue of values. The zero value is empty.
type List[T any] struct {
	items []T
	head  int // the items before it are gone
}

// Len returns the number of values.
func (l *List[T]) Len() int { return len(l.items) - l.head }

// All returns the values, oldest first. The slice is good until the next Push or Pop.
func (l *List[T]) All() []T { return l.items[l.head:] }

// Push adds a value at the end.
func (l *List[T]) Push(value T) {
	if len(l.items) == cap(l.items) && l.head > len(l.items)/2 {
		kept := copy(l.items, l.items[l.head:])
		clear(l.items[kept:])
		l.items, l.head = l.items[:kept], 0
	}
	l.items = append(l.items, value)
}

// Pop removes and returns the oldest value. The list must not be empty.
func (l *List[T]) Pop() T {
	const keptCapacity = 64
	var zero T
	value := l.items[l.head]
	l.items[l.head] = zero
	l.head++
	if l.head < len(l.items) {
		return value
	}
	l.items, l.head = l.items[:0], 0
	if cap(l.items) > keptCapacity {
		l.items = nil
	}
	return value
}
