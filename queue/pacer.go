package queue

import (
	"cmp"
	"slices"

	"github.com/stompd/stompd/queue/internal/timers"
)

// pacer bounds the messages that plain topic subscribers keep in memory, for each and for all
// together. At a bound, publishers wait. A subscriber that keeps them waiting for
// slow-consumer-timeout is disconnected, unless it is the broker that is slow: it has been busy
// writing to many subscribers, and this one has taken its share.
//
// Invariants:
//   - A publisher that waits is in the producers of a queue whose fullAlarm is set, or in publishers
//     while memoryAlarm is set. So every wait ends.
//   - A message of any size fits while a bound is not reached, so each is passed by at most one op.
type pacer struct {
	*parts
	catalog *catalog
	dismiss func(*consumer, *Error)

	publishers      []*connection // waiting for the memory of all subscribers
	memoryAlarm     timers.Alarm  // set while that is full
	drainedBytes    int64         // what all subscribers have settled
	drainedWhenFull int64         // drainedBytes when memoryAlarm was set
}

// pace is how a plain subscriber keeps up.
type pace struct {
	fullAlarm    timers.Alarm // set while its buffer is full
	drainedBytes int64        // what it has settled
	drainedAt    int64        // and when it last did
	// Its own drainedBytes, and that of all, when fullAlarm was set.
	ownWhenFull, allWhenFull int64
}

func newPacer(p *parts, cat *catalog, dismiss func(*consumer, *Error)) *pacer {
	pc := &pacer{parts: p, catalog: cat, dismiss: dismiss}
	pc.memoryAlarm.Fire = pc.disconnectSlowest
	return pc
}

// bufferedBytes is what messages count as towards subscriber-buffer.
func bufferedBytes(t tally) int64 { return t.Bytes + t.Messages*noticeBytes }

// bufferLimit shrinks when the subscribers together are far behind, so that publishers wait for a
// short time often instead of a long time once.
func (pc *pacer) bufferLimit() int64 {
	if bufferedBytes(pc.index.Published.Buffered) > 4*int64(pc.cfg.OutboundBytes) {
		return int64(pc.cfg.SubscriberBytes) / 16
	}
	return int64(pc.cfg.SubscriberBytes)
}

func (pc *pacer) memoryLimit() int { return max(pc.cfg.OutboundBytes, 2*pc.cfg.SubscriberBytes) }

// hasRoom reports whether a subscriber can take a message now. If not, its time to catch up runs.
func (pc *pacer) hasRoom(q *queue, size int) bool {
	return !pc.bufferFull(q) && !pc.memoryFull(q, size)
}

// awaitRoom wakes a publisher when a subscriber that has no room may have some.
func (pc *pacer) awaitRoom(q *queue, conn *connection) {
	q.awaitRoom(conn)
	if !q.pace.fullAlarm.IsSet() {
		pc.publishers = addWaiting(pc.publishers, conn)
	}
}

// bufferFull stays true from when a subscriber reaches its limit until it has got through half.
func (pc *pacer) bufferFull(q *queue) bool {
	if !q.pace.fullAlarm.IsSet() && bufferedBytes(q.index.Stored) >= pc.bufferLimit() {
		q.pace.fullAlarm.Fire = func() { pc.judge(q) }
		pc.startTiming(q)
	}
	return q.pace.fullAlarm.IsSet()
}

func (pc *pacer) startTiming(q *queue) {
	q.pace.ownWhenFull = q.pace.drainedBytes
	q.pace.allWhenFull = pc.drainedBytes
	pc.clock.Set(&q.pace.fullAlarm, pc.clock.Now+pc.cfg.SlowConsumerTimeout.Milliseconds())
}

