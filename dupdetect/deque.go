package dupdetect

import "slices"

const (
	pageLength = 2048
	// A deque shorter than this is cheap to move, and would waste much of its memory on whole pages.
	shortLength = 4 * pageLength
)

// deque is a list that grows at its back and shrinks at either end. No call moves more than
// shortLength elements. Only the list of pages, a 2048th as long as the deque, is ever copied whole.
//
// Invariants:
//   - Every page but the last has pageLength elements, and capacity is the sum over all pages.
//   - The elements in use are the length that start at first, which lies in the first page.
//   - capacity is at most 2*length + 4, and at most length + 3*pageLength.
type deque[T any] struct {
	pages    [][]T
	first    int
	length   int
	capacity int
}

func (d *deque[T]) at(i int) *T {
	place := uint(d.first + i)
	return &d.pages[place/pageLength][place%pageLength]
}

func (d *deque[T]) pushBack(element T) {
	if d.first+d.length == d.capacity {
		d.grow()
	}
	*d.at(d.length) = element
	d.length++
}

func (d *deque[T]) popBack() {
	d.length--
	if d.roomAtBack() >= 2*pageLength {
		d.setCapacity(d.capacity - pageLength)
	}
	d.shrink()
}

func (d *deque[T]) popFront() {
	d.first++
	d.length--
	if d.first == pageLength {
		d.retireFirstPage()
	}
	d.shrink()
}

func (d *deque[T]) roomAtBack() int { return d.capacity - d.first - d.length }

// retireFirstPage uses the page again at the back if it can, so that a steady flow makes no garbage.
func (d *deque[T]) retireFirstPage() {
	page := d.pages[0]
	d.pages[0] = nil
	d.pages = d.pages[1:]
	d.first = 0
	d.capacity -= pageLength
	if d.capacity%pageLength == 0 && d.roomAtBack() < pageLength {
		d.pages = append(d.pages, page)
		d.capacity += pageLength
	}
}

func (d *deque[T]) grow() {
	if d.length < shortLength {
		d.repack()
		return
	}
	d.setCapacity((d.capacity/pageLength + 1) * pageLength)
}

func (d *deque[T]) shrink() {
	if d.capacity > 2*d.length+4 {
		d.repack()
		d.pages = slices.Clone(d.pages) // its array may date from when the deque was long
	}
}

// repack moves the elements of a short deque to the start, and leaves room for a quarter more.
func (d *deque[T]) repack() {
	gap := d.first
	d.first = 0
	if gap > 0 {
		for i := range d.length {
			*d.at(i) = *d.at(gap + i)
		}
	}
	d.setCapacity(d.length + d.length/4 + 4)
}

// setCapacity adds, resizes or drops pages at the back.
func (d *deque[T]) setCapacity(capacity int) {
	count := (capacity + pageLength - 1) / pageLength
	if count < len(d.pages) {
		d.pages = slices.Delete(d.pages, count, len(d.pages))
	}
	for p := min(capacity, d.capacity) / pageLength; p < count; p++ {
		if p == len(d.pages) {
			d.pages = append(d.pages, nil)
		}
		length := min(pageLength, capacity-p*pageLength)
		if len(d.pages[p]) != length {
			page := make([]T, length)
			copy(page, d.pages[p])
			d.pages[p] = page
		}
	}
	d.capacity = capacity
}
