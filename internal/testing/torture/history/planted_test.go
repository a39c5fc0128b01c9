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

// overtake makes a delivery the last that was read.
func (s *scene) overtake(d *Delivery) *Delivery {
	s.forget(d)
	s.Deliveries = append(s.Deliveries, d)
	return d
}

func (s *scene) postpone(by time.Duration) {
	for _, d := range s.Deliveries {
		d.At += by
	}
}

// shareGroup gives two messages of a group to two consumers. It returns the first, which it has
// passed to between before the second is delivered.
func (s *scene) shareGroup(between func(*Delivery) *Delivery) *Delivery {
	q := &Queue{Name: "grouped", Grouped: true}
	s.op(s.after, 12, q, 8, 12)
	first := between(s.deliver(s.conn(q, 2, Disconnected), 2, 8, 1))
	s.ack(s.deliver(s.conn(q, 2, Disconnected), 2, 12, 1))
	return first
}

func TestTheWatchFindsEachPlantedStarvation(t *testing.T) {
	for _, c := range []struct {
		name    string
		starves bool
		plant   func(*scene)
	}{
		{"nothing", false, func(*scene) {}},
		{"it never comes", true, func(s *scene) { s.op(s.after, 8, s.out, 8) }},
		{"it does not come back", true, func(s *scene) { s.op(s.after, 8, s.in, 8); s.op(s.after, 8, nil).Return(s.deliver(s.after, 2, 8, 1)) }},
		{"another queue has had it", true, func(s *scene) { s.op(s.after, 8, s.in, 6) }},
		{"it had no receipt", false, func(s *scene) { s.op(s.after, 8, s.out, 8).Outcome = Unknown }},
		{"it is newer than the question", false, func(s *scene) { s.op(s.after, 8, s.out, 8).Ended = time.Hour }},
		{"nobody reads its lane", false, func(s *scene) { s.op(s.after, 8, s.out, 8); s.out.Unread = 1 }},
		{"a wrong clock set its delay", false, func(s *scene) {
			s.op(s.after, 8, s.out, 8)
			s.out.Delay, s.Skews = time.Second, []Span{{0, time.Second}}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			watch := s.Watch()
			if err := watch.Starved(time.Minute); err != nil {
				t.Fatal(err)
			}
			c.plant(s)
			if err := watch.Starved(time.Minute); (err != nil) != c.starves {
				t.Errorf("got %v, want starvation to be %t", err, c.starves)
			}
		})
	}
}

func TestTheCheckerFindsEachPlantedViolationAndNoOther(t *testing.T) {
	for _, c := range []struct {
		name  string
		want  Kind
		plant func(*scene)
	}{
		{"nothing", "", func(*scene) {}},
		{"an unconfirmed send vanishes", "", func(s *scene) { s.late.Outcome = Unknown; s.forget(s.last) }},
		{"a lost connection had it unseen", "", func(s *scene) { s.conn(s.out, 2, Abandoned).Opened = 0; s.setCount(s.last, 2) }},
		{"AMQP tells no id", "", func(s *scene) { s.after.AMQP = true; s.afterNack.ID, s.afterCrash.ID = MessageID{}, MessageID{} }},
		{"a release does not count", "", func(s *scene) { s.nacked.Released = true; s.setCount(s.afterNack, 1) }},
		{"one that backs off is overtaken", "", func(s *scene) { s.overtake(s.output1).BackedOff = true }},
		{"a group passes to another consumer", "", func(s *scene) { s.shareGroup(s.ack) }},
		{"a delay is kept", "", func(s *scene) { s.out.Delay = 20 * time.Millisecond; s.postpone(time.Second) }},
		{"a wrong clock cuts a delay", "", func(s *scene) { s.out.Delay = time.Second; s.Skews = []Span{{s.late.Began, s.late.Ended}} }},
		{"AMQP is stored after the upgrade", "", func(s *scene) { s.after.AMQP = true; s.Upgraded = s.late.Began }},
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
		{"one overtakes", Reordered, func(s *scene) { s.overtake(s.output1) }},
		{"one overtakes within its group", Reordered, func(s *scene) {
			s.out.Ordered, s.out.Grouped = false, true
			s.op(s.after, 8, s.out, 8)
			s.ack(s.deliver(s.reader, 2, 8, 1))
			s.overtake(s.output1).BackedOff = true
		}},
		{"two consumers hold one group", GroupSplit, func(s *scene) { s.ack(s.shareGroup(func(d *Delivery) *Delivery { return d })) }},
		{"a selector lets another lane through", Unselected, func(s *scene) { s.reader.Skips = 1 << s.last.Lane() }},
		{"a delay is cut", Early, func(s *scene) { s.out.Delay = time.Second }},
		{"AMQP is stored before the upgrade", Premature, func(s *scene) { s.after.AMQP = true; s.Upgraded = time.Second }},
		{"a release counts", WrongFlags, func(s *scene) { s.nacked.Released = true }},
		{"an AMQP close counts", WrongFlags, func(s *scene) {
			s.before.AMQP, s.before.Leaving, s.before.Ending = true, true, Disconnected
			s.setCount(s.afterCrash, 2)
		}},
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
