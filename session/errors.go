package session

// The codes of the errors that are raised here. docs/errors.md explains each.
const (
	codeWrongProtocol       = "wrong-protocol"
	codeNotConnected        = "not-connected"
	codeAlreadyConnected    = "already-connected"
	codeUnsupportedVersion  = "unsupported-version"
	codeLoginFailed         = "login-failed"
	codeConnectTimeout      = "connect-timeout"
	codeHeartBeatTimeout    = "heart-beat-timeout"
	codeIdleTimeout         = "idle-timeout"
	codeClusterDown         = "cluster-down"
	codeMissingHeader       = "missing-header"
	codeInvalidHeader       = "invalid-header"
	codeLimit               = "limit-exceeded"
	codeNoTransaction       = "no-such-transaction"
	codeTransactionConflict = "transaction-conflict"
	codeNoSubscription      = "no-such-subscription"
	codeConflict            = "subscription-conflict"
)
