package queue

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
)

// watch runs something on the engine, and judges the deliveries that it made. It looks into the
// outboxes, since by the time a writer takes a delivery the reasons for it may have gone.
func (w *world) watch(act func()) {
	before := make([]int, len(w.clients))
	for i, cl := range w.clients {
		before[i] = len(cl.waiting)
	}
	act()
	w.step()
	if len(w.c.unfinished) > 0 {
		w.workBoth()
	}
	w.age()
	var made []*modelDelivery
	for turn := range 3 {
		for i, cl := range w.clients {
			for _, n := range cl.waiting[before[i]:] {
				if n.consumer != nil && judgingTurn(&n) == turn {
					made = w.noteDelivery(made, cl, &n)
				}
			}
		}
	}
	for i, d := range made {
		w.checkOrder(d, made[i+1:])
	}
	if w.c.active() {
		w.dropOldest()
	}
	w.checkNothingWaits()
	w.checkAccounts()
}

// judgingTurn allows for a browser having seen, or missed, what another took in the same step.
func judgingTurn(n *notice) int {
	switch {
	case n.kind == EventBrowseEnd:
		return 2
	case n.consumer.sub.Browse:
		return 0
	}
	return 1
}

func (w *world) workBoth() {
	w.work()
	if w.workedAt = w.time; w.c.active() {
		w.age()
		w.sendDue()
	}
}

func (w *world) noteDelivery(made []*modelDelivery, cl *modelClient, n *notice) []*modelDelivery {
	var e Event
	w.c.describe(n, 0, &e)
	k := cl.consumers[slices.IndexFunc(cl.consumers, func(k *modelConsumer) bool { return k.sub == e.Subscription })]
	if e.Kind == EventBrowseEnd {
		w.checkBrowseEnd(k)
		return made
	}
	c := w.identify(k, &e.Delivery)
	if k.sub.Browse {
		w.require(!k.browsed[c], "%s is browsed twice", c.name)
		k.browsed[c] = true
		w.seen["browsed"]++
		return made
	}
	w.require(c.notBefore <= w.time, "%s comes %d ms before its back-off is over", c.name, c.notBefore-w.time)
	w.require(w.mayTake(k), "%s goes to %s, which has no room or is not the exclusive consumer", c.name, k.sub.ID)
	d := &modelDelivery{modelCopy: c, consumer: k, count: c.deliveries + 1, token: e.Delivery.Token}
	if k.queue.settings.CountBeforeDelivery {
		w.change(k.queue)
	}
	if k.queue.settings.CountBeforeDelivery || k.queue.volatile || d.count > 1 {
		d.needs = w.changed
	}
	c.holder, c.dispatches, k.deliveries = k, c.dispatches+1, append(k.deliveries, d)
	w.note("  %s gets %s, count %d", k.sub.ID, c.name, d.count)
	return append(made, d)
}

// identify returns the waiting message that a delivery is of, and checks what the consumer is told.
func (w *world) identify(k *modelConsumer, got *Delivery) *modelCopy {
	at := slices.IndexFunc(k.queue.copies, func(c *modelCopy) bool { return bytes.Equal(c.Body, got.Body) })
	w.require(at >= 0, "%s gets %.12q, which is not in its queue", k.sub.ID, got.Body)
	c := k.queue.copies[at]
	w.require(c.holder == nil, "%s is delivered while a consumer has it", c.name)
	w.require(c.batch <= w.released || c.movedBy != 0, "%s is delivered before it is durable", c.name)
	w.require(k.wants(c), "%s did not select %s", k.sub.ID, c.name)
	w.require(int(got.Count) == c.deliveries+1, "%s has count %d, want %d", c.name, got.Count, c.deliveries+1)
	w.require(got.AfterFailover == (c.epoch < w.crashEpoch), "%s has after-failover %t", c.name, got.AfterFailover)
	c.id = cmp.Or(c.id, got.ID)
	w.require(got.ID == c.id, "%s has changed its id from %v to %v", c.name, c.id, got.ID)
	reason, _ := got.Headers.Get(headerDeadLetterReason)
	w.require(reason == c.reason, "%s was moved for %q, want %q", c.name, reason, c.reason)
	for feature, on := range map[string]bool{
		"moved for " + reason: reason != "", "redelivered": got.Count > 1, "after failover": got.AfterFailover,
		"delayed": c.DeliverAt != 0, "grouped": c.Group != nil, "plain subscriber": k.queue.volatile,
		"durable": k.sub.Durable != "", "reply": k.sub.From.Kind == Temporary,
	} {
		if on {
			w.seen[feature]++
		}
	}
	return c
}

