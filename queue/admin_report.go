package queue

import (
	"cmp"
	"slices"

	"github.com/stompd/stompd/dupdetect"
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

func (n *Counters) add(c counters) {
	n.Add(Counters{c.sent, c.settled, c.redelivered, c.duplicates, c.deadLettered, c.expired, c.dropped})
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

// Overview reads nothing from disk.
func (e *Engine) Overview() (o Overview, err error) {
	err = e.inspect(func(c *core) error {
		o = Overview{make([]Summary, 0, len(c.queues)), c.retired, c.staleAcks, c.ringBytes}
		for _, q := range c.queues {
			o.Destinations = append(o.Destinations, c.summarize(q))
			o.Counters.add(q.counters)
		}
		for _, cl := range c.clients {
			for _, k := range cl.consumers {
				if k.queue.volatile {
					o.Counters.add(k.queue.counters)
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
	}
	s.Ready = q.stored.messages - s.InFlight - s.Delayed
	s.Counters.add(q.counters)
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
