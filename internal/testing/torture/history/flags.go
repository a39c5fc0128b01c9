package history

import (
	"fmt"
	"time"
)

// afterlife bounds how long a broker may take to learn that a client has gone, as when paused.
const afterlife = 30 * time.Second

// checkFlags holds each delivery against the table of redelivery flags.
func (c *checker) checkFlags(of Copy, s *story) {
	var before *Delivery
	for _, d := range s.deliveries {
		if d.ID != s.deliveries[0].ID {
			return // two messages, as checkOnce reports
		}
		least, most := c.countRange(before, d)
		if d.Count > most || before != nil {
			most += c.unseen(s, before, d)
		}
		switch {
		case d.Redelivered != (d.Count > 1):
			c.report(WrongFlags, "redelivered disagrees with delivery-count", of)
		case d.Count < least || d.Count > most:
			c.report(WrongFlags, fmt.Sprintf("delivery-count is %d, and must be from %d to %d", d.Count, least, most), of)
		case d.AfterFailover && d.ID.Epoch == d.Conn.Epoch:
			c.report(WrongFlags, "after-failover in the epoch that stored it", of)
		case !d.AfterFailover && c.metCrash(before, d):
			c.report(WrongFlags, "no after-failover after a crash", of)
		}
		before = d
	}
}

// countRange returns what delivery-count d may have if no delivery since before went unseen.
func (c *checker) countRange(before, d *Delivery) (least, most uint32) {
	if before == nil {
		return 1, 1
	}
	end, sure := c.ends[before.Conn.Epoch]
	returned := before.Answer != nil && !before.Settled
	switch {
	case before.Released && before.Answer.Outcome == Confirmed, before.givenUp() && before.Conn.Ending == Disconnected:
		return before.Count, before.Count
	case before.Released, before.givenUp(): // the connection may have been lost first
		return before.Count, before.Count + 1
	case c.CountBeforeDelivery, before.Conn.Epoch == d.Conn.Epoch, sure && !end.Crash,
		before.Conn.Ending == Disconnected, returned && before.Answer.Outcome == Confirmed:
		return before.Count + 1, before.Count + 1
	case c.crashed(before.Conn) && !returned:
		return before.Count, before.Count
	}
	return before.Count, before.Count + 1
}

// givenUp reports whether an AMQP client asked to close while it held the delivery. That releases it.
func (d *Delivery) givenUp() bool { return d.Conn.AMQP && d.Conn.Leaving && d.Answer == nil }

// crashed reports whether the live node surely died with the connection open.
func (c *checker) crashed(conn *Conn) bool {
	end := c.ends[conn.Epoch]
	return end.Crash && end.Node == conn.Node && conn.Ending == Dropped && conn.Ended >= end.At
}

// unseen counts the connections that may have been sent the message between before and d, and
// ended without reading it. Each can add one to the count.
func (c *checker) unseen(s *story, before, d *Delivery) (n uint32) {
	var since time.Duration
	epoch := d.ID.Epoch
	if before != nil {
		since, epoch = before.At, before.Conn.Epoch
	} else if len(s.sends) > 0 {
		since = s.sends[0].Began
	}
	for _, conn := range c.consumers[d.Conn.Queue] {
		switch {
		case conn == d.Conn, conn.Ending == Disconnected, conn.Opened > d.At, conn.Ended < since-afterlife:
		case conn.Epoch != 0 && (conn.Epoch < epoch || conn.Epoch > d.Conn.Epoch):
		case before != nil && conn == before.Conn && (before.Answer == nil || before.Settled): // it held it to the end
		case c.crashed(conn) && !c.CountBeforeDelivery:
		default:
			n++
		}
	}
	return n
}

// metCrash reports whether an epoch surely ended in a crash while the message was stored.
func (c *checker) metCrash(before, d *Delivery) bool {
	if before != nil && before.Count == d.Count && !before.Released && !before.givenUp() {
		return true
	}
	for epoch := d.ID.Epoch; d.hasID() && epoch < d.Conn.Epoch; epoch++ {
		if c.ends[epoch].Crash {
			return true
		}
	}
	return false
}
