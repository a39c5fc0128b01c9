package history

import (
	"maps"
	"slices"
	"testing"
	"time"
)

// scene is a history that keeps every guarantee, with names for its parts.
type scene struct {
	History
	clock time.Duration

	in, out                *Queue
	before, after, reader  *Conn
	batch, move, aborted   *Op
	late                   *Op
	acked, nacked, held    *Delivery // before the crash
	afterNack, afterCrash  *Delivery
	output1, output2, last *Delivery
}

func (s *scene) tick() time.Duration {
	s.clock += time.Millisecond
	return s.clock
}

func (s *scene) conn(q *Queue, epoch uint64, ending Ending) *Conn {
	c := &Conn{Number: len(s.Conns), Node: "a", Queue: q, Epoch: epoch, Opened: s.tick(), Ended: time.Second, Ending: ending}
	s.Conns = append(s.Conns, c)
	return c
}

func (s *scene) op(c *Conn, position uint64, q *Queue, seqs ...uint32) *Op {
	op := &Op{Conn: c, Began: s.tick(), Ended: s.tick(), Outcome: Confirmed, Position: position}
	for _, seq := range seqs {
		op.Sends = append(op.Sends, Copy{q, Key{1, seq}})
	}
	s.Ops = append(s.Ops, op)
	return op
}

// deliver takes a message's number in the journal for its Seq.
func (s *scene) deliver(c *Conn, stored uint64, seq, count uint32) *Delivery {
	d := &Delivery{
		Conn: c, Key: Key{1, seq}, ID: MessageID{stored, uint64(seq)}, At: s.tick(),
		Count: count, Redelivered: count > 1, AfterFailover: stored < c.Epoch,
	}
	s.Deliveries = append(s.Deliveries, d)
	return d
}

func (s *scene) ack(d *Delivery) *Delivery {
	s.op(d.Conn, 0, nil).Settle(d)
	return d
}

func (s *scene) forget(deliveries ...*Delivery) {
	s.Deliveries = slices.DeleteFunc(s.Deliveries, func(d *Delivery) bool { return slices.Contains(deliveries, d) })
}

func newScene() *scene {
	s := &scene{in: &Queue{Name: "in"}, out: &Queue{Name: "out", Ordered: true}}
	s.before = s.conn(s.in, 1, Dropped)
	s.batch = s.op(s.before, 3, s.in, 1, 2, 3)
	s.acked = s.ack(s.deliver(s.before, 1, 1, 1))
	s.nacked = s.deliver(s.before, 1, 2, 1)
	s.op(s.before, 3, nil).Return(s.nacked)
	s.held = s.deliver(s.before, 1, 3, 1)
	s.EpochEnds = []EpochEnd{{Node: "a", Epoch: 1, At: s.tick(), Crash: true}}

	s.after, s.reader = s.conn(s.in, 2, Disconnected), s.conn(s.out, 2, Disconnected)
	s.afterNack = s.ack(s.deliver(s.after, 1, 2, 2))
	s.afterCrash = s.deliver(s.after, 1, 3, 1)
	s.move = s.op(s.after, 5, s.out, 4, 5)
	s.move.Atomic, s.move.Outcome = true, Unknown
	s.move.Settle(s.afterCrash)
	s.aborted = s.op(s.after, 0, s.out, 7)
	s.aborted.Atomic, s.aborted.Outcome = true, Aborted
	s.late = s.op(s.after, 6, s.out, 6)
	s.output1, s.output2, s.last = s.ack(s.deliver(s.reader, 2, 4, 1)), s.ack(s.deliver(s.reader, 2, 5, 1)), s.ack(s.deliver(s.reader, 2, 6, 1))
	return s
}

func (s *scene) setCount(d *Delivery, count uint32) { d.Count, d.Redelivered = count, count > 1 }

func TestTheCheckerFindsEachPlantedViolationAndNoOther(t *testing.T) {
	for _, c := range []struct {
		name  string
		want  Kind
		plant func(*scene)
	}{
		{"nothing", "", func(*scene) {}},
		{"an unconfirmed send vanishes", "", func(s *scene) { s.late.Outcome = Unknown; s.forget(s.last) }},
		{"a lost connection had it unseen", "", func(s *scene) { s.conn(s.out, 2, Abandoned).Opened = 0; s.setCount(s.last, 2) }},
		{"a confirmed send vanishes", Lost, func(s *scene) { s.forget(s.last) }},
		{"a NACK settles", Lost, func(s *scene) { s.forget(s.afterNack) }},
		{"nobody sent it", Invented, func(s *scene) { s.ack(s.deliver(s.reader, 2, 9, 1)) }},
		{"it is in the wrong queue", Invented, func(s *scene) { s.ack(s.deliver(s.after, 2, 6, 1)) }},
		{"the body changes", Invented, func(s *scene) { s.last.Damaged = true }},
		{"a resend is stored", StoredTwice, func(s *scene) { s.op(s.after, 8, s.out, 6); s.ack(s.deliver(s.reader, 2, 6, 1)).ID.Number = 8 }},
		{"a crash undoes an ack", Resurrected, func(s *scene) { s.ack(s.deliver(s.after, 1, 1, 1)) }},
		{"half the sends are stored", Torn, func(s *scene) { s.forget(s.output2) }},
		{"acks without their sends", Torn, func(s *scene) { s.forget(s.output1, s.output2) }},
		{"sends without their acks", Torn, func(s *scene) { s.ack(s.deliver(s.after, 1, 3, 2)) }},
		{"an aborted send is stored", Torn, func(s *scene) { s.ack(s.deliver(s.reader, 2, 7, 1)) }},
		{"one subscription of two keeps it", Torn, func(s *scene) {
			s.late.Outcome, s.late.Sends = Unknown, append(s.late.Sends, Copy{s.in, s.last.Key})
		}},
		{"one overtakes", Reordered, func(s *scene) { s.forget(s.output1); s.Deliveries = append(s.Deliveries, s.output1) }},
		{"a first delivery is redelivered", WrongFlags, func(s *scene) { s.setCount(s.last, 2) }},
		{"the flag and the count disagree", WrongFlags, func(s *scene) { s.afterNack.Redelivered = false }},
		{"a crash undoes the count of a NACK", WrongFlags, func(s *scene) { s.setCount(s.afterNack, 1) }},
		{"a crash counts", WrongFlags, func(s *scene) { s.setCount(s.afterCrash, 2) }},
		{"a crash does not count with the setting", WrongFlags, func(s *scene) { s.CountBeforeDelivery = true }},
		{"an orderly stop does not count", WrongFlags, func(s *scene) { s.EpochEnds[0].Crash = false }},
		{"after-failover is missing", WrongFlags, func(s *scene) { s.afterNack.AfterFailover = false }},
		{"after-failover with no failover", WrongFlags, func(s *scene) { s.last.AfterFailover = true }},
		{"two messages at one position", Diverged, func(s *scene) { s.output1.ID.Number = 3 }},
		{"a deposed node goes on storing", Diverged, func(s *scene) { s.acked.ID.Number = 9 }},
		{"a node confirms behind another", Diverged, func(s *scene) { s.late.Position = 3 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			c.plant(s)
			verdict := s.Check()
			found := slices.Sorted(maps.Keys(verdict.Violations))
			if want := slices.DeleteFunc([]Kind{c.want}, func(k Kind) bool { return k == "" }); !slices.Equal(found, want) {
				t.Errorf("found %q, want %q\n%s", found, want, verdict.Examples)
			}
		})
	}
}
