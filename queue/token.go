package queue

import (
	"bytes"
	"strconv"
)

// MessageID names a message for as long as it exists. Its text is "EPOCH-NUMBER".
type MessageID struct{ epoch, number uint64 }

// Append appends the id's text to b.
func (id MessageID) Append(b []byte) []byte {
	return appendNumbers(b, id.epoch, id.number)
}

func parseMessageID(text []byte) (MessageID, bool) {
	var n [2]uint64
	ok := parseNumbers(text, n[:])
	return MessageID{n[0], n[1]}, ok
}

// Token names one delivery. Its text is "aEPOCH-CONSUMER-NUMBER".
type Token struct{ epoch, consumer, number uint64 }

// Append appends the token's text to b.
func (t Token) Append(b []byte) []byte {
	return appendNumbers(append(b, 'a'), t.epoch, t.consumer, t.number)
}

func parseToken(text []byte) (Token, bool) {
	var n [3]uint64
	text, ok := bytes.CutPrefix(text, []byte{'a'})
	ok = ok && parseNumbers(text, n[:])
	return Token{n[0], n[1], n[2]}, ok
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for i, n := range numbers {
		if i > 0 {
			b = append(b, '-')
		}
		b = strconv.AppendUint(b, n, 10)
	}
	return b
}

// parseNumbers fills numbers, which must be zero, from exactly as many decimals joined by "-".
func parseNumbers(text []byte, numbers []uint64) bool {
	const maxDigits = 19 // cannot overflow
	at, digits := 0, 0
	for _, c := range text {
		switch {
		case c >= '0' && c <= '9' && digits < maxDigits:
			numbers[at] = numbers[at]*10 + uint64(c-'0')
			digits++
		case c == '-' && digits > 0 && at+1 < len(numbers):
			at++
			digits = 0
		default:
			return false
		}
	}
	return digits > 0 && at+1 == len(numbers)
}
