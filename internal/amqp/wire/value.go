package wire

import "math"

// Type is the type of a value, whichever of its encodings was used.
type Type uint8

// The types of AMQP.
const (
	typeInvalid Type = iota
	TypeNull
	TypeBoolean
	TypeUbyte
	TypeUshort
	TypeUint
	TypeUlong
	TypeByte
	TypeShort
	TypeInt
	TypeLong
	TypeFloat
	TypeDouble
	TypeDecimal
	TypeChar
	TypeTimestamp
	TypeUUID
	TypeBinary
	TypeString
	TypeSymbol
	TypeList
	TypeMap
	TypeArray
	TypeDescribed
)

func (t Type) String() string {
	return [...]string{
		"invalid", "null", "boolean", "ubyte", "ushort", "uint", "ulong", "byte", "short", "int", "long",
		"float", "double", "decimal", "char", "timestamp", "uuid", "binary", "string", "symbol",
		"list", "map", "array", "described",
	}[t]
}

// Format codes. The high half of one gives the layout of what follows it: see width.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeUint8      = 0x52
	codeUlong8     = 0x53
	codeInt8       = 0x54
	codeLong8      = 0x55
	codeBoolean    = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
	codeUUID       = 0x98
	codeBinary     = 0xa0
	codeString     = 0xa1
	codeSymbol     = 0xa3
	codeList       = 0xc0
	codeMap        = 0xc1
	codeArray      = 0xe0

	// wide, added to one of the last six, makes its size and count four bytes long, not one.
	wide = 0x10
)

var types = [256]Type{
	codeDescribed: TypeDescribed, codeNull: TypeNull,
	codeTrue: TypeBoolean, codeFalse: TypeBoolean, codeBoolean: TypeBoolean,
	codeUbyte: TypeUbyte, codeUshort: TypeUshort,
	codeUint0: TypeUint, codeUint8: TypeUint, codeUint: TypeUint,
	codeUlong0: TypeUlong, codeUlong8: TypeUlong, codeUlong: TypeUlong,
	codeByte: TypeByte, codeShort: TypeShort,
	codeInt8: TypeInt, codeInt: TypeInt,
	codeLong8: TypeLong, codeLong: TypeLong,
	codeFloat: TypeFloat, codeDouble: TypeDouble,
	codeDecimal32: TypeDecimal, codeDecimal64: TypeDecimal, codeDecimal128: TypeDecimal,
	codeChar: TypeChar, codeTimestamp: TypeTimestamp, codeUUID: TypeUUID,
	codeBinary: TypeBinary, codeBinary + wide: TypeBinary,
	codeString: TypeString, codeString + wide: TypeString,
	codeSymbol: TypeSymbol, codeSymbol + wide: TypeSymbol,
	codeList0: TypeList, codeList: TypeList, codeList + wide: TypeList,
	codeMap: TypeMap, codeMap + wide: TypeMap,
	codeArray: TypeArray, codeArray + wide: TypeArray,
}

// width returns how many bytes always follow a format code. If sized, they hold the number of
// bytes that follow them in turn.
func width(code byte) (bytes int, sized bool) {
	widths := [16]uint8{0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16, 0xa: 1, 0xb: 4, 0xc: 1, 0xd: 4, 0xe: 1, 0xf: 4}
	return int(widths[code>>4]), code >= codeBinary
}

// bigEndian reads a number of up to eight bytes.
func bigEndian(b []byte) uint64 {
	var n uint64
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}

// A Value is one AMQP value, still encoded. The zero Value is null.
//
// An encoded value is a constructor and then data. The constructor is a format code, after any
// number of descriptors. The two are kept apart because the elements of an array share one
// constructor:
//
//	00 53 77  a1       02 68 69
//	descriptor, code   size, "hi"
//	-- constructor --  -- data --
//
// A Cursor has checked that data is as long as the constructor demands, so no method can read out
// of bounds. What lies inside a list, map or array is not looked at until Elements or Check is called.
type Value struct {
	constructor []byte
	data        []byte
}

// ValueOf returns the value that the Append functions have encoded. It panics if that is
// malformed, so use a Cursor for a peer's bytes.
func ValueOf(encoded []byte) Value {
	v, _, err := cutValue(encoded)
	if err != nil {
		panic(err)
	}
	return v
}

// NewString returns a string as a Value.
func NewString(s string) Value { return ValueOf(AppendString(nil, s)) }

// NewSymbol returns a symbol as a Value.
func NewSymbol(s string) Value { return ValueOf(AppendSymbol(nil, s)) }

// NewDescribed returns v with a descriptor, as a filter is written.
func NewDescribed(d Descriptor, v Value) Value { return ValueOf(v.Append(d.Append(nil))) }

func (v Value) code() byte {
	if len(v.constructor) == 0 {
		return codeNull
	}
	return v.constructor[0]
}

// Type returns the type of the value.
func (v Value) Type() Type { return types[v.code()] }

// IsNull reports whether the value is null, which is also what an absent one is.
func (v Value) IsNull() bool { return v.code() == codeNull }

// Append appends the value as it was encoded.
func (v Value) Append(b []byte) []byte {
	if v.IsNull() {
		return AppendNull(b)
	}
	return append(append(b, v.constructor...), v.data...)
}

// Bool reads a boolean.
func (v Value) Bool() (value, ok bool) {
	if v.code() == codeBoolean {
		return v.data[0] != 0, true
	}
	return v.code() == codeTrue, v.Type() == TypeBoolean
}

// Uint reads a ubyte, ushort, uint or ulong.
func (v Value) Uint() (uint64, bool) {
	if t := v.Type(); t < TypeUbyte || t > TypeUlong {
		return 0, false
	}
	return bigEndian(v.data), true
}

// Int reads a byte, short, int or long, or a timestamp as epoch ms.
func (v Value) Int() (int64, bool) {
	if t := v.Type(); (t < TypeByte || t > TypeLong) && t != TypeTimestamp {
		return 0, false
	}
	unused := 64 - 8*len(v.data)
	return int64(bigEndian(v.data)) << unused >> unused, true // the shifts spread the sign
}

// Float reads a float or a double.
func (v Value) Float() (float64, bool) {
	switch v.Type() {
	case TypeFloat:
		return float64(math.Float32frombits(uint32(bigEndian(v.data)))), true
	case TypeDouble:
		return math.Float64frombits(bigEndian(v.data)), true
	}
	return 0, false
}

// Text reads a string or a symbol. It does not check for UTF-8.
func (v Value) Text() ([]byte, bool) {
	if t := v.Type(); t != TypeString && t != TypeSymbol {
		return nil, false
	}
	return v.Bytes(), true
}

// Bytes returns what follows the constructor and the size: the content of a binary, string, symbol
// or uuid, and the big-endian bits of a char or decimal. It is nil for null.
func (v Value) Bytes() []byte {
	if v.IsNull() {
		return nil
	}
	sizeBytes, sized := width(v.constructor[len(v.constructor)-1])
	if sized {
		return v.data[sizeBytes:]
	}
	return v.data
}

// Described takes the first descriptor off a value. If it has none, descriptor is null and inner is v.
func (v Value) Described() (descriptor, inner Value) {
	if v.code() != codeDescribed {
		return Value{}, v
	}
	descriptor, rest, _ := cutValue(v.constructor[1:]) // it was cut once before, without an error
	return descriptor, Value{rest, v.data}
}
