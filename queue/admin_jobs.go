package queue

import (
	"context"
	"fmt"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// job is an operator's scan. Each message that it moves leaves and arrives in one entry, so a job
// that is interrupted loses and doubles nothing.
type job struct {
	queue       *queue
	from        record.RunKey
	filter      filter
	keys        []record.Ref       // sorted
	ids         map[MessageID]bool // with any of these the whole queue is scanned, since no index has them
	only        *sighting          // of the dry run that this job confirms, if any
	sees        sighting           // its own
	act         func(*slot)
	inFlightToo bool // act on those too, which only a job that changes nothing may
	over        bool
	err         error
}

const maxSelectionKeys = 1000

func (j *job) choose(sel Selection) (err error) {
	if j.filter.selector, err = parseSelector(sel.Selector); err != nil {
		return fmt.Errorf("%w: selector: %w", ErrInvalid, err)
	}
	if len(sel.Keys) > maxSelectionKeys {
		return fmt.Errorf("%w: %d messages are named, and the most is %d; use a selector", ErrInvalid, len(sel.Keys), maxSelectionKeys)
	}
	j.ids = map[MessageID]bool{}
	for _, key := range sel.Keys {
		id, isID := parseMessageID([]byte(key))
		if isID {
			j.ids[id] = true
			continue
		}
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
	j.sees.newest = c.released
	sc := &scan{queue: j.queue, from: j.from, to: j.queue.endKey(), done: done}
	sc.visit = func(s *slot) bool {
		if !j.over && ctx.Err() != nil {
			j.over, j.err = true, ctx.Err()
		}
		switch {
		case j.over || j.queue.declared.Doomed:
			sc.stopped = true
		case s.Number > j.sees.newest:
		case !s.waiting() && !j.inFlightToo, j.only != nil && !j.only.covers(s):
			j.sees.passOver()
		case j.chooses(c, s):
			j.act(s)
		}
		return true
	}
	sc.passOut = func(s *slot) { sc.visit(s) }
	if j.keys == nil || len(j.ids) > 0 {
		c.scans = append(c.scans, sc)
		return
	}
	// By way of an alarm, since this may be the middle of a release.
	c.after(c.now, func() { c.visitKeys(j, sc) })
}

// chooses reports whether a message has one of the job's ids or keys, and passes its selector.
func (j *job) chooses(c *core, s *slot) bool {
	if j.filter.all() && len(j.ids) == 0 {
		return true
	}
	var m record.Message
	if !c.read(s, &m) {
		return false
	}
	if len(j.ids) > 0 && !j.ids[MessageID{m.Epoch, m.Number}] {
		_, hasKey := slices.BinarySearchFunc(j.keys, s.ref(), compareRefs)
		if !hasKey {
			return false
		}
	}
	return j.filter.all() || c.passes(&j.filter, &m, s.Expires)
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
