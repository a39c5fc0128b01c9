package wire

import (
	"errors"
	"fmt"
)

// The error conditions of the specification that the broker uses.
const (
	InternalError         = "amqp:internal-error"
	NotFound              = "amqp:not-found"
	UnauthorizedAccess    = "amqp:unauthorized-access"
	DecodeError           = "amqp:decode-error"
	ResourceLimitExceeded = "amqp:resource-limit-exceeded"
	NotAllowed            = "amqp:not-allowed"
	InvalidField          = "amqp:invalid-field"
	NotImplemented        = "amqp:not-implemented"
	ResourceLocked        = "amqp:resource-locked"
	ResourceDeleted       = "amqp:resource-deleted"
	IllegalState          = "amqp:illegal-state"
	FrameSizeTooSmall     = "amqp:frame-size-too-small"

	ConnectionForced = "amqp:connection:forced"
	FramingError     = "amqp:connection:framing-error"

	WindowViolation  = "amqp:session:window-violation"
	HandleInUse      = "amqp:session:handle-in-use"
	UnattachedHandle = "amqp:session:unattached-handle"

	DetachForced          = "amqp:link:detach-forced"
	TransferLimitExceeded = "amqp:link:transfer-limit-exceeded"
	MessageSizeExceeded   = "amqp:link:message-size-exceeded"

	UnknownTransaction = "amqp:transaction:unknown-id"
)

// An Error is what a detach, end, close or rejection carries. It is a Go error too.
type Error struct {
	Condition   string
	Description string
	Info        Map
}

// Errorf returns an Error with a formatted description.
func Errorf(condition, format string, args ...any) *Error {
	return &Error{Condition: condition, Description: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Description == "" {
		return e.Condition
	}
	return e.Condition + ": " + e.Description
}

// Decode sets e from its encoding.
func (e *Error) Decode(b []byte) error {
	f := readFields(b, DescError)
	*e = Error{
		Condition:   f.mandatory().string("condition"),
		Description: f.looseString("description"),
		Info:        f.mapOf("info"),
	}
	return f.err
}

// Append appends the encoding of e.
func (e *Error) Append(b []byte) []byte {
	w := writeFields(b, DescError)
	w.add(AppendSymbol(w.b, e.Condition))
	w.string(e.Description)
	w.mapOf(e.Info)
	return w.end()
}

func malformed(format string, args ...any) error { return Errorf(DecodeError, format, args...) }

func wrongType(v Value, wanted string) error {
	return malformed("the type is %v, but must be %s", v.Type(), wanted)
}

// within puts the name of a place before the description of an error, which may be nil.
func within(place string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return Errorf(e.Condition, "%s: %s", place, e.Description)
	}
	return err
}
