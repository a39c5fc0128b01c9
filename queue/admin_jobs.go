package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/headers"
	"github.com/stompd/stompd/queue/internal/record"
)

// Selection chooses among the messages that wait in a destination when a job begins. Those in
// flight are left alone. The zero value takes all.
type Selection struct {
	Keys     []string // only these, from MessageReport
	Selector string
	Limit    int64 // 0 for no limit
	DryRun   bool  // count, and change nothing
	// MayGoTo, if set, says where messages may go. The topic is that of a durable subscription. It
	// runs under the engine's lock.
	MayGoTo func(to Address, topic string) bool
}

// Result says what a job did. It is durable, also when the job was cancelled.
type Result struct {
	Messages int64
	Skipped  int64 // chosen, but with nowhere to go
}

// job is an operator's scan. Each message that it moves leaves and arrives in one entry, so a job
// that is interrupted loses and doubles nothing.
type job struct {
	queue  *queue
	from   record.RunKey
	filter filter
	keys   []record.Ref
	act    func(*slot)
	over   bool
	err    error
}

const maxSelectionKeys = 1000

func (j *job) choose(sel Selection) (err error) {
	if j.filter.selector, err = parseSelector(sel.Selector); err != nil {
		return fmt.Errorf("%w: selector: %w", ErrInvalid, err)
	}
	if len(sel.Keys) > maxSelectionKeys {
		return fmt.Errorf("%w: %d messages are named, and the most is %d; use a selector", ErrInvalid, len(sel.Keys), maxSelectionKeys)
	}
	for _, key := range sel.Keys {
		ref, err := j.queue.parseKey(key)
		if err != nil {
			return err
		}
		j.keys = append(j.keys, ref)
	}
	slices.SortFunc(j.keys, compareRefs)
	j.keys = slices.Compact(j.keys)
	return nil
}

// runJob sets a job up, runs it to its end or until ctx ends, and waits until it is durable.
func (e *Engine) runJob(ctx context.Context, address Address, setUp func(*core, *job) error) error {
	var j job
	durable := make(chan struct{})
	err := e.inspect(on(address, func(c *core, q *queue) error {
		j.queue, j.from = q, q.rankKey(0)
		if err := setUp(c, &j); err != nil {
			return err
		}
		c.afterCommit(func() { c.startJob(ctx, &j, func() { c.afterCommit(func() { close(durable) }) }) })
		return nil
	}))
	if err == nil {
		err = e.await(durable)
	}
	if err != nil {
		return err
	}
	return j.err
}

func (c *core) startJob(ctx context.Context, j *job, done func()) {
	last := c.released
	sc := &scan{queue: j.queue, from: j.from, to: j.queue.endKey(), done: done}
	sc.visit = func(s *slot) bool {
		if !j.over && ctx.Err() != nil {
			j.over, j.err = true, ctx.Err()
		}
		var m record.Message
		switch {
		case j.over || j.queue.declared.Doomed:
			sc.stopped = true
		case s.Number > last || !s.waiting():
		case j.filter.all() || c.read(s, &m) && c.passes(&j.filter, &m, s.Expires):
			j.act(s)
		}
		return true
	}
	if j.keys == nil {
		c.scans = append(c.scans, sc)
		return
	}
	// By way of an alarm, since this may be the middle of a release.
	c.after(c.now, func() { c.visitKeys(j, sc) })
}

// visitKeys is the scan of a job that names its messages. It lets the journal catch up when need be.
func (c *core) visitKeys(j *job, sc *scan) {
	for ; len(j.keys) > 0; j.keys = j.keys[1:] {
		if c.congested() {
			c.afterCommit(func() { c.after(c.now, func() { c.visitKeys(j, sc) }) })
			return
		}
		c.out.Boundary(0)
		c.visitSlot(j.queue, j.keys[0], func(s *slot) { sc.visit(s) })
	}
	sc.done()
}

// Purge removes messages.
func (e *Engine) Purge(ctx context.Context, address Address, sel Selection) (Result, error) {
	return e.edit(ctx, address, sel, func(c *core, _ *job, s *slot) bool {
		if !sel.DryRun {
			c.discard(s)
		}
		return true
	})
}

