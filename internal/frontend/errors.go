package frontend

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/stompd/stompd/queue"
)

// The codes of the refusals that are raised here. docs/errors.md explains each.
const (
	codeForbidden        = "forbidden"
	codeUserChanged      = "user-changed"
	codeClosedByOperator = "closed-by-operator"
	codeLimit            = "limit-exceeded"
)

// Refuse makes a refusal. Put a client's text into it by %q, so that it stays harmless in logs.
func Refuse(code, advice, format string, args ...any) *queue.Error {
	return &queue.Error{Code: code, Message: fmt.Sprintf(format, args...), Advice: advice}
}

// OverLimit makes the refusal for a count of something that is over the limit of a setting.
func OverLimit(what string, seen, limit int, setting, cure string) *queue.Error {
	return Refuse(codeLimit, cure+", or raise the broker's "+setting+" setting.",
		"%d %s, over the limit of %d (%s)", seen, what, limit, setting)
}

// IsTimeout reports whether a read failed because the client was silent for too long.
func IsTimeout(err error) bool { return err != nil && errors.Is(err, os.ErrDeadlineExceeded) }

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// loggable leaves out what a refusal quotes of input that could not be parsed. That may be a
// mistyped password line, or the rest of a body.
func loggable(refusal *queue.Error) string {
	if refusal.Code == "malformed-frame" || refusal.Code == "unknown-command" {
		return quotation.ReplaceAllString(refusal.Message, "(not logged)")
	}
	return refusal.Message
}
