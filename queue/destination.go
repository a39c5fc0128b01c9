package queue

import (
	"slices"

	"github.com/stompd/stompd/internal/selector"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// queue holds messages for consumers. Every destination has one: that of a topic holds only its
// delayed messages. A plain topic subscriber has one too, which is volatile: it has no address,
// lives in memory, and makes no records.
type queue struct {
	address    Address
	declared   record.Declaration // ID is 0 until something must be stored
	settings   Settings
	volatile   bool
	subscriber *subscriber // of a volatile queue
	index      *indexMemory
	owner      *client // of a temporary queue

	// As a subscriber to topics, the queue takes what matches these.
	pattern string
	filter  filter

	pending tally // decided, but not yet durable
	stored  tally // durable and unsettled
	out     tally // the part of stored that is with consumers
	claimed tally // scratch: what the op being checked would add
	aside   int   // how many wait in memory for a time or for their group
	lanes   [record.Priorities]lane
	runs    map[record.RunKey]*run // those in memory

	consumers []*consumer
	turn      int
	exclusive *consumer
	views     []*view
	trimmer   *view
	groups    map[string]*group
	waiters   []*client // producers that wait for room

	dirty, unfinished bool
	sendingOn         bool  // a scan of due messages is under way
	dueFrom           int64 // the earliest due time that no scan has taken on
	usedAt            int64
	sweepAfter        int64
	idleAlarm         alarm
	dueAlarm          alarm
	expiryAlarm       alarm
	fullAlarm         alarm // set while a volatile queue is full
	counters          Counters
}

// lane is the due messages of one priority.
type lane struct {
	messages int64
	head     uint64 // no run lies before this number, so a read need not walk the tombstones there
}

type tally struct{ messages, bytes int64 }

func (t *tally) add(size uint32)    { t.messages, t.bytes = t.messages+1, t.bytes+int64(size) }
func (t *tally) remove(size uint32) { t.messages, t.bytes = t.messages-1, t.bytes-int64(size) }

// name is the address of a queue, or for a plain subscriber's that of its topic.
func (q *queue) name() Address {
	if q.volatile {
		return Address{Topic, q.pattern}
	}
	return q.address
}

func (q *queue) empty() bool { return q.pending.messages+q.stored.messages == 0 }

func (c *core) newQueue(address Address) *queue {
	q := &queue{address: address, index: &c.index, usedAt: c.now, dueFrom: never}
	q.declared.Kind, q.declared.Name = uint8(address.Kind), address.Name
	if address.Kind != Durable {
		q.settings = c.cfg.Settings(address)
	}
	return q
}

// destination returns the queue of a queue or topic, made if need be.
func (c *core) destination(address Address) (*queue, *Error) {
	if q := c.queues[address]; q != nil {
		return q, nil
	}
	if address.Kind != Topic {
		if err := c.checkDestinationCount(address); err != nil {
			return nil, err
		}
	}
	return c.makeDestination(address), nil
}

func (c *core) makeDestination(address Address) *queue {
	q := c.newQueue(address)
	if address.Kind != Topic {
		c.declare(q)
	} else if c.topics < c.cfg.MaxDestinations {
		c.register(q) // past that a topic works as well, but is not listed
	}
	return q
}

func (c *core) checkDestinationCount(address Address) *Error {
	if len(c.queuesByID) < c.cfg.MaxDestinations {
		return nil
	}
	return refusal(codeLimit, "Delete unused destinations, or raise max-destinations.",
		"%q would be destination number %d, and max-destinations is %d", address, len(c.queuesByID)+1, c.cfg.MaxDestinations)
}

// declare records a queue, or a change to one.
func (c *core) declare(q *queue) {
	if q.declared.ID == 0 {
		c.lastQueue++
		q.declared.ID = c.lastQueue
		c.queuesByID[q.declared.ID] = q
		c.register(q)
	}
	c.out.Declare(&q.declared)
}

func (c *core) register(q *queue) {
	if c.queues[q.address] == q {
		return
	}
	c.queues[q.address] = q
	if q.address.Kind == Topic {
		c.topics++
	}
	if limit := c.cfg.IdleQueueLimit.Milliseconds(); limit > 0 && q.address.Kind <= Topic {
		q.idleAlarm.fire = func() { c.removeIfIdle(q, limit) }
		c.alarms.set(&q.idleAlarm, c.now+limit)
	}
}

func (c *core) restoreQueue(saved *ledger.Queue) error {
	q := c.newQueue(Address{Kind(saved.Kind), saved.Name})
	q.declared = saved.Declaration
	q.stored = tally{saved.Tally.Delayed, saved.Tally.Bytes}
	for rank, n := range saved.Tally.Due {
		q.lanes[rank].messages = n
		q.stored.messages += n
	}
	c.queuesByID[saved.ID] = q
	if saved.Doomed || q.address.Kind == Temporary {
		c.condemn(q)
		return nil
	}
	c.register(q)
	if q.address.Kind == Durable {
		parsed, err := parseSelector(saved.Selector)
		if err != nil {
			return err
		}
		c.listen(q, saved.Topic, filter{selector: parsed, notFromID: saved.NotFrom})
	}
	if saved.Tally.Delayed > 0 {
		c.watchDue(q, record.Priorities)
	}
	if saved.Tally.Expiring > 0 {
		c.watchExpiry(q, c.wall())
	}
	if q.trims() {
		c.markDirty(q)
	}
	return nil
}

func parseSelector(text string) (*selector.Selector, error) {
	if text == "" {
		return nil, nil
	}
	return selector.Parse(text)
}

func (c *core) removeIfIdle(q *queue, limit int64) {
	if !q.empty() || len(q.consumers) > 0 || q.declared.Paused {
		q.usedAt = c.now
	}
	if c.now < q.usedAt+limit {
		c.alarms.set(&q.idleAlarm, q.usedAt+limit)
		return
	}
	if q.declared.ID != 0 && c.housekeepingWaits() { // removing one that is not declared takes no record
		c.alarms.set(&q.idleAlarm, c.now+limit)
		return
	}
	c.doom(q)
	c.unloadRing(c.rings[q.address])
}

func (c *core) housekeepingWaits() bool {
	return c.cfg.PostponeHousekeeping != nil && c.cfg.PostponeHousekeeping()
}

func (c *core) makeTemporary(cl *client, name string) *Error {
	q, err := c.destination(Address{Temporary, name})
	if err == nil && q.owner == nil {
		q.owner = cl
		cl.temporaries = append(cl.temporaries, q)
	}
	return err
}

// doom deletes a queue. Its name is free at once, and its consumers' clients get an error.
func (c *core) doom(q *queue) {
	for _, k := range slices.Clone(q.consumers) {
		c.closeClient(k.client, notice{err: refusal(codeDeleted, "Subscribe again to make it anew.",
			"%q was deleted", q.address)}, false)
	}
	if q.declared.Doomed { // perhaps just now, with its owner
		return
	}
	if c.queues[q.address] == q {
		delete(c.queues, q.address)
		if q.address.Kind == Topic {
			c.topics--
		}
	}
	c.stopListening(q)
	c.condemn(q)
}

// condemn removes a queue's messages in steps, and then the queue. A restart carries on with it.
func (c *core) condemn(q *queue) {
	q.declared.Doomed = true
	c.retired.Add(q.counters)
	c.alarms.stop(&q.idleAlarm)
	c.alarms.stop(&q.fullAlarm)
	c.wallAlarms.stop(&q.dueAlarm)
	c.wallAlarms.stop(&q.expiryAlarm)
	q.waiters = retryAll(q.waiters)
	if q.address.Kind == Temporary {
		c.dropRingIfAny(q.address) // nobody can make a reply queue of that name again
	}
	switch {
	case q.declared.ID == 0:
	case q.empty():
		c.removeQueue(q)
	default:
		c.declare(q)
		c.afterCommit(func() { c.scanAll(q, func(s *slot) { c.settle(s) }, nil) })
	}
}

func (c *core) removeQueue(q *queue) {
	c.out.Remove(q.declared.ID)
	delete(c.queuesByID, q.declared.ID)
}
