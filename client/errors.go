package client

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-stomp/stomp/v3/frame"
)

// Test for these with [errors.Is]; one error may match several. A send, ack or commit whose error does
// not match ErrOutcomeUnknown had no effect.
var (
	// ErrOutcomeUnknown means that a send, ack or commit may have taken effect, or may yet.
	// Doing it again may do it twice.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrRolledBack means that no part of a transaction took effect.
	ErrRolledBack = errors.New("transaction rolled back")
	// ErrStaleAck means that a delivery is no longer this client's to settle, as after a
	// failover. If the message is not settled, the broker delivers it again.
	ErrStaleAck = errors.New("stale ack: the delivery is no longer outstanding on this connection")
	// ErrDuplicate means that every duplicate id in a transaction is already known to the broker.
	ErrDuplicate = errors.New("duplicate transaction")
	// ErrClosed means that the client or the subscription was closed.
	ErrClosed = errors.New("closed")
)

// The broker's codes that the client acts on.
const (
	codeDuplicateID      = "duplicate-id"
	codePartialDuplicate = "partial-duplicate"
	codeOutcomeUnknown   = "outcome-unknown"
	codeStaleAck         = "stale-ack"
	codeLimit            = "limit-exceeded"
	codeSlowConsumer     = "slow-consumer"
	codeDeleted          = "destination-deleted"
)

// Error is a refusal by the broker: an ERROR frame.
type Error struct {
	Code    string // stable, such as "queue-full"
	Message string // the cause
	Advice  string // the cure

	receipt string // of the frame that was refused, if the broker knew
}

func newError(f *frame.Frame) *Error {
	message := f.Header.Get(frame.Message)
	return &Error{
		Code:    f.Header.Get("error-code"),
		Message: message,
		Advice:  strings.TrimSpace(strings.TrimPrefix(string(f.Body), message+"\n")), // the body repeats it
		receipt: f.Header.Get(frame.ReceiptId),
	}
}

func (e *Error) Error() string {
	if e.Code == "" {
		return e.Message
	}
	return e.Code + ": " + e.Message
}

// Is matches the errors of this package that stand for a code.
func (e *Error) Is(target error) bool {
	return target == ErrOutcomeUnknown && e.Code == codeOutcomeUnknown ||
		target == ErrStaleAck && e.Code == codeStaleAck ||
		target == ErrDuplicate && e.Code == codeDuplicateID
}

// endsSubscriptions reports whether subscribing again would hide a loss from the consumer.
func (e *Error) endsSubscriptions() bool {
	return e.Code == codeSlowConsumer || e.Code == codeDeleted
}

func unknown(cause error) error {
	if errors.Is(cause, ErrOutcomeUnknown) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause)
}
