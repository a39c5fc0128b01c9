package amqp

// line is a first-in, first-out list. An empty one keeps little memory.
type line[T any] struct {
	items []T
	head  int
}

// keptItems is the room that an empty line may keep for its next use.
const keptItems = 64

func (l *line[T]) len() int { return len(l.items) - l.head }

// all returns the items, which stay in the line.
func (l *line[T]) all() []T { return l.items[l.head:] }

// first needs an item. The pointer is good until the line changes.
func (l *line[T]) first() *T { return &l.items[l.head] }

func (l *line[T]) push(item T) {
	if len(l.items) == cap(l.items) && l.head > len(l.items)/2 {
		count := copy(l.items, l.all())
		clear(l.items[count:])
		l.items = l.items[:count]
		l.head = 0
	}
	l.items = append(l.items, item)
}

// pop needs an item.
func (l *line[T]) pop() T {
	var none T
	item := l.items[l.head]
	l.items[l.head] = none
	l.head++
	if l.len() == 0 {
		l.items = l.items[:0]
		l.head = 0
	}
	return item
}

// truncate drops all but the first items.
func (l *line[T]) truncate(keep int) {
	clear(l.items[l.head+keep:])
	l.items = l.items[:l.head+keep]
}

// shrink lets go of the room of a line that is empty.
func (l *line[T]) shrink() {
	if l.len() == 0 && cap(l.items) > keptItems {
		*l = line[T]{}
	}
}