func (w *world) checkBrowseEnd(k *modelConsumer) {
	for _, c := range k.queue.waiting() {
		dispatches, was := k.unbrowsed[c]
		w.require(k.browsed[c] || !was || dispatches != c.dispatches || !k.wants(c) || c.movedBy != 0,
			"%s waited all along, and was not browsed", c.name)
	}
}

func (w *world) mayTake(k *modelConsumer) bool {
	if i := slices.IndexFunc(w.consumers, func(other *modelConsumer) bool {
		return other.queue == k.queue && other.sub.Exclusive
	}); i >= 0 && w.consumers[i] != k {
		return false
	}
	held := 0
	for _, d := range k.deliveries {
		if d.tx == 0 {
			held++
		}
	}
	return !k.sub.Browse && (k.sub.Mode == AckAuto || k.sub.WindowMessages == 0 || held < k.sub.WindowMessages)
}

func (c *modelCopy) before(other *modelCopy) bool {
	return c.movedBy == 0 && other.movedBy == 0 &&
		(c.Priority > other.Priority || c.Priority == other.Priority && c.place < other.place)
}

// checkOrder makes sure that a delivery overtook nothing: not what still waits, nor what followed.
func (w *world) checkOrder(d *modelDelivery, later []*modelDelivery) {
	for _, c := range d.queue.copies {
		sameGroup := d.Group != nil && !d.queue.volatile && bytes.Equal(c.Group, d.Group)
		w.require(!sameGroup || c.holder == nil || c.holder == d.consumer, "%s and %s of one group are with two consumers", c.name, d.name)
		if !c.before(d.modelCopy) || c.batch > w.released || !d.consumer.wants(c) {
			continue
		}
		if sameGroup || (c.Group == nil || d.queue.volatile) && c.notBefore <= w.workedAt {
			overtaken := c.holder == nil || slices.ContainsFunc(later, func(next *modelDelivery) bool {
				return next.modelCopy == c && next.consumer == d.consumer
			})
			w.require(!overtaken, "%s overtook %s", d.name, c.name)
		}
	}
}

// checkNothingWaits makes sure that no message waits beside a consumer that could have it.
func (w *world) checkNothingWaits() {
	for _, k := range w.consumers {
		if !w.mayTake(k) || k.client.messageBytes >= maxOutboxBytes {
			continue
		}
		// A group may be waiting for its consumer, or for a back-off.
		calm := w.lastBackOff <= w.workedAt && len(k.queue.waiting()) == len(k.queue.copies) &&
			!slices.ContainsFunc(w.clients, func(cl *modelClient) bool { return cl.messageBytes >= maxOutboxBytes })
		for _, c := range k.queue.copies {
			due := c.holder == nil && c.batch <= w.released && c.notBefore <= w.workedAt && (c.Group == nil || calm)
			if c.movedBy != 0 {
				due = due && c.movedBy <= w.workedAt && w.committed()
			}
			w.require(!due || !k.wants(c), "%s is stranded beside %s", c.name, k.sub.ID)
		}
	}
}

func (w *world) committed() bool { return w.sending == nil && w.c.out.Size() == 0 }

