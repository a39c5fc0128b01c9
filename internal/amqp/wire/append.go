package wire

import (
	"encoding/binary"
	"math"
	"slices"
)

// Each function here appends one value, in its shortest encoding.

// AppendNull appends null.
func AppendNull(b []byte) []byte { return append(b, codeNull) }

// AppendBool appends a boolean.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, codeTrue)
	}
	return append(b, codeFalse)
}

// AppendUbyte appends a ubyte.
func AppendUbyte(b []byte, v uint8) []byte { return append(b, codeUbyte, v) }

// AppendUshort appends a ushort.
func AppendUshort(b []byte, v uint16) []byte {
	return binary.BigEndian.AppendUint16(append(b, codeUshort), v)
}

// AppendUint appends a uint.
func AppendUint(b []byte, v uint32) []byte {
	switch {
	case v == 0:
		return append(b, codeUint0)
	case v <= math.MaxUint8:
		return append(b, codeUint8, byte(v))
	}
	return binary.BigEndian.AppendUint32(append(b, codeUint), v)
}

// AppendUlong appends a ulong.
func AppendUlong(b []byte, v uint64) []byte {
	switch {
	case v == 0:
		return append(b, codeUlong0)
	case v <= math.MaxUint8:
		return append(b, codeUlong8, byte(v))
	}
	return binary.BigEndian.AppendUint64(append(b, codeUlong), v)
}

// AppendByte appends a byte, which in AMQP has a sign.
func AppendByte(b []byte, v int8) []byte { return append(b, codeByte, byte(v)) }

// AppendShort appends a short.
func AppendShort(b []byte, v int16) []byte {
	return binary.BigEndian.AppendUint16(append(b, codeShort), uint16(v))
}

// AppendInt appends an int.
func AppendInt(b []byte, v int32) []byte {
	if v == int32(int8(v)) {
		return append(b, codeInt8, byte(v))
	}
	return binary.BigEndian.AppendUint32(append(b, codeInt), uint32(v))
}

// AppendLong appends a long.
func AppendLong(b []byte, v int64) []byte {
	if v == int64(int8(v)) {
		return append(b, codeLong8, byte(v))
	}
	return binary.BigEndian.AppendUint64(append(b, codeLong), uint64(v))
}

// AppendFloat appends a float.
func AppendFloat(b []byte, v float32) []byte {
	return binary.BigEndian.AppendUint32(append(b, codeFloat), math.Float32bits(v))
}

// AppendDouble appends a double.
func AppendDouble(b []byte, v float64) []byte {
	return binary.BigEndian.AppendUint64(append(b, codeDouble), math.Float64bits(v))
}

// AppendTimestamp appends a timestamp.
func AppendTimestamp(b []byte, epochMs int64) []byte {
	return binary.BigEndian.AppendUint64(append(b, codeTimestamp), uint64(epochMs))
}

// AppendUUID appends a uuid.
func AppendUUID(b []byte, v [16]byte) []byte { return append(append(b, codeUUID), v[:]...) }

// AppendBinary appends a binary.
func AppendBinary(b, v []byte) []byte { return append(AppendBinaryHead(b, len(v)), v...) }

// AppendString appends a string, which must be UTF-8.
func AppendString[T string | []byte](b []byte, v T) []byte {
	return append(AppendStringHead(b, len(v)), v...)
}

// AppendSymbol appends a symbol, which must be ASCII.
func AppendSymbol[T string | []byte](b []byte, v T) []byte {
	return append(appendSize(b, codeSymbol, len(v)), v...)
}

// AppendBinaryHead appends all of a binary but its content, which need then not be copied.
func AppendBinaryHead(b []byte, contentBytes int) []byte {
	return appendSize(b, codeBinary, contentBytes)
}

// AppendStringHead appends all of a string but its content.
func AppendStringHead(b []byte, contentBytes int) []byte {
	return appendSize(b, codeString, contentBytes)
}

func appendSize(b []byte, code byte, size int) []byte {
	if size <= math.MaxUint8 {
		return append(b, code, byte(size))
	}
	return binary.BigEndian.AppendUint32(append(b, code+wide), uint32(size))
}

// AppendSymbols appends an array of symbols.
func AppendSymbols(b []byte, symbols []string) []byte {
	start := len(b)
	code := byte(codeSymbol)
	if slices.ContainsFunc(symbols, func(s string) bool { return len(s) > math.MaxUint8 }) {
		code += wide
	}
	b = append(b, code)
	for _, s := range symbols {
		if code == codeSymbol {
			b = append(b, byte(len(s)))
		} else {
			b = binary.BigEndian.AppendUint32(b, uint32(len(s)))
		}
		b = append(b, s...)
	}
	return wrap(b, codeArray, start, len(symbols))
}

// WrapList makes a list of the count values that have been appended to b since its length was start.
func WrapList(b []byte, start, count int) []byte {
	if count == 0 {
		return append(b, codeList0)
	}
	return wrap(b, codeList, start, count)
}

// WrapMap makes a map of the keys and values that have been appended to b since its length was start.
func WrapMap(b []byte, start, pairs int) []byte { return wrap(b, codeMap, start, 2*pairs) }

// wrap puts a code, a size and a count before b[start:]. The size includes the count.
func wrap(b []byte, code byte, start, count int) []byte {
	contentBytes := len(b) - start
	head := make([]byte, 0, 9)
	if contentBytes < math.MaxUint8 {
		head = append(head, code, byte(contentBytes+1), byte(count))
	} else {
		head = append(head, code+wide)
		head = binary.BigEndian.AppendUint32(head, uint32(contentBytes+4))
		head = binary.BigEndian.AppendUint32(head, uint32(count))
	}
	b = append(b, head...)
	copy(b[start+len(head):], b[start:start+contentBytes])
	copy(b[start:], head)
	return b
}
