package message

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
)

// Type is the type of a property's value.
type Type uint8

// The types. Their numbers are stored, so never change one. Each comment gives the stored bytes.
const (
	TypeNull      Type = 0 // none
	TypeBoolean   Type = 1 // as TypeUint8: 1 for true
	TypeInt8      Type = 2 // a zigzag varint, as encoding/binary has it
	TypeInt16     Type = 3
	TypeInt32     Type = 4
	TypeInt64     Type = 5
	TypeUint8     Type = 6 // a uvarint
	TypeUint16    Type = 7
	TypeUint32    Type = 8
	TypeUint64    Type = 9
	TypeFloat     Type = 10 // 4 bytes of IEEE 754, big-endian
	TypeDouble    Type = 11 // 8 bytes
	TypeString    Type = 12 // UTF-8
	TypeBinary    Type = 13 // the bytes themselves
	TypeTimestamp Type = 14 // as TypeInt64: epoch ms
	TypeUUID      Type = 15 // 16 bytes
	TypeSymbol    Type = 16 // as TypeString
	TypeOther     Type = 17 // text for people, which stands in for a value such as a decimal or a list
)

func (t Type) String() string {
	return [...]string{
		"null", "boolean", "byte", "short", "int", "long", "ubyte", "ushort", "uint", "ulong",
		"float", "double", "string", "binary", "timestamp", "uuid", "symbol", "other",
	}[min(t, TypeOther)]
}

// Signed reports whether a value of the type is in Value.Int.
func (t Type) Signed() bool { return t >= TypeInt8 && t <= TypeInt64 || t == TypeTimestamp }

// Unsigned reports whether the type is one of the four unsigned integers.
func (t Type) Unsigned() bool { return t >= TypeUint8 && t <= TypeUint64 }

// A Value is a typed value. Its Type says which one of the other fields holds it. The zero Value is null.
type Value struct {
	Type  Type
	Bool  bool
	Int   int64   // a signed integer or a timestamp
	Uint  uint64  // an unsigned integer
	Float float64 // a float or a double
	Bytes []byte  // a string, symbol, binary, uuid or other
}

// appendStored appends the length of the value's stored bytes, and then those.
func (v Value) appendStored(b []byte) []byte {
	stored := make([]byte, 0, binary.MaxVarintLen64)
	switch {
	case v.Type == TypeNull:
	case v.Type == TypeBoolean && v.Bool:
		stored = append(stored, 1)
	case v.Type == TypeBoolean:
		stored = append(stored, 0)
	case v.Type.Signed():
		stored = binary.AppendVarint(stored, v.Int)
	case v.Type.Unsigned():
		stored = binary.AppendUvarint(stored, v.Uint)
	case v.Type == TypeFloat:
		stored = binary.BigEndian.AppendUint32(stored, math.Float32bits(float32(v.Float)))
	case v.Type == TypeDouble:
		stored = binary.BigEndian.AppendUint64(stored, math.Float64bits(v.Float))
	default:
		return appendCounted(b, v.Bytes)
	}
	return appendCounted(b, stored)
}

// readValue gives an empty TypeOther for a type that it does not know, or bytes that do not fit the type.
func readValue(t Type, stored []byte) Value {
	v := Value{Type: t}
	switch {
	case t == TypeNull:
	case t == TypeBoolean && len(stored) == 1:
		v.Bool = stored[0] != 0
	case t.Signed():
		v.Int, _ = binary.Varint(stored)
	case t.Unsigned():
		v.Uint, _ = binary.Uvarint(stored)
	case t == TypeFloat && len(stored) == 4:
		v.Float = float64(math.Float32frombits(binary.BigEndian.Uint32(stored)))
	case t == TypeDouble && len(stored) == 8:
		v.Float = math.Float64frombits(binary.BigEndian.Uint64(stored))
	case t == TypeString, t == TypeSymbol, t == TypeBinary, t == TypeOther, t == TypeUUID && len(stored) == 16:
		v.Bytes = stored
	default:
		v.Type = TypeOther
	}
	return v
}

// AppendText appends the value as a STOMP header gives it, before escaping: a binary in base64,
// a timestamp in epoch ms, and null as nothing.
func (v Value) AppendText(b []byte) []byte {
	switch {
	case v.Type == TypeBoolean:
		return strconv.AppendBool(b, v.Bool)
	case v.Type.Signed():
		return strconv.AppendInt(b, v.Int, 10)
	case v.Type.Unsigned():
		return strconv.AppendUint(b, v.Uint, 10)
	case v.Type == TypeFloat:
		return appendFloat(b, v.Float, 32)
	case v.Type == TypeDouble:
		return appendFloat(b, v.Float, 64)
	case v.Type == TypeBinary:
		return base64.StdEncoding.AppendEncode(b, v.Bytes)
	case v.Type == TypeUUID:
		for i := range v.Bytes {
			if i == 4 || i == 6 || i == 8 || i == 10 {
				b = append(b, '-')
			}
			b = hex.AppendEncode(b, v.Bytes[i:i+1])
		}
		return b
	}
	return append(b, v.Bytes...)
}

// Key returns the bytes by which the value counts as a duplicate id, a group or a last-value key:
// its text, but a binary as it is.
func (v Value) Key() []byte {
	if v.Type == TypeBinary || v.Type == TypeString {
		return v.Bytes
	}
	return v.AppendText(nil)
}

// appendFloat uses an exponent only for what is very large or very small, as JSON does.
func appendFloat(b []byte, x float64, bits int) []byte {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(b, x, 'e', -1, bits)
	}
	return strconv.AppendFloat(b, x, 'f', -1, bits)
}
