package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// unhex reads bytes that are written in hexadecimal, with any spaces.
func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return b
}

// show writes out a value and its type, through the accessors.
func show(v Value) string {
	if element, count, ok := v.Repeated(); ok {
		return fmt.Sprintf("array[%d times %s]", count, show(element))
	}
	if b, ok := v.Bool(); ok {
		return fmt.Sprint(b)
	}
	if n, ok := v.Uint(); ok {
		return fmt.Sprint(v.Type(), " ", n)
	}
	if n, ok := v.Int(); ok {
		return fmt.Sprint(v.Type(), " ", n)
	}
	if x, ok := v.Float(); ok {
		return fmt.Sprint(v.Type(), " ", x)
	}
	switch v.Type() {
	case TypeNull:
		return "null"
	case TypeDescribed:
		descriptor, inner := v.Described()
		return show(descriptor) + ": " + show(inner)
	case TypeList, TypeMap, TypeArray:
		var elements []string
		c := v.Elements()
		for c.More() {
			elements = append(elements, show(c.Next()))
		}
		if c.Err() != nil {
			return "ERROR " + c.Err().Error()
		}
		return fmt.Sprintf("%v[%s]", v.Type(), strings.Join(elements, ", "))
	}
	return fmt.Sprintf("%v %q", v.Type(), v.Bytes())
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(e.Error(), want) {
		t.Errorf("got %v, want an *Error with %q", err, want)
	}
}

const sixteen = "30313233343536373839616263646566"

var encodings = map[string][]string{
	"null":                           {"40"},
	"true":                           {"41", "56 01"},
	"false":                          {"42", "56 00"},
	"ubyte 255":                      {"50 ff"},
	"ushort 65534":                   {"60 fffe"},
	"uint 0":                         {"43", "52 00", "70 00000000"},
	"uint 255":                       {"52 ff", "70 000000ff"},
	"ulong 0":                        {"44", "53 00", "80 0000000000000000"},
	"ulong 18446744073709551615":     {"80 ffffffffffffffff"},
	"byte -128":                      {"51 80"},
	"short -2":                       {"61 fffe"},
	"int -1":                         {"54 ff", "71 ffffffff"},
	"long -2":                        {"55 fe", "81 fffffffffffffffe"},
	"float 1.5":                      {"72 3fc00000"},
	"double -2":                      {"82 c000000000000000"},
	"timestamp -1":                   {"83 ffffffffffffffff"},
	`char "\x00\x00\x00A"`:           {"73 00000041"},
	`decimal "abcd"`:                 {"74 61626364"},
	`decimal "abcdabcd"`:             {"84 6162636461626364"},
	`decimal "0123456789abcdef"`:     {"94" + sixteen},
	`uuid "0123456789abcdef"`:        {"98" + sixteen},
	`binary "a"`:                     {"a0 01 61", "b0 00000001 61"},
	`string ""`:                      {"a1 00", "b1 00000000"},
	`symbol "a"`:                     {"a3 01 61", "b3 00000001 61"},
	"list[]":                         {"45", "c0 01 00", "d0 00000004 00000000"},
	"list[true, null]":               {"c0 03 02 41 40", "d0 00000006 00000002 41 40"},
	"map[uint 0, list[]]":            {"c1 03 02 43 45", "d1 00000006 00000002 43 45"},
	"array[]":                        {"e0 01 00", "e0 02 00 a3", "e0 02 00 40"},
	"array[int 1, int -1]":           {"e0 04 02 54 01 ff", "f0 0000000d 00000002 71 00000001 ffffffff"},
	"array[list[true], list[]]":      {"e0 07 02 c0 020141 0100"},
	"array[ulong 7: byte 1]":         {"e0 06 01 005307 51 01"},
	`symbol "a": ulong 1: true`:      {"00 a30161 00 5301 41"},
	"array[4294967295 times null]":   {"f0 00000005 ffffffff 40"},
	"array[4294967295 times list[]]": {"f0 00000005 ffffffff 45"},
	"array[1 times ulong 1: true]":   {"e0 05 01 005301 41"},
}

