package queue

import (
	"context"
	"fmt"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

// job is an operator's scan. Each message that it moves leaves and arrives in one entry, so a job
// that is interrupted loses and doubles nothing.
type job struct {
	queue    *queue
	from, to record.RunKey
	filter   filter
	keys     []record.Ref       // sorted
	ids      map[MessageID]bool // with any of these the whole queue is scanned, since no index has them
	only     *sighting          // of the dry run that this job confirms, if any
	sees     sighting           // its own

	// act is given each message that the job chooses, and with needsBodies what it holds.
	act         func(*slot, *record.Message)
	needsBodies bool
	changes     bool // act may make records
	inFlightToo bool // act on those too, which only a job that changes nothing may
	glances     bool // it shows what is durable now, and waits for no commit

	over bool
	err  error
}

const maxSelectionKeys = 1000

func (j *job) choose(sel Selection) (err error) {
	j.filter.selector, err = parseSelector(sel.Selector)
	if err != nil {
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
	over := make(chan struct{})
	err := e.inspect(on(address, func(c *core, q *queue) error {
		j = job{queue: q, from: q.rankKey(0), to: q.index.End()}
		if err := setUp(c, &j); err != nil {
			return err
		}
		after := c.commits.After
		if j.glances {
			after = func(f func()) { f() }
		}
		end := func() { after(func() { close(over) }) }
		after(func() { j.start(ctx, c.store, end) })
		return nil
	}))
	if err == nil {
		err = e.await(over)
	}
	if err != nil {
		return err
	}
	return j.err
}

func (j *job) start(ctx context.Context, st *store, done func()) {
	j.sees.newest = st.index.Released
	walk := j.queue.index.Walk(j.from, j.to)
	if j.keys != nil && len(j.ids) == 0 {
		walk = j.queue.index.WalkRefs(j.keys)
	}
	visit := func(s *slot, w scheduler.Waiter) visited {
		j.err = ctx.Err()
		if j.err != nil || j.queue.declared.Deleted {
			return endHere
		}
		return j.visit(st, s, w)
	}
	st.startScan(&scan{walk: walk, visit: visit, done: done, readsOnly: !j.changes})
}

func (j *job) visit(st *store, s *slot, w scheduler.Waiter) visited {
	if s.Number > j.sees.newest {
		return goOn
	}
	if !s.Waiting() && !j.inFlightToo || j.only != nil && !j.only.covers(s) {
		j.sees.passOver()
		return goOn
	}
	var m record.Message
	if j.needsBodies || !j.filter.all() || len(j.ids) > 0 {
		if !st.fetch(s, w) || !st.read(s, &m) {
			return waitHere
		}
	}
	if j.names(s, &m) && st.matcher.passes(&j.filter, &m, s.Expires) {
		st.budget.Charge(scheduler.Record)
		j.act(s, &m)
	}
	if j.over {
		return endHere
	}
	return goOn
}

// names reports whether a message has one of the job's ids or keys, if the job has any ids.
func (j *job) names(s *slot, m *record.Message) bool {
	if len(j.ids) == 0 || j.ids[MessageID{m.Epoch, m.Number}] {
		return true
	}
	_, hasKey := slices.BinarySearchFunc(j.keys, s.Ref(), compareRefs)
	return hasKey
}
