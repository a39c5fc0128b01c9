package mapping

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/stompd/stompd/internal/amqp/wire"
)

// An AMQP id is a string, a uuid, a ulong or a binary, but in JMS and STOMP it is text. The AMQP JMS
// mapping spells each type with a prefix, so that an id can go there and back.
const (
	idPrefix       = "ID:"
	uuidPrefix     = "ID:AMQP_UUID:"
	ulongPrefix    = "ID:AMQP_ULONG:"
	binaryPrefix   = "ID:AMQP_BINARY:"
	stringPrefix   = "ID:AMQP_STRING:"    // for a string that itself starts with one of these
	noPrefixPrefix = "ID:AMQP_NO_PREFIX:" // for a message-id that does not start with "ID:"
)

// spellID returns an id as JMS spells it, or nil if it is null or of a type that no id may have.
func spellID(id wire.Value, isMessageID bool) []byte {
	switch id.Type() {
	case wire.TypeUUID:
		return scalar(id).AppendText([]byte(uuidPrefix))
	case wire.TypeUlong:
		return scalar(id).AppendText([]byte(ulongPrefix))
	case wire.TypeBinary:
		return fmt.Appendf(nil, "%s%X", binaryPrefix, id.Bytes())
	case wire.TypeString, wire.TypeSymbol:
		text := id.Bytes()
		for _, prefix := range [...]string{uuidPrefix, ulongPrefix, binaryPrefix, stringPrefix, noPrefixPrefix} {
			if hasPrefix(text, prefix) {
				return append([]byte(stringPrefix), text...)
			}
		}
		if isMessageID && !hasPrefix(text, idPrefix) {
			return append([]byte(noPrefixPrefix), text...)
		}
		return text
	}
	return nil
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// parseID is the inverse of spellID. Text that only looks like a typed id stays a string.
func parseID(text string) wire.Value {
	if digits, ok := strings.CutPrefix(text, uuidPrefix); ok {
		id, err := hex.DecodeString(strings.ReplaceAll(digits, "-", ""))
		if err == nil && len(id) == 16 {
			return wire.ValueOf(wire.AppendUUID(nil, [16]byte(id)))
		}
	}
	if digits, ok := strings.CutPrefix(text, ulongPrefix); ok {
		if id, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return wire.ValueOf(wire.AppendUlong(nil, id))
		}
	}
	if digits, ok := strings.CutPrefix(text, binaryPrefix); ok {
		if id, err := hex.DecodeString(digits); err == nil {
			return wire.ValueOf(wire.AppendBinary(nil, id))
		}
	}
	if id, ok := strings.CutPrefix(text, stringPrefix); ok {
		return wire.NewString(id)
	}
	return wire.NewString(strings.TrimPrefix(text, noPrefixPrefix))
}
