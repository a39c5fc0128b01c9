package wire

// maxDepth is how deep values may nest. Each list, map, array and descriptor is a level.
const maxDepth = 32

// A Cursor reads values one after another, in place. It steps over each by its size, so a list of
// a million elements costs no more than a number.
//
// The first error stops it. After that, and after the last value, More is false and Next returns
// null, which is just how AMQP reads the fields that a short list leaves out. So read what you
// need, and then look at Err once.
type Cursor struct {
	rest    []byte
	counted bool   // the values are elements, and not simply all that the bytes hold
	left    int    // how many elements have not been read
	shared  []byte // the constructor of an array's elements
	err     error
}

// NewCursor returns a cursor over the values that b holds.
func NewCursor(b []byte) Cursor { return Cursor{rest: b} }

// More reports whether there is another value.
func (c *Cursor) More() bool {
	if c.counted {
		return c.err == nil && c.left > 0
	}
	return c.err == nil && len(c.rest) > 0
}

// Next returns the next value.
func (c *Cursor) Next() Value {
	if !c.More() {
		return Value{}
	}
	var v Value
	if c.shared == nil {
		v, c.rest, c.err = cutValue(c.rest)
	} else {
		v, c.rest, c.err = cutData(c.shared, c.rest)
	}
	c.left--
	return v
}

// Rest returns the bytes that have not been read.
func (c *Cursor) Rest() []byte { return c.rest }

// Err returns the error that stopped the cursor, if one did.
func (c *Cursor) Err() error { return c.err }

func cutValue(b []byte) (v Value, rest []byte, err error) {
	switch {
	case len(b) > 0 && b[0] != codeDescribed && types[b[0]] != typeInvalid:
		return cutData(b[:1:1], b[1:])
	case hasShortDescriptor(b):
		return cutData(b[:4:4], b[4:])
	}
	constructor, rest, err := cutConstructor(b)
	if err != nil {
		return Value{}, nil, err
	}
	return cutData(constructor, rest)
}

// hasShortDescriptor reports whether b starts with the constructor of nearly every performative and
// section: one descriptor that is a number of one byte, at b[2], and then a format code.
func hasShortDescriptor(b []byte) bool {
	return len(b) >= 4 && b[0] == codeDescribed && b[1] == codeUlong8 && b[3] != codeDescribed && types[b[3]] != typeInvalid
}

func cutConstructor(b []byte) (constructor, rest []byte, err error) {
	rest = b
	for depth := 0; len(rest) > 0 && rest[0] == codeDescribed; depth++ {
		if depth == maxDepth {
			return nil, nil, tooDeep()
		}
		// The specification reserves such descriptors. Without them there is no recursion here.
		if len(rest) > 1 && rest[1] == codeDescribed {
			return nil, nil, malformed("a descriptor has a descriptor of its own; use a ulong or a symbol")
		}
		_, rest, err = cutValue(rest[1:])
		if err != nil {
			return nil, nil, err
		}
	}
	if len(rest) == 0 {
		return nil, nil, malformed("the bytes end where a value should start")
	}
	if types[rest[0]] == typeInvalid {
		return nil, nil, malformed("%#02x is not the format code of any AMQP type", rest[0])
	}
	end := len(b) - len(rest) + 1
	return b[:end:end], b[end:], nil
}

func cutData(constructor, b []byte) (v Value, rest []byte, err error) {
	code := constructor[len(constructor)-1]
	fixed, sized := width(code)
	end := uint64(fixed)
	if sized && fixed <= len(b) {
		end += bigEndian(b[:fixed])
	}
	if end > uint64(len(b)) {
		return Value{}, nil, malformed("a value of type %v needs %d bytes, but only %d are left", types[code], end, len(b))
	}
	return Value{constructor, b[:end:end]}, b[end:], nil
}

