package session

import (
	"fmt"

	"github.com/stompd/stompd/queue"
)

// The codes of the errors that are raised here. docs/errors.md explains each.
const (
	codeWrongProtocol       = "wrong-protocol"
	codeNotConnected        = "not-connected"
	codeAlreadyConnected    = "already-connected"
	codeUnsupportedVersion  = "unsupported-version"
	codeLoginFailed         = "login-failed"
	codeForbidden           = "forbidden"
	codeUserChanged         = "user-changed"
	codeConnectTimeout      = "connect-timeout"
	codeHeartBeatTimeout    = "heart-beat-timeout"
	codeIdleTimeout         = "idle-timeout"
	codeClosedByOperator    = "closed-by-operator"
	codeClusterDown         = "cluster-down"
	codeMissingHeader       = "missing-header"
	codeInvalidHeader       = "invalid-header"
	codeLimit               = "limit-exceeded"
	codeNoTransaction       = "no-such-transaction"
	codeTransactionConflict = "transaction-conflict"
	codeNoSubscription      = "no-such-subscription"
	codeConflict            = "subscription-conflict"
)

// refuse makes an error. A client's text goes into it by %q, so that it stays harmless in logs.
func refuse(code, advice, format string, args ...any) *queue.Error {
	return &queue.Error{Code: code, Message: fmt.Sprintf(format, args...), Advice: advice}
}

func overLimit(what string, seen, limit int, setting, cure string) *queue.Error {
	return refuse(codeLimit, cure+", or raise the broker's "+setting+" setting.",
		"%d %s, over the limit of %d (%s)", seen, what, limit, setting)
}