func TestEveryEncodingIsRead(t *testing.T) {
	for want, forms := range encodings {
		for _, form := range forms {
			encoded := unhex(form)
			c := NewCursor(append(encoded, 0xff))
			v := c.Next()
			if got := show(v); got != want || v.Check() != nil || len(c.Rest()) != 1 {
				t.Errorf("%s is %s, want %s; check %v; %d bytes left", form, got, want, v.Check(), len(c.Rest()))
			}
			if !bytes.Equal(v.Append(nil), encoded) {
				t.Errorf("%s is appended as %x", form, v.Append(nil))
			}
			for n := 1; n < len(encoded); n++ {
				cut := NewCursor(encoded[:n])
				if !cut.Next().IsNull() || cut.Err() == nil || cut.More() {
					t.Errorf("%s is read from its first %d bytes", form, n)
				}
			}
		}
	}
}

func TestNumbersAreWrittenShortest(t *testing.T) {
	for want, got := range map[string][]byte{
		"43": AppendUint(nil, 0), "52 ff": AppendUint(nil, 255), "70 00000100": AppendUint(nil, 256),
		"44": AppendUlong(nil, 0), "53 ff": AppendUlong(nil, 255), "80 0000000000000100": AppendUlong(nil, 256),
		"54 7f": AppendInt(nil, 127), "71 00000080": AppendInt(nil, 128),
		"54 80": AppendInt(nil, -128), "71 ffffff7f": AppendInt(nil, -129),
		"55 80": AppendLong(nil, -128), "81 0000000000000080": AppendLong(nil, 128),
	} {
		if !bytes.Equal(got, unhex(want)) {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

// The size of a list includes its count, so a list turns wide one byte sooner than a string.
func TestLengthsWhereOneByteStopsBeingEnough(t *testing.T) {
	for n := 250; n <= 258; n++ {
		text := strings.Repeat("x", n)
		nulls := bytes.Repeat([]byte{codeNull}, n)
		for _, c := range []struct {
			encoded []byte
			narrow  bool
			want    string
		}{
			{AppendString([]byte{1}, text), n <= 255, `string "` + text + `"`},
			{AppendSymbol([]byte{1}, text), n <= 255, `symbol "` + text + `"`},
			{AppendBinary([]byte{1}, []byte(text)), n <= 255, `binary "` + text + `"`},
			{WrapList(append([]byte{1}, nulls...), 1, n), n <= 254, "list[" + strings.Repeat("null, ", n-1) + "null]"},
			{WrapMap(AppendString([]byte{1, codeNull}, text), 1, 1), n <= 251, `map[null, string "` + text + `"]`},
			{AppendSymbols([]byte{1}, []string{text}), n <= 252, `array[symbol "` + text + `"]`},
		} {
			v := ValueOf(c.encoded[1:])
			narrow := v.code()&wide == 0
			if c.encoded[0] != 1 || show(v) != c.want || v.Check() != nil || narrow != c.narrow {
				t.Errorf("length %d: %x reads as %.40s; check %v", n, c.encoded[:10], show(v), v.Check())
			}
		}
	}
}

var hostile = map[string]string{
	"b0 ffffffff 00":               "needs 4294967299 bytes, but only 5 are left",
	"d0 ffffffff ffffffff":         "needs 4294967299 bytes",
	"d0 00000005 ffffffff 40":      "claims 4294967295 elements in 1 bytes",
	"d1 00000006 fffffffe 4040":    "claims 4294967294 elements",
	"f0 00000006 7fffffff 50 01":   "claims 2147483647 elements",
	"e0 05 02 70 000000":           "needs 4 bytes, but only 3 are left",
	"e0 03 01 40 00":               "elements take no bytes",
	"e0 01 05":                     "the bytes end where a value should start",
	"c0 00":                        "leaves no room for its count",
	"d1 00000003 000000":           "leaves no room for its count",
	"c1 02 01 40":                  "its last key has no value",
	"c0 03 01 40 40":               "1 bytes after its last element",
	"c0 03 01 a1 05 6161616161":    "needs 6 bytes, but only 1 are left",
	"57 00":                        "0x57 is not the format code",
	"c0 02 01 ff":                  "0xff is not the format code",
	"00 00 5301 5301 40":           "a descriptor has a descriptor",
	"00 c00201ff 40":               "0xff is not the format code",
	"e0 08 01 00 c00201ff 50 01":   "0xff is not the format code",
	strings.Repeat("00", 100):      "a descriptor has a descriptor",
	strings.Repeat("0044", 100000): "more than 32 levels",
}

func checkFirst(b []byte) error {
	v, _, err := cutValue(b)
	if err != nil {
		return err
	}
	return v.Check()
}

func TestHostileValuesAreRefused(t *testing.T) {
	for form, want := range hostile {
		wantError(t, checkFirst(unhex(form)), want)
	}
}

func TestNestingIsBounded(t *testing.T) {
	inList := func(b []byte) []byte { return WrapList(b, 0, 1) }
	described := func(b []byte) []byte { return append(DescValue.Append(nil), b...) }
	inMap := func(b []byte) []byte { return WrapMap(AppendNull(b), 0, 1) }
	inArray := func(b []byte) []byte { return wrap(b, codeArray, 0, 1) }
	asDescriptor := func(b []byte) []byte { return slices.Concat([]byte{codeDescribed}, b, []byte{codeNull}) }
	for i, levels := range [][]func([]byte) []byte{
		{inList}, {described}, {inMap}, {inArray}, {inList, described}, {described, inArray}, {inList, asDescriptor},
	} {
		b := AppendUbyte(nil, 1)
		for depth := 1; depth <= maxDepth+1; depth++ {
			b = levels[(depth-1)%len(levels)](b)
			if err := checkFirst(b); (err != nil) != (depth > maxDepth) {
				t.Errorf("nesting %d at depth %d: %v", i, depth, err)
			}
		}
		wantError(t, checkFirst(b), "more than 32 levels")
	}
}

func TestAnArrayOfNothingIsNeverExpanded(t *testing.T) {
	for code := byte(codeNull); code <= codeList0; code++ {
		for _, count := range []uint32{1, math.MaxUint32} {
			b := append(binary.BigEndian.AppendUint32(unhex("f0 00000005"), count), code)
			c := ValueOf(b).Elements()
			if c.More() || c.Err() == nil {
				t.Errorf("%x is expanded", b)
			}
		}
	}
}

// Checking the descriptor again for each element would take 10^10 steps.
func TestAnArraysDescriptorIsCheckedOnce(t *testing.T) {
	const n = 100_000
	descriptor := WrapList(bytes.Repeat([]byte{codeNull}, n), 0, n)
	b := slices.Concat([]byte{codeDescribed}, descriptor, []byte{codeUbyte}, make([]byte, n))
	if err := checkFirst(wrap(b, codeArray, 0, n)); err != nil {
		t.Fatal(err)
	}
}

func TestMaps(t *testing.T) {
	first := Map{}.With(NewSymbol("a"), NewString("1"))
	left := first.With(NewString("b"), NewString("left"))
	right := first.With(NewString("b"), NewString("right")).With(NewSymbol("a"), NewString("2"))
	got := []string{show(left.Get("b")), show(right.Get("b")), show(right.Get("a")), show(first.Get("b"))}
	want := []string{`string "left"`, `string "right"`, `string "1"`, "null"}
	if !slices.Equal(got, want) || right.Len() != 3 {
		t.Errorf("got %q and %d keys", got, right.Len())
	}
}

func TestSerialsWrap(t *testing.T) {
	const last = Serial(math.MaxUint32)
	for what, holds := range map[string]bool{
		"the last is before 0":         last.Before(0) && !Serial(0).Before(last) && !last.Before(last),
		"opposites have no order":      !Serial(0).Before(1<<31) && !Serial(1<<31).Before(0),
		"distance":                     Serial(2).Minus(last) == 3 && last.Minus(2) == -3,
		"a range includes its ends":    last.Within(last, 1) && Serial(0).Within(last, 1) && Serial(1).Within(last, 1),
		"and nothing else":             !Serial(2).Within(last, 1) && !(last-1).Within(last, 1),
		"credit less what is underway": Serial(2).Remaining(last, 10) == 7,
		"credit that has shrunk":       Serial(2).Remaining(last, 2) == 0,
		"the largest window":           Serial(2).Remaining(1, math.MaxUint32) == math.MaxUint32-1,
	} {
		if !holds {
			t.Error(what)
		}
	}
}