// contents returns the count that a list, map or array claims, and the bytes after it.
func (v Value) contents() (count uint64, rest []byte, err error) {
	if t := v.Type(); t != TypeList && t != TypeMap && t != TypeArray {
		return 0, nil, wrongType(v, "list, map or array")
	}
	countBytes, _ := width(v.code())
	content := v.Bytes()
	if len(content) < countBytes {
		return 0, nil, malformed("the size of a value of type %v leaves no room for its count", v.Type())
	}
	return bigEndian(content[:countBytes]), content[countBytes:], nil
}

// Elements returns a cursor over a list or an array, or over a map's keys and values in turn.
// It refuses an array for which Repeated is true.
func (v Value) Elements() Cursor {
	count, rest, err := v.contents()
	var shared []byte
	if err == nil && v.Type() == TypeArray && (count > 0 || len(rest) > 0) {
		shared, rest, err = cutConstructor(rest)
	}
	switch {
	case err != nil:
	case count > uint64(len(rest)): // an element takes at least a byte
		err = malformed("a value of type %v claims %d elements in %d bytes", v.Type(), count, len(rest))
	case count > 0 && shared != nil && takesNoBytes(shared):
		err = malformed("an array whose elements take no bytes is not expanded")
	case v.Type() == TypeMap && count%2 != 0:
		err = malformed("a map has %d elements, so its last key has no value", count)
	}
	if err != nil {
		return Cursor{err: err}
	}
	return Cursor{rest: rest, counted: true, left: int(count), shared: shared}
}

// Repeated reports whether v is an array whose elements take no bytes, such as one of nulls. Ten
// bytes can claim four billion of those, so they are given as one element and a count.
func (v Value) Repeated() (element Value, count uint32, ok bool) {
	if v.Type() != TypeArray {
		return Value{}, 0, false
	}
	claimed, rest, err := v.contents()
	if err != nil || claimed == 0 {
		return Value{}, 0, false
	}
	shared, rest, err := cutConstructor(rest)
	if err != nil || len(rest) > 0 || !takesNoBytes(shared) {
		return Value{}, 0, false
	}
	return Value{constructor: shared}, uint32(claimed), true
}

func takesNoBytes(constructor []byte) bool {
	bytes, _ := width(constructor[len(constructor)-1])
	return bytes == 0
}

// Check looks at everything inside a value: format codes, sizes, counts and depth. No cursor over
// any part of a value that passes can fail, but for an array that is Repeated.
func (v Value) Check() error { return v.check(0) }

func (v Value) check(depth int) error {
	v, depth, err := v.checkDescriptors(depth)
	if err != nil {
		return err
	}
	if t := v.Type(); t != TypeList && t != TypeMap && t != TypeArray {
		return nil
	}
	if depth == maxDepth {
		return tooDeep()
	}
	if element, _, ok := v.Repeated(); ok {
		return element.check(depth + 1)
	}
	return v.checkElements(depth + 1)
}

// checkDescriptors returns v without its descriptors, and the depth at which that lies.
func (v Value) checkDescriptors(depth int) (Value, int, error) {
	for v.Type() == TypeDescribed {
		if depth == maxDepth {
			return Value{}, 0, tooDeep()
		}
		depth++
		descriptor, inner := v.Described()
		if err := descriptor.check(depth); err != nil {
			return Value{}, 0, err
		}
		v = inner
	}
	return v, depth, nil
}

func (v Value) checkElements(depth int) error {
	c := v.Elements()
	if c.shared != nil {
		// An array's descriptors are checked once. Doing so for each element would be quadratic.
		bare, bareDepth, err := Value{constructor: c.shared}.checkDescriptors(depth)
		if err != nil {
			return err
		}
		c.shared = bare.constructor
		depth = bareDepth
	}
	for c.More() {
		if err := c.Next().check(depth); err != nil {
			return err
		}
	}
	if c.err == nil && len(c.rest) > 0 {
		return malformed("a value of type %v has %d bytes after its last element", v.Type(), len(c.rest))
	}
	return c.err
}

func tooDeep() error { return malformed("values are nested more than %d levels deep", maxDepth) }
