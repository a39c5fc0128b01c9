package queue

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

// replica is a real journal store on a filesystem that can lose power.
type replica struct {
	*State
	t       testing.TB
	fs      *vfs.MemFS
	store   *journal.Store
	log     journal.Log
	disk    *countingSource
	tidying tidyStep // what the next Apply does instead
}

type tidyStep func(b *pebble.Batch, floor uint64) (released []uint64, more bool, err error)

type countingSource struct {
	journal.Source
	entryReads, entryBytes int
}

func (s *countingSource) ReadEntryPart(index uint64, from, to int) (start int, part []byte, err error) {
	s.entryReads++
	start, part, err = s.Source.ReadEntryPart(index, from, to)
	s.entryBytes += len(part)
	return start, part, err
}

func newReplica(t testing.TB, fs *vfs.MemFS) *replica {
	r := &replica{t: t, fs: fs}
	r.open()
	t.Cleanup(func() { _ = r.store.Close() })
	return r
}

func (r *replica) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *replica) open() {
	var err error
	r.State = NewState()
	r.store, err = journal.Open(journal.Options{Dir: "data", FS: r.fs, Machine: r})
	r.must(err)
	r.log, err = r.store.Standalone()
	r.must(err)
}

func (r *replica) losePower() {
	synced := r.fs.CrashClone(vfs.CrashCloneCfg{})
	r.must(r.store.Close())
	r.fs = synced
	r.open()
}

func (r *replica) Load(src journal.Source) error {
	r.disk = &countingSource{Source: src}
	return r.State.Load(r.disk)
}

// Tidy keeps the store's janitor, which runs by the real clock, out of the tests.
func (r *replica) Tidy(*pebble.Batch, uint64) ([]uint64, bool, error) { return nil, false, nil }

func (r *replica) Apply(b *pebble.Batch, entries []journal.Entry) ([]uint64, error) {
	if r.tidying == nil {
		return r.State.Apply(b, entries)
	}
	released, _, err := r.tidying(b, entries[0].Index-1)
	return released, err
}

// rescue copies the survivors out of mostly dead entries, however few those are.
func (r *replica) rescue() { r.tidyWith(r.ledger.Rescue) }

// tidyWith runs a step in the batch of an empty entry.
func (r *replica) tidyWith(step tidyStep) {
	r.tidying = step
	r.must(r.log.Append([][]byte{record.EmptyEntry()}))
	r.tidying = nil
}

// contents returns all that the ledger has stored.
func (r *replica) contents() map[string]string {
	it, err := r.disk.NewIter(&pebble.IterOptions{
		LowerBound: []byte{journal.MachinePrefix}, UpperBound: []byte{journal.MachinePrefix + 1},
	})
	r.must(err)
	all := map[string]string{}
	for it.First(); it.Valid(); it.Next() {
		all[string(it.Key())] = string(it.Value())
	}
	r.must(errors.Join(it.Error(), it.Close()))
	return all
}

// rig stands in for the Engine: it drives a core one step at a time, by a clock of its own.
type rig struct {
	t       testing.TB
	cfg     Config
	live    *replica
	c       *core
	epoch   uint64
	entries [][]byte // all that were appended

	taskStep scheduler.Price // the budget of a step of tasks
	maxAside int             // 0 leaves the engine's
}

// newRig starts a core whose destinations all have the settings that configure leaves.
func newRig(t testing.TB, configure func(*Config, *Settings)) *rig {
	return newRigOn(t, vfs.NewCrashableMem(), configure)
}

// newLargeRig cannot crash. The filesystem that can copies a whole file at each sync.
func newLargeRig(t testing.TB) *rig {
	skipIfShort(t)
	return newRigOn(t, vfs.NewMem(), nil)
}

// skipIfShort is for a test of volume on one goroutine, which gives the race detector nothing.
func skipIfShort(t testing.TB) {
	if testing.Short() {
		t.Skip("slow, and has no concurrency")
	}
}

func newRigOn(t testing.TB, fs *vfs.MemFS, configure func(*Config, *Settings)) *rig {
	r := &rig{t: t, cfg: DefaultConfig(), live: newReplica(t, fs), taskStep: scheduler.Step}
	settings := DefaultSettings()
	r.cfg.Settings = func(Address) Settings { return settings }
	if configure != nil {
		configure(&r.cfg, &settings)
	}
	r.start(1_800_000_000_000)
	return r
}

func (r *rig) Epoch() uint64 { return r.epoch }

func (r *rig) Append(entries [][]byte) error {
	r.entries = append(r.entries, entries...)
	return r.live.log.Append(entries)
}

func (r *rig) start(now int64) {
	r.epoch++
	var err error
	r.c, err = startCore(r.live.ledger, r, r.cfg, now, nil)
	r.live.must(err)
	r.c.dispatcher.maxAside = cmp.Or(r.maxAside, r.c.dispatcher.maxAside)
}

func (r *rig) crash() {
	r.live.losePower()
	r.start(r.c.clock.Now)
	r.step()
}

// begin starts a step for a client or an operator.
func (r *rig) begin() {
	r.c.budget.Step = scheduler.Step
	r.c.budget.Begin()
}

