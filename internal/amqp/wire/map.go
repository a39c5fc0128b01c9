package wire

import (
	"iter"
	"slices"
)

// A Map is an AMQP map, still encoded: annotations, properties or filters. Its order is kept. The
// zero Map is empty, and an empty one in a performative is written as null.
type Map struct {
	pairs int
	data  []byte // keys and values in turn
}

// Map reads a map, and checks all that is in it. Null is an empty map.
func (v Value) Map() (Map, error) {
	if v.IsNull() {
		return Map{}, nil
	}
	if v.Type() != TypeMap {
		return Map{}, wrongType(v, "map")
	}
	if err := v.Check(); err != nil {
		return Map{}, err
	}
	c := v.Elements()
	if c.left == 0 {
		return Map{}, nil
	}
	return Map{c.left / 2, c.rest}, nil
}

// Len returns the number of keys.
func (m Map) Len() int { return m.pairs }

// All yields each key and its value.
func (m Map) All() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		c := NewCursor(m.data)
		for c.More() {
			key := c.Next()
			if !yield(key, c.Next()) {
				return
			}
		}
	}
}

// Get returns the value of the first key that is this string or symbol, or else null.
func (m Map) Get(name string) Value {
	if m.pairs == 0 {
		return Value{}
	}
	for key, value := range m.All() {
		if text, ok := key.Text(); ok && string(text) == name {
			return value
		}
	}
	return Value{}
}

// With returns a copy of the map that has one more key. To build a large map, use WrapMap.
func (m Map) With(key, value Value) Map {
	return Map{m.pairs + 1, value.Append(key.Append(slices.Clip(m.data)))}
}

// Append appends the map.
func (m Map) Append(b []byte) []byte { return WrapMap(append(b, m.data...), len(b), m.pairs) }
