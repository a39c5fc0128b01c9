package queue

// clocks keeps two times, in ms, which the caller sets.
//
// now starts an epoch equal to the wall clock, and then never jumps. Timeouts and back-offs go by
// it, so that setting the machine's clock neither fires nor stalls them. The wall clock is for the
// times that clients give and get: expiry, delay and timestamp.
type clocks struct {
	now  int64
	skew int64 // how far the wall clock is ahead of now

	alarms     alarms // by now
	wallAlarms alarms
}

func (c *clocks) wall() int64 { return c.now + c.skew }

// earliest is the time by which duplicate ids age, so that a jump forward forgets none.
func (c *clocks) earliest() int64 { return min(c.now, c.wall()) }

// nextAlarm returns when an alarm is due, by now.
func (c *clocks) nextAlarm() int64 {
	at := c.wallAlarms.next()
	if at == never || c.skew < 0 && at > never+c.skew {
		return c.alarms.next()
	}
	return min(c.alarms.next(), at-c.skew)
}

func (c *clocks) popAlarm() *alarm {
	if c.alarms.next() == c.nextAlarm() {
		return c.alarms.pop()
	}
	return c.wallAlarms.pop()
}