// judge decides about a subscriber whose time is up.
func (pc *pacer) judge(q *queue) {
	own := q.pace.drainedBytes - q.pace.ownWhenFull
	all := pc.drainedBytes - q.pace.allWhenFull
	if pc.keptBusy(all) && own > all/int64(16*pc.catalog.plain.Len()) {
		pc.startTiming(q)
		return
	}
	pc.dismiss(q.consumers.First(), refusal(codeSlowConsumer,
		"Consume and acknowledge faster, use a durable subscription, or raise subscriber-buffer.",
		"the subscription to %q stayed %d messages behind for slow-consumer-timeout, %s",
		q.name(), q.index.Stored.Messages, pc.cfg.SlowConsumerTimeout))
}

// keptBusy reports whether subscribers that settled so much in one slow-consumer-timeout have kept
// the broker busy.
func (pc *pacer) keptBusy(drainedBytes int64) bool {
	return drainedBytes >= 2*int64(pc.cfg.SubscriberBytes)
}

// memoryFull reports whether a message must wait for the memory of all subscribers. Small ones
// still reach those that keep up.
func (pc *pacer) memoryFull(q *queue, size int) bool {
	if pc.index.Published.Bytes < pc.memoryLimit() || bufferedBytes(q.index.Stored)+int64(size) <= smallMessageBytes {
		return false
	}
	if !pc.memoryAlarm.IsSet() {
		pc.drainedWhenFull = pc.drainedBytes
		pc.clock.Set(&pc.memoryAlarm, pc.clock.Now+pc.cfg.SlowConsumerTimeout.Milliseconds())
	}
	return true
}

// disconnectSlowest frees half of the memory, which has stayed full for slow-consumer-timeout.
func (pc *pacer) disconnectSlowest() {
	var behind []*queue
	for q := range pc.catalog.plain.All() {
		if q.index.Stored.Messages > 0 {
			behind = append(behind, q)
		}
	}
	slices.SortStableFunc(behind, func(a, b *queue) int { return cmp.Compare(b.index.Stored.Bytes, a.index.Stored.Bytes) })
	timeout := pc.cfg.SlowConsumerTimeout
	busy := pc.keptBusy(pc.drainedBytes - pc.drainedWhenFull)
	for _, q := range behind {
		if pc.index.Published.Bytes <= pc.memoryLimit()/2 {
			break
		}
		awaitsItsTurn := busy && pc.clock.Now-q.pace.drainedAt < timeout.Milliseconds()
		if !q.declared.Deleted && !awaitsItsTurn {
			k := q.consumers.First()
			pc.dismiss(k, refusal(codeSlowConsumer,
				"Consume and acknowledge faster, use a durable subscription, or raise max-memory.",
				"the subscription to %q stayed %d bytes behind for slow-consumer-timeout, %s, while publishers needed the memory",
				k.sub.From, q.index.Stored.Bytes, timeout))
		}
		if q.declared.Deleted {
			q.index.DropBuffer() // at once, to see how much that frees
		}
	}
	pc.publishers = wakeAll(pc.publishers) // which sets the alarm again, if need be
}

// noteSettled follows the settling of a subscriber's message.
func (pc *pacer) noteSettled(q *queue, size uint32) {
	if !q.declared.Deleted {
		drained := int64(size) + noticeBytes
		pc.drainedBytes += drained
		q.pace.drainedBytes += drained
		q.pace.drainedAt = pc.clock.Now
	}
	pc.reviewMemory()
}

// dropBuffer lets go of the messages of a subscriber that has ended.
func (pc *pacer) dropBuffer(q *queue) {
	q.index.DropBuffer()
	pc.reviewMemory()
}

func (pc *pacer) reviewMemory() {
	if pc.memoryAlarm.IsSet() && pc.index.Published.Bytes < pc.memoryLimit() {
		pc.memoryAlarm.Stop()
		pc.publishers = wakeAll(pc.publishers)
	}
}

// holdsUp reports whether a queue is that of a subscriber for which publishers must go on waiting.
func (pc *pacer) holdsUp(q *queue) bool {
	if !q.volatile() {
		return false
	}
	if bufferedBytes(q.index.Stored) <= pc.bufferLimit()/2 {
		q.pace.fullAlarm.Stop()
	}
	return q.pace.fullAlarm.IsSet()
}
