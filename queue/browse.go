package queue

// startBrowsing gives a browser a view of its own, once all that was sent before is there to see.
func (c *core) startBrowsing(k *consumer, f filter) {
	c.afterCommit(func() {
		if !k.closed {
			k.view = newView(k.queue, f)
			k.view.upTo = c.released
			c.markDirty(k.queue)
		}
	})
}

// browse shows a browser the next waiting message, if it can.
func (c *core) browse(k *consumer) bool {
	for v := k.view; v != nil && c.budget > 0; c.budget-- {
		s, from := c.head(v)
		if s == nil {
			if v.exhausted() {
				k.view = nil
				c.post(k.client, notice{kind: EventBrowseEnd, consumer: k})
			}
			return false
		}
		if !s.waiting() || s.expired(c.wall()) || c.superseded(s) || !c.selects(v, s) {
			v.pass(from)
			continue
		}
		if !c.fits(k, s) {
			return false
		}
		message := c.load(s)
		if message == nil {
			return false
		}
		message = c.share(&k.client.outbox, s, message)
		c.post(k.client, notice{kind: EventDelivery, consumer: k, message: message, count: s.Deliveries + 1})
		v.pass(from)
		c.budget--
		return true
	}
	return false
}
