package queue

// indexMemory counts the part of the index that is in memory, over all queues, in slots. Each view
// and each consumer has a bound of its own, but a wide topic has thousands of both.
type indexMemory struct {
	weight     int         // of all runs
	feedWeight int         // of those that views have read ahead, once for each view
	crowded    []*consumer // waiting for weight to fall
}

const (
	// bytesPerHeldSlot relates the index to max-memory. The default allows 1.4 million slots.
	bytesPerHeldSlot = 48
	// leastWindow is what a consumer may hold however much the others do.
	leastWindow = 16
)

func (c *core) indexLimit() int { return max(c.cfg.OutboundBytes/bytesPerHeldSlot, 64<<10) }

// feedLimit is the weight that all views together may read ahead.
func (c *core) feedLimit() int { return c.indexLimit() / 8 }

// crowded reports whether a consumer must settle something before it gets more, because consumers
// together hold too much and it has its share. If so it is dispatched again once that has passed.
func (c *core) crowded(k *consumer) bool {
	limit := c.indexLimit()
	if c.index.weight < limit {
		return false
	}
	share := leastWindow
	if c.index.weight < 2*limit {
		share = max(share, limit/4/len(c.consumers))
	}
	if k.outstanding.count < share {
		return false
	}
	if !k.crowded {
		k.crowded = true
		c.index.crowded = append(c.index.crowded, k)
	}
	return true
}

func (c *core) endCrowding() {
	if c.index.weight >= c.indexLimit()*7/8 {
		return
	}
	for _, k := range c.index.crowded {
		k.crowded = false
		c.markDirty(k.queue)
	}
	c.index.crowded = emptied(c.index.crowded)
}
