package queue

import "github.com/stompd/stompd/queue/internal/record"

// scan visits the waiting messages of a queue in the background, a budget at a time. It reads the
// index; bodies only if its visitor does.
type scan struct {
	queue    *queue
	from, to record.RunKey
	// visit returns false to be asked about the same message again a little later.
	visit   func(*slot) bool
	passOut func(*slot) // told of each message that is in flight; may be nil
	done    func()      // may be nil
	stopped bool        // set by visit to end early

	stoppedIn record.RunKey // the run that it last visited
	stoppedAt int           // and the next slot there
}

const scanPauseMs = 10

func (q *queue) rankKey(rank uint64) record.RunKey {
	return record.RunKey{Queue: q.declared.ID, Rank: rank}
}

func (q *queue) endKey() record.RunKey { return record.RunKey{Queue: q.declared.ID + 1} }

func (c *core) scanAll(q *queue, visit func(*slot), done func()) {
	c.scans = append(c.scans, &scan{queue: q, from: q.rankKey(0), to: q.endKey(), visit: func(s *slot) bool {
		visit(s)
		return true
	}, done: done})
}

// advanceScans takes the scans in turn.
func (c *core) advanceScans() {
	for len(c.scans) > 0 && c.budget > 0 && !c.congested() {
		sc := c.scans[0]
		c.scans[0], c.scans = nil, c.scans[1:]
		resume := func() { c.scans = append(c.scans, sc) }
		switch finished, paused := c.advance(sc); {
		case paused:
			c.after(c.now+scanPauseMs, resume)
		case !finished:
			resume()
		case sc.done != nil:
			sc.done()
		}
	}
}

func (c *core) advance(sc *scan) (finished, paused bool) {
	runs, ok := c.readRuns(sc.from, sc.to)
	if !ok || len(runs) == 0 {
		return ok, false
	}
	for _, saved := range runs {
		sc.from = saved.Key
		if saved.Key.First <= c.released {
			whole, paused := c.visitRun(sc, sc.queue.adopt(saved))
			if !whole {
				return false, paused
			}
		}
		sc.from.First++
		if c.congested() {
			break
		}
	}
	return sc.stopped, false
}

// visitRun reports whether it came to the end of the run, and if not whether the visitor asked for
// a pause. One message may be copied to thousands of queues, so it can stop after any.
func (c *core) visitRun(sc *scan, r *run) (whole, paused bool) {
	defer r.drop()
	if sc.stoppedIn != r.key {
		sc.stoppedIn, sc.stoppedAt = r.key, 0
	}
	for ; sc.stoppedAt < len(r.slots); sc.stoppedAt++ {
		if c.congested() {
			return false, false
		}
		c.budget--
		c.out.Boundary(0)
		s := &r.slots[sc.stoppedAt]
		if s.state == slotOut && sc.passOut != nil {
			sc.passOut(s)
		}
		if s.waiting() && !sc.visit(s) {
			return false, true
		}
	}
	return true, false
}

// visitSlot calls visit with a message, if it is durable and unsettled.
func (c *core) visitSlot(q *queue, ref record.Ref, visit func(*slot)) {
	r := q.runs[ref.RunKey]
	if r != nil {
		r.hold()
	} else if saved, err := c.disk.Run(ref.RunKey); c.ok(err) && saved != nil && ref.First <= c.released {
		r = q.adopt(saved)
	} else {
		return
	}
	if ref.Slot < len(r.slots) && r.slots[ref.Slot].state != slotSettled {
		visit(&r.slots[ref.Slot])
	}
	r.drop()
}
