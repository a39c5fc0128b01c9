package amqp

import (
	"errors"
	"strings"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// A refusal is a *queue.Error here too. Its code is one of docs/errors.md or, for a fault that only
// AMQP knows, a condition of the specification.
const (
	codeWrongProtocol  = "wrong-protocol"
	codeLoginFailed    = "login-failed"
	codeConnectTimeout = "connect-timeout"
	codeIdleTimeout    = "idle-timeout"
	codeLimit          = "limit-exceeded"
	codeQueueFull      = "queue-full"
	codeNoDestination  = "no-such-destination"
	codeDeleted        = "destination-deleted"
	codeConflict       = "subscription-conflict"
	codeStaleAck       = "stale-ack"
	codeClientIDInUse  = "client-id-in-use"
)

// conditions has the codes for which the specification has a condition. Any other is "stompd:CODE".
//
// Qpid JMS gives up its failover for a close with unauthorized-access, so nothing that a new
// connection could cure has that. And it takes a commit for rolled back with any condition but
// amqp:transaction:rollback, so no code has that.
var conditions = map[string]string{
	codeLoginFailed:      wire.UnauthorizedAccess,
	"forbidden":          wire.UnauthorizedAccess,
	"user-changed":       wire.ConnectionForced,
	"closed-by-operator": wire.ConnectionForced,
	"invalid-header":     wire.InvalidField,
	"disk-full":          wire.ResourceLimitExceeded,
	codeConnectTimeout:   wire.ResourceLimitExceeded,
	codeIdleTimeout:      wire.ResourceLimitExceeded,
	codeLimit:            wire.ResourceLimitExceeded,
	codeQueueFull:        wire.ResourceLimitExceeded,
	codeNoDestination:    wire.NotFound,
	codeDeleted:          wire.ResourceDeleted,
	codeConflict:         wire.ResourceLocked,
	codeClientIDInUse:    wire.InvalidField,
}

// toWire returns a refusal as a frame of some size can carry it. It is nil for nil.
func toWire(refusal *queue.Error, frameBytes uint32) *wire.Error {
	if refusal == nil {
		return nil
	}
	const restOfFrameBytes = 256
	text := refusal.Message
	if refusal.Advice != "" {
		text += ". " + refusal.Advice
	}
	text = text[:min(len(text), int(min(frameBytes, maxFrameBytes))-restOfFrameBytes)]
	e := &wire.Error{Condition: refusal.Code, Description: strings.ToValidUTF8(text, "")}
	if strings.HasPrefix(refusal.Code, "amqp:") {
		return e
	}
	e.Condition = conditions[refusal.Code]
	if e.Condition == "" {
		e.Condition = "stompd:" + refusal.Code
	}
	e.Info = e.Info.With(wire.NewSymbol("error-code"), wire.NewString(refusal.Code))
	if refusal.Code == codeClientIDInUse {
		e.Info = e.Info.With(wire.NewSymbol("invalid-field"), wire.NewSymbol("container-id"))
	}
	return e
}

// fromWire returns the refusal for an error of the codec, and nil for any other.
func fromWire(err error) *queue.Error {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return &queue.Error{Code: e.Condition, Message: e.Description}
	}
	return nil
}

// violation is the refusal of a client that breaks the specification.
func violation(condition, format string, args ...any) *queue.Error {
	return frontend.Refuse(condition, "", format, args...)
}

// checkLength refuses a name or an id that is over the limit of a setting.
func checkLength(what string, length, limit int, setting string) *queue.Error {
	if length <= limit {
		return nil
	}
	return frontend.OverLimit("bytes in "+what, length, limit, setting, "Use a shorter one")
}

func (c *Config) checkName(what string, length int) *queue.Error {
	return checkLength(what, length, c.DestinationBytes, "max-destination-size")
}
