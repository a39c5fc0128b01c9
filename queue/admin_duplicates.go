package queue

import (
	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/queue/internal/record"
)

// IDReport is what a destination's duplicate cache says.
type IDReport struct {
	Known    bool // whether it has the id that was asked about
	IDs      int
	OldestID int64 // epoch ms
}

// LookUpID asks a destination's duplicate cache, which may outlive the destination, about an id.
func (e *Engine) LookUpID(address Address, id []byte) (report IDReport, err error) {
	// As a change, so that an id is reported only once it is durable.
	err = e.change(func(c *core) error {
		r := c.ringOf(c.queueOrStandIn(address))
		report = IDReport{Known: r.Contains(dupdetect.Digest(id)), IDs: r.Len()}
		if r.Len() > 0 {
			report.OldestID = r.Oldest().Millis
		} else {
			c.unloadRing(r)
		}
		return nil
	})
	return report, err
}

// ClearIDs empties a destination's duplicate cache, and returns how many ids it had.
func (e *Engine) ClearIDs(address Address) (cleared int, err error) {
	err = e.change(func(c *core) error {
		r := c.ringOf(c.queueOrStandIn(address))
		if cleared = r.Len(); cleared == 0 {
			c.unloadRing(r)
			return nil
		}
		r.Trim(0, never)
		c.trimRing(r, &Settings{})
		ids := record.IDs{Ring: r.key(), Stamp: dupdetect.Stamp{Position: r.Horizon(), Millis: c.wall()}, Horizon: r.Horizon()}
		c.out.Remember(&ids)
		r.ticket, r.unstored = c.ticket, false
		return nil
	})
	return cleared, err
}

func (c *core) queueOrStandIn(address Address) *queue {
	if q := c.queues[address]; q != nil {
		return q
	}
	return &queue{address: address, settings: c.cfg.Settings(address)}
}
