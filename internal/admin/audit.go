package admin

import (
	"errors"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

// audit starts the log line of a change, which has been tried with the given result. A dry run,
// or a request that surely did nothing, has none.
func (c *call) audit(action string, dryRun bool, err error) *zerolog.Event {
	if dryRun || didNothing(err) {
		return nil
	}
	return Audit(c.Log, action, c.user.Name(), c.remote).Err(err)
}

func didNothing(err error) bool {
	refusal, refused := errors.AsType[*queue.Error](err)
	if refused && refusal.Code == api.CodeChanged {
		return true
	}
	return errors.Is(err, queue.ErrNotFound) || errors.Is(err, queue.ErrInvalid)
}

// Audit starts the log line of an operator's change. It is written whatever the log level.
func Audit(log zerolog.Logger, action, user, remote string) *zerolog.Event {
	log = log.Level(zerolog.InfoLevel)
	return log.Info().Str("action", action).Str("user", user).Str("remote", remote)
}

// AuditMessage ends such a line.
const AuditMessage = "admin action"
