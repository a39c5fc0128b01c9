package queue

import (
	"cmp"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// Counters count from the start of the epoch.
type Counters struct {
	Sent, Settled, Redelivered, Duplicates, DeadLettered, Expired, Dropped uint64
}

// Add adds more to n.
func (n *Counters) Add(more Counters) {
	n.Sent, n.Settled, n.Redelivered = n.Sent+more.Sent, n.Settled+more.Settled, n.Redelivered+more.Redelivered
	n.Duplicates, n.DeadLettered = n.Duplicates+more.Duplicates, n.DeadLettered+more.DeadLettered
	n.Expired, n.Dropped = n.Expired+more.Expired, n.Dropped+more.Dropped
}

// Summary describes a destination. Times are epoch ms, and 0 for none.
type Summary struct {
	Address
	Topic, Selector string // of a durable subscription
	// Ready includes messages that wait for their back-off or their group.
	Ready, InFlight, Delayed, Bytes int64
	Consumers                       int // of a topic: the subscriptions that match it
	Paused                          bool
	Counters                        Counters
	OldestInFlight                  int64 // when the oldest unsettled delivery was made
	OldestReady                     int64 // when the oldest ready message was sent; only Inspect sets it
	// The duplicate cache, if it is in memory: how many ids it has, and since when.
	IDs      int
	OldestID int64
	IDsFull  bool // it has reached id-cache-size
}

// Overview describes the whole engine.
type Overview struct {
	Destinations []Summary // by kind and name
	Counters     Counters  // of destinations that are gone, and of plain subscribers, too
	StaleAcks    uint64
	IDCacheBytes int
}

func (a Address) compare(b Address) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// Overview describes every destination. It reads nothing from disk.
func (e *Engine) Overview() (o Overview, err error) {
	err = e.inspect(func(c *core) error {
		o = Overview{make([]Summary, 0, len(c.queues)), c.retired, c.staleAcks, c.ringBytes}
		for _, q := range c.queues {
			o.Destinations = append(o.Destinations, c.summarize(q))
			o.Counters.Add(q.counters)
		}
		for _, cl := range c.clients {
			for _, k := range cl.consumers {
				if k.queue.volatile {
					o.Counters.Add(k.queue.counters)
				}
			}
		}
		return nil
	})
	slices.SortFunc(o.Destinations, func(a, b Summary) int { return a.compare(b.Address) })
	return o, err
}

// Inspect describes one destination in full, which may take a read from disk.
func (e *Engine) Inspect(address Address) (s Summary, err error) {
	err = e.inspect(on(address, func(c *core, q *queue) error {
		s = c.summarize(q)
		if s.Ready > 0 {
			s.OldestReady = c.oldestReady(q)
		}
		return nil
	}))
	return s, err
}

// ConsumerReport describes a consumer.
type ConsumerReport struct {
	*Subscription
	Client   uint64 // see Client.Number
	InFlight int
}

// Consumers describes up to limit of a destination's consumers.
func (e *Engine) Consumers(address Address, limit int) (reports []ConsumerReport, err error) {
	err = e.inspect(on(address, func(_ *core, q *queue) error {
		for _, k := range q.consumers[:min(len(q.consumers), limit)] {
			reports = append(reports, ConsumerReport{k.sub, k.client.number, k.outstanding.count})
		}
		return nil
	}))
	return reports, err
}

func (c *core) summarize(q *queue) Summary {
	s := Summary{
		Address: q.address, Topic: q.declared.Topic, Selector: q.declared.Selector, Paused: q.declared.Paused,
		InFlight: q.out.messages, Delayed: q.delayed(), Bytes: q.stored.bytes, Consumers: len(q.consumers),
		Counters: q.counters,
	}
	s.Ready = q.stored.messages - s.InFlight - s.Delayed
	if q.address.Kind == Topic {
		c.scratch.targets = c.subscribers.AppendMatches(c.scratch.targets, q.address.Name)
		s.Consumers = len(c.scratch.targets)
		c.clearPlans()
	}
	for _, k := range q.consumers {
		for oldest := range k.outstanding.after(0) {
			s.OldestInFlight = earliest(s.OldestInFlight, c.onWall(oldest.at))
			break
		}
	}
	if r := c.rings[q.address]; r != nil && r.Len() > 0 {
		s.IDs, s.OldestID, s.IDsFull = r.Len(), r.Oldest().Millis, r.Len() >= q.settings.IDCacheSize
	}
	return s
}

// earliest returns the earlier of two times, where 0 is none.
func earliest(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func (c *core) oldestReady(q *queue) (sent int64) {
	c.budget = stepBudget
	for rank := range q.lanes {
		if q.lanes[rank].messages > 0 {
			sent = earliest(sent, c.oldestInLane(q, rank))
		}
	}
	return sent
}

func (c *core) oldestInLane(q *queue, rank int) int64 {
	v := &view{queue: q, active: 1 << rank}
	v.feeds[rank].behind = true
	defer v.clear()
	for s, from := c.head(v); s != nil; s, from = c.head(v) {
		if s.waiting() {
			var m record.Message
			c.read(s, &m)
			return m.Timestamp
		}
		v.pass(from)
	}
	return 0
}