// Move moves messages to the end of a queue, made if need be, or of a durable subscription. They
// keep their ids, headers and delays, and start with no deliveries.
func (e *Engine) Move(ctx context.Context, from, to Address, sel Selection) (Result, error) {
	if from == to || to.Kind != Queue && to.Kind != Durable {
		return Result{}, fmt.Errorf("%w: messages move to another queue or durable subscription, not to %q", ErrInvalid, to)
	}
	if to.Kind == Durable {
		if err := e.inspect(on(to, func(*core, *queue) error { return nil })); err != nil {
			return Result{}, err
		}
	}
	return e.edit(ctx, from, sel, func(c *core, j *job, s *slot) bool {
		var m record.Message
		return c.read(s, &m) && c.transplant(j, s, &m, to, &sel)
	})
}

// Retry sends dead letters, and expired messages, back to the queue or durable subscription that
// they came from. It skips those of a plain subscriber or a reply queue that is gone.
func (e *Engine) Retry(ctx context.Context, address Address, sel Selection) (Result, error) {
	return e.edit(ctx, address, sel, func(c *core, j *job, s *slot) bool {
		var m record.Message
		if !c.read(s, &m) {
			return false
		}
		to, ok := undivert(&m)
		return ok && to != address && c.transplant(j, s, &m, to, &sel)
	})
}

func (e *Engine) edit(ctx context.Context, address Address, sel Selection, act func(*core, *job, *slot) bool) (Result, error) {
	var result Result
	err := e.runJob(ctx, address, func(c *core, j *job) error {
		j.act = func(s *slot) {
			if act(c, j, s) {
				result.Messages++
			} else if j.err == nil {
				result.Skipped++
			}
			j.over = j.err != nil || sel.Limit > 0 && result.Messages >= sel.Limit
		}
		return j.choose(sel)
	})
	return result, err
}

// undivert takes off what divert added, and returns where the message came from.
func undivert(m *record.Message) (from Address, ok bool) {
	block := headers.Block(m.Headers)
	destination, _ := block.Get(headerOriginalDestination)
	m.Headers = block.Without(headerOriginalDestination, headerOriginalSubscription, headerDeadLetterReason)
	if name, ok := block.Get(headerOriginalSubscription); ok {
		m.Topic = []byte(strings.TrimPrefix(destination, Address{Kind: Topic}.String()))
		return Address{Durable, name}, true
	}
	for _, kind := range []Kind{Queue, Temporary} {
		if name, ok := strings.CutPrefix(destination, Address{Kind: kind}.String()); ok {
			return Address{kind, name}, true
		}
	}
	return Address{}, false
}

// transplant moves a message for a job, and reports whether it had somewhere to go.
func (c *core) transplant(j *job, s *slot, m *record.Message, to Address, sel *Selection) bool {
	q, topic := c.queues[to], ""
	if q != nil {
		topic = q.declared.Topic
	}
	switch {
	case q == nil && to.Kind != Queue, to.Name == "", sel.MayGoTo != nil && !sel.MayGoTo(to, topic):
		return false
	case sel.DryRun:
		return true
	case c.cfg.DiskFull != nil && c.cfg.DiskFull():
		j.err = diskFull()
		return false
	case q == nil:
		var err *Error
		if q, err = c.destination(to); err != nil {
			j.err = err
			return false
		}
	}
	m.DeadLettered = false
	if to.Kind != Durable {
		m.Topic = nil
	} else if len(m.Topic) == 0 {
		m.Topic = []byte(q.pattern)
	}
	c.position++
	r := routed{message: *m, number: c.position, traits: s.Traits, targets: []*queue{q}}
	if !q.settings.LastValue {
		r.traits.LastValue = record.Digest{}
	}
	if rank := s.run.key.Rank; rank >= record.Priorities {
		r.due = int64(rank)
	}
	q.usedAt = c.now
	c.put(&r)
	c.settle(s)
	return true
}