// checkEvent judges what a writer is told.
func (w *world) checkEvent(cl *modelClient, e Event) {
	if e.Subscription == nil {
		w.require(len(cl.owed) > 0, "%s is told %+v unasked", cl.id, e)
		want, got := cl.owed[0], answer([]Event{e})
		w.require(e.Kind == want.kind && got == want.text, "%s is told %s (kind %d), want %+v", cl.id, got, e.Kind, want)
		w.require(want.needs <= w.applied, "%s is told %s before it is durable", cl.id, got)
		cl.owed = cl.owed[1:]
		w.seen[got]++
		return
	}
	at := slices.IndexFunc(cl.consumers, func(k *modelConsumer) bool { return k.sub == e.Subscription })
	w.require(at >= 0, "%s gets a message after its end", e.Subscription.ID)
	if k := cl.consumers[at]; !k.sub.Browse {
		d := k.deliveries[slices.IndexFunc(k.deliveries, func(d *modelDelivery) bool { return !d.taken })]
		w.require(bytes.Equal(e.Delivery.Body, d.Body), "%s is written %.12q, want %s", k.sub.ID, e.Delivery.Body, d.name)
		w.require(d.needs <= w.applied, "%s is written with a count that a crash would undo", d.name)
		if d.taken = true; k.sub.Mode == AckAuto {
			cl.writing = append(cl.writing, d)
		} else {
			w.tokens = append(w.tokens, d)
		}
	}
}

// checkAccounts compares the engine's running totals with what they are totals of.
func (w *world) checkAccounts() {
	outbound := 0
	for _, cl := range w.clients {
		for _, n := range slices.Concat(cl.waiting, cl.taken) {
			if n.kind == EventDelivery {
				outbound += noticeBytes + len(n.message)
			}
		}
		ready := len(cl.waiting) > 0 && cl.waiting[0].gate <= w.c.durable
		w.require(!ready || cl.woken, "the writer of %s sleeps on an event", cl.id)
	}
	w.require(outbound == w.c.outboundBytes, "outboundBytes is %d, want %d", w.c.outboundBytes, outbound)
	for _, q := range w.c.queuesByID {
		var aside int
		var out tally
		for _, r := range q.runs {
			w.require(r.holders > 0, "%s keeps a run that nothing holds", q.address)
			for i := range r.slots {
				switch s := &r.slots[i]; s.state {
				case slotAside:
					aside++
				case slotOut:
					out.add(s.Size)
				}
			}
		}
		w.require(aside == q.aside && out == q.out, "%s counts %d aside and %v out, want %d and %v", q.address, q.aside, q.out, aside, out)
	}
}

// checkLedger needs everything to be committed.
func (w *world) checkLedger() {
	contents, err := w.live.ledger.Watch()
	w.live.must(err)
	w.require(len(contents.Queues) == len(w.c.queuesByID), "the ledger has %d queues, the engine %d", len(contents.Queues), len(w.c.queuesByID))
	for _, saved := range contents.Queues {
		q := w.c.queuesByID[saved.ID]
		same := q.declared == saved.Declaration && q.pending == tally{} && q.stored.bytes == saved.Tally.Bytes && q.delayed() == saved.Tally.Delayed
		for rank, n := range saved.Tally.Due {
			same = same && q.lanes[rank].messages == n
		}
		w.require(same, "%s holds %v in %v, but the ledger says %+v", q.address, q.stored, q.lanes, saved)
	}
}

// checkNothingIsLeft follows the drain.
func (w *world) checkNothingIsLeft() {
	for _, q := range w.allQueues() {
		w.require(len(q.copies)+len(q.delayed) == 0, "%s never gave up %d messages", q.address, len(q.copies)+len(q.delayed))
	}
	for _, q := range w.c.queuesByID {
		w.require(q.empty() && len(q.runs) == 0 && !q.declared.Doomed, "%s is left with %v in %d runs", q.address, q.stored, len(q.runs))
		for _, g := range q.groups {
			w.require(g.idle(), "%s is left with group %+v", q.address, *g)
		}
	}
	w.require(w.c.bufferedBytes == 0 && w.c.publishedBytes == 0, "%d and %d bytes are left buffered", w.c.bufferedBytes, w.c.publishedBytes)
	w.require(w.c.index.weight == 0 && w.c.index.feedWeight == 0, "the index is left with %+v", w.c.index)
	w.feedBackup(len(w.entries))
	w.require(w.live.HeldBytes() == 0 && w.backup.HeldBytes() == 0, "%d and %d bytes are still held", w.live.HeldBytes(), w.backup.HeldBytes())
	w.require(maps.Equal(w.live.contents(), w.backup.contents()), "the ledgers differ:\n%q\n%q", w.live.contents(), w.backup.contents())
}