// step ends a step, as the engine does, with a disk and a log that take no time.
func (r *rig) step() {
	r.c.budget.Step = r.taskStep
	r.c.step()
	for job := r.c.loader.Next(); job != nil; job = r.c.loader.Next() {
		r.c.ok(r.c.loader.Finish(job, job.Read()))
		r.c.step()
	}
	for _, line := range r.c.log.Take() {
		line.Write(&r.cfg.Log)
	}
	r.live.must(r.c.err)
	r.begin()
}

func (r *rig) connect(id string) *connection { return r.c.connections.connect(id) }

// perform runs ops with no dispatch in between, and returns those that have to wait.
func (r *rig) perform(cl *connection, ops ...Op) []Op {
	prepare(ops)
	for waits := false; len(ops) > 0 && !waits; {
		ops, waits = r.performOnce(cl, ops)
	}
	return ops
}

// performOnce runs one step of prepared ops, always as the same call of Do.
func (r *rig) performOnce(cl *connection, ops []Op) (rest []Op, waits bool) {
	r.begin()
	rest, stop := r.c.connections.do(cl, cmp.Or(cl.call, new(call)), ops)
	return rest, stop.waits
}

// do returns the ops that have to wait.
func (r *rig) do(cl *connection, ops ...Op) []Op {
	defer r.step()
	return r.perform(cl, ops...)
}

// workOnce is one step of alarms and long tasks.
func (r *rig) workOnce() {
	r.c.budget.Step = r.taskStep
	r.c.work()
	r.step()
}

// work does all that is due without a commit, and returns the number of steps.
func (r *rig) work() (steps int) {
	for ; r.c.nextWork() <= r.c.clock.Now; steps++ {
		if steps == 100_000 {
			r.t.Fatal("the engine spins")
		}
		r.workOnce()
	}
	return steps
}

// release follows the append of a commit.
func (r *rig) release() { r.live.ledger.Tell(math.MaxInt, r.c.release) }

func (r *rig) commitOnce() {
	r.live.must(r.Append(r.c.commits.Take()))
	r.release()
	r.step()
}

// rest works and commits until nothing is left to do.
func (r *rig) rest() {
	for r.work(); r.c.commits.Size() > 0; r.work() {
		r.commitOnce()
	}
}

func (r *rig) wait(ms int64) {
	r.c.clock.Now += ms
	r.rest()
}

func (r *rig) take(cl *connection) []Event {
	notices := r.c.take(cl)
	r.step()
	events := make([]Event, len(notices))
	for i := range notices {
		r.c.describe(&notices[i], r.c.durablePosition(), &events[i])
	}
	return events
}

// read runs ops, waiting for the disk but nothing else, and returns all the client's events.
func (r *rig) read(cl *connection, ops ...Op) (events []Event) {
	for ops = r.do(cl, ops...); len(ops) > 0; ops = r.do(cl, ops...) {
		r.rest()
		r.expectRetry(cl)
	}
	for {
		r.rest()
		more := r.take(cl)
		events = append(events, more...)
		if len(more)+len(cl.waiting) == 0 && r.c.commits.Size() == 0 && r.c.nextWork() > r.c.clock.Now {
			return events
		}
	}
}

// ask runs ops on a connection of their own, and says how the last went: "ok", "duplicate" or an
// error code.
func (r *rig) ask(ops ...Op) string {
	cl := r.connect("")
	defer r.read(cl, Op{Kind: OpDisconnect})
	ops = slices.Clone(ops)
	ops[len(ops)-1].WantReceipt = true
	return answer(r.read(cl, ops...))
}

func answer(events []Event) string {
	for _, e := range slices.Backward(events) {
		switch {
		case e.Err != nil:
			return e.Err.Code
		case e.Duplicate:
			return "duplicate"
		case e.Kind == EventReceipt:
			return "ok"
		}
	}
	return "nothing"
}

func (r *rig) expect(want string, ops ...Op) {
	r.t.Helper()
	if got := r.ask(ops...); got != want {
		r.t.Fatalf("got %s, want %s", got, want)
	}
}

// drain consumes all that a subscription gives, and returns the bodies.
func (r *rig) drain(sub Subscription) []string {
	cl := r.connect("")
	defer r.read(cl, Op{Kind: OpDisconnect})
	return bodiesOf(r.read(cl, subscribeOp(sub)))
}

func bodiesOf(events []Event) (bodies []string) {
	for _, e := range events {
		if e.Kind == EventDelivery {
			bodies = append(bodies, string(e.Delivery.Body))
		}
	}
	return bodies
}

func (r *rig) expectBodies(got []string, want ...string) {
	r.t.Helper()
	if !slices.Equal(got, want) {
		r.t.Fatalf("got %d bodies, want %d: %.12q and %.12q", len(got), len(want), got[:min(len(got), 10)], want[:min(len(want), 10)])
	}
}

func sendOp(to Address, body string) Op {
	return Op{Kind: OpSend, Message: Message{To: to, Body: []byte(body), Priority: DefaultPriority}}
}

func subscribeOp(sub Subscription) Op { return Op{Kind: OpSubscribe, Subscription: &sub} }

func ackOp(kind OpKind, e Event) Op { return Op{Kind: kind, Ref: e.Delivery.Token.Append(nil)} }
