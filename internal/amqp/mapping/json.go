package mapping

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/message"
)

// AppendJSON appends an encoded body (see message.BodyEncoded) as JSON, for people to read.
//
// A map is an object, with each key as text. A list or an array is an array, and so are all the
// sections of a sequence together. A described value is {"descriptor":…,"value":…}, and an array of
// elements that take no bytes is {"repeat":…,"count":…}. What JSON has no type for is a string, as in
// a STOMP header; so is a whole number beyond 2^53, which a browser would round.
//
// Once it has appended maxBytes, it cuts the text that it is in, leaves out the rest, and reports
// that the result is not whole. That is still valid JSON. The escapes and brackets that end it can
// make it longer than maxBytes, but not longer than six times that and 4 KiB.
func AppendJSON(b, encodedBody []byte, maxBytes int) (out []byte, whole bool, err error) {
	m, err := splitEncoded(encodedBody)
	if err != nil {
		return b, false, err
	}
	r := renderer{b: b, limit: len(b) + maxBytes}
	if m.BodyKind == wire.DescValue {
		for content := range m.BodyValues() {
			r.value(content)
		}
		return r.b, !r.cut, nil
	}
	r.write("[")
	for content := range m.BodyValues() {
		if m.BodyKind == wire.DescSequence {
			r.elements(content)
		} else if r.another() {
			r.value(content)
		}
	}
	r.write("]")
	return r.b, !r.cut, nil
}

// A renderer writes values that have been checked, so its recursion is at most wire.MaxDepth deep.
type renderer struct {
	b     []byte
	limit int // the length of b at which it stops
	cut   bool
}

func (r *renderer) write(text string) { r.b = append(r.b, text...) }

// another reports whether there is room for one more element, and writes any comma before it.
func (r *renderer) another() bool {
	if len(r.b) >= r.limit {
		r.cut = true
	}
	if last := r.b[len(r.b)-1]; !r.cut && last != '[' && last != '{' {
		r.write(",")
	}
	return !r.cut
}

func (r *renderer) value(v wire.Value) {
	element, count, repeated := v.Repeated()
	switch {
	case repeated:
		r.write(`{"repeat":`)
		r.value(element)
		r.b = fmt.Appendf(r.b, `,"count":%d}`, count)
	case v.Type() == wire.TypeDescribed:
		descriptor, inner := v.Described()
		r.write(`{"descriptor":`)
		r.text(scalar(descriptor))
		r.write(`,"value":`)
		r.value(inner)
		r.write("}")
	case v.Type() == wire.TypeMap:
		r.write("{")
		for c := v.Elements(); c.More() && r.another(); {
			r.text(scalar(c.Next()))
			r.write(":")
			r.value(c.Next())
		}
		r.write("}")
	case v.Type() == wire.TypeList, v.Type() == wire.TypeArray:
		r.write("[")
		r.elements(v)
		r.write("]")
	default:
		r.scalar(scalar(v))
	}
}

func (r *renderer) elements(v wire.Value) {
	for c := v.Elements(); c.More() && r.another(); {
		r.value(c.Next())
	}
}

func (r *renderer) scalar(v message.Value) {
	const exact = 1 << 53
	finite := !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0)
	switch {
	case v.Type == message.TypeNull:
		r.write("null")
	case v.Type == message.TypeBoolean,
		v.Type.Signed() && v.Int >= -exact && v.Int <= exact,
		v.Type.Unsigned() && v.Uint <= exact,
		(v.Type == message.TypeFloat || v.Type == message.TypeDouble) && finite:
		r.b = v.AppendText(r.b)
	default:
		r.text(v)
	}
}

// text writes any value as a string.
func (r *renderer) text(v message.Value) {
	room := max(r.limit-len(r.b), 0)
	if len(v.Bytes) > room {
		v.Bytes = v.Bytes[:room]
		r.cut = true
	}
	out := bytes.NewBuffer(r.b)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)                  // so that XML stays readable
	_ = encoder.Encode(string(v.AppendText(nil))) // a string cannot fail
	r.b = bytes.TrimSuffix(out.Bytes(), []byte{'\n'})
}
