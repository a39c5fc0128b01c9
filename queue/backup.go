package queue

import (
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/ledger"
)

// NewAuditor returns a machine for checking or restoring the data of a broker that is not running.
func NewAuditor() journal.Auditor { return new(ledger.Ledger) }

// Sync commits an entry, and returns once that is applied. The State then holds all that any node
// confirmed before the call: a node that has been deposed unawares cannot commit.
func (e *Engine) Sync() error {
	return e.change(func(c *core) error {
		c.commits.Nothing()
		return nil
	})
}
