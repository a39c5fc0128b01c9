package queue

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/wildcard"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// core is all that the live node knows beyond the ledger. It has no lock, goroutine or clock, and
// nothing in it depends on map order, so a test can drive it step by step.
//
// It reads the backlog as it needs it. So that no read or scan holds up the rest for long, each
// step has a budget, and what is left over goes to work.
type core struct {
	cfg        Config
	ledger     *ledger.Ledger
	disk       ledger.Reader
	epoch      uint64
	crashEpoch uint64
	phase      phase
	err        error // a failed read, which ends the epoch

	clocks
	commits
	publishing
	duplicates
	bodies bodyCache
	index  indexMemory
	notes  map[string]string

	queues        map[Address]*queue
	queuesByID    map[uint64]*queue // those that are declared, doomed ones too
	topics        int               // how many topics are in queues
	subscribers   wildcard.Index[*queue]
	retired       Counters // of queues that are gone
	lastQueue     uint64
	bufferedBytes int64 // kept for plain topic subscribers

	clients       map[uint64]*client
	consumers     map[uint64]*consumer // the open ones
	remembered    int                  // settled deliveries, by all clients
	expiryLog     throttle
	lastClient    uint64
	lastConsumer  uint64
	outboundBytes int
	starved       []*consumer // waiting for outboundBytes to fall
	evictAlarm    alarm
	staleAcks     uint64
	staleLog      throttle

	budget     int
	dirty      []*queue // to dispatch in this step
	unfinished []*queue // to dispatch in work
	scans      []*scan
	toWake     []*client

	scratch struct {
		plans      []plan
		targets    []*queue
		turns      []int
		queues     []uint64
		copies     int // what the plans count towards max-transaction-copies
		selectable selectable
	}
}

type phase uint8

const (
	running  phase = iota
	stopping       // the clients are closed, but some writers have yet to say what they wrote
	finished       // the last record is made
	ended
)

// A step's budget is in looks at a message. It comes to a few milliseconds.
const (
	stepBudget     = 16 << 10
	costIndexRead  = 64
	costPerKiBRead = 8
	costPerKiBPut  = 4
	stopGraceMs    = 100
)

func startCore(l *ledger.Ledger, log journal.Log, cfg Config, now int64) (*core, error) {
	c := &core{
		cfg: cfg, ledger: l, epoch: log.Epoch(), clocks: clocks{now: now},
		queues:     map[Address]*queue{},
		queuesByID: map[uint64]*queue{},
		clients:    map[uint64]*client{},
		consumers:  map[uint64]*consumer{},
	}
	c.out.StartEpoch(c.epoch)
	if err := log.Append(c.out.Take()); err != nil {
		return nil, err
	}
	contents, err := l.Watch()
	if err != nil {
		return nil, err
	}
	meta := contents.Meta
	c.disk, c.notes, c.crashEpoch, c.lastQueue = contents.Disk, contents.Notes, meta.CrashEpoch, meta.LastQueue
	c.ticket, c.position, c.released = 1, meta.Position, meta.Position
	c.resolveSettings()
	c.startDuplicates(meta)
	c.evictAlarm.fire, c.shedAlarm.fire = c.evictStuckClients, c.shedSubscribers
	c.settleAlarm.fire = func() { c.barrier() }
	for i := range contents.Queues {
		if err := c.restoreQueue(&contents.Queues[i]); err != nil {
			l.Unwatch()
			return nil, fmt.Errorf("restoring %q: %w", contents.Queues[i].Name, err)
		}
	}
	return c, nil
}

// ok notes a failed read. The caller leaves things as they are, and the epoch ends.
func (c *core) ok(err error) bool {
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("reading stored messages: %w", err)
	}
	if c.err != nil {
		c.budget = 0
	}
	return err == nil
}

func (c *core) active() bool { return c.phase <= stopping && c.err == nil }

// step is where every change ends: it dispatches the queues that changed, and wakes writers.
func (c *core) step() {
	c.budget = stepBudget
	c.endCrowding()
	if c.jammed() {
		c.budget = 0
	}
	for i := 0; i < len(c.dirty); i++ { //nolint:intrange // dispatch adds to the list
		q := c.dirty[i]
		q.dirty = false
		if c.budget > 0 && c.active() {
			c.dispatch(q)
		}
		if c.budget <= 0 && !q.unfinished {
			q.unfinished = true
			c.unfinished = append(c.unfinished, q)
		}
	}
	c.dirty = emptied(c.dirty)
	c.unloadRings()
	for _, cl := range c.toWake {
		signal(cl.wake)
	}
	c.toWake = emptied(c.toWake)
}

func (c *core) markDirty(q *queue) {
	if !q.dirty {
		q.dirty = true
		c.dirty = append(c.dirty, q)
	}
}

// work does a step of what no client is waiting for in Do: alarms, scans, and dispatch that ran
// out of budget.
func (c *core) work() {
	c.budget = stepBudget
	for c.active() && c.budget > 0 && c.nextAlarm() <= c.now {
		c.budget--
		c.out.Boundary(0)
		c.popAlarm().fire()
	}
	if !c.active() || c.congested() {
		return
	}
	c.budget = stepBudget
	c.advanceScans()
	if len(c.unfinished) == 0 {
		return
	}
	// The first had the budget last time, so it goes last.
	for _, q := range append(c.unfinished[1:], c.unfinished[0]) {
		q.unfinished = false
		c.markDirty(q)
	}
	c.unfinished = nil
	c.step()
}

// nextWork returns when work should next be called.
func (c *core) nextWork() int64 {
	switch {
	case !c.active():
		return never
	case len(c.scans)+len(c.unfinished)+len(c.dirty) > 0 && !c.congested():
		return c.now
	}
	return c.nextAlarm()
}

func (c *core) allClients() []*client {
	all := make([]*client, 0, len(c.clients))
	for _, number := range slices.Sorted(maps.Keys(c.clients)) {
		all = append(all, c.clients[number])
	}
	return all
}

func (c *core) stop() {
	if c.phase != running {
		return
	}
	for _, cl := range c.allClients() {
		c.closeClient(cl, notice{}, false)
	}
	c.phase = stopping
	c.after(c.now+stopGraceMs, c.finish)
	c.finishIfQuiet()
}

func (c *core) finishIfQuiet() {
	if c.phase == stopping && len(c.clients) == 0 {
		c.finish()
	}
}

func (c *core) finish() {
	for _, cl := range c.allClients() {
		c.concludeWritten(cl, false)
	}
	if c.phase == stopping {
		c.out.StopCleanly()
		c.phase = finished
	}
}

// end follows the last commit, or a failure. What is not durable by now is never told.
func (c *core) end() {
	c.phase = ended
	c.ledger.Unwatch()
	for _, cl := range c.allClients() {
		cl.markClosed()
		signal(cl.wake)
	}
	for _, cl := range c.gated {
		signal(cl.wake)
	}
}

// readRuns returns the first few runs in [from, to), at a cost to the budget.
func (c *core) readRuns(from, to record.RunKey) (runs []*ledger.Run, ok bool) {
	runs, err := c.disk.Runs(from, to)
	c.budget -= costIndexRead + len(runs)
	return runs, c.ok(err)
}

// emptied returns list with no items, keeping its memory but not what they point to.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
