package ledger

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/stompd/stompd/queue/internal/record"
)

// leastLeap is for a clock that is behind.
const leastLeap = 1 << 40

// Leap implements journal.Auditor. The lost stretch may have stored any id and delivered any
// message. So no ring reaches back across it, and it counts as a crash.
func (l *Ledger) Leap(b *pebble.Batch, position uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.begin(b)
	position = max(position, l.meta.Position+leastLeap)
	u.meta.Position = position
	u.meta.IDHorizon = position
	u.meta.running = true
	err := l.disk.scanSpace(spaceRing, func(k []byte, d *record.Decoder) {
		var ring RingInfo
		ring.decode(d)
		ring.Horizon = max(ring.Horizon, position)
		u.set(k, ring.encode())
	})
	if err != nil {
		return err
	}
	_, err = u.finish()
	return err
}
