package queue

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestGuaranteesHoldInRandomRuns")
	seedCount = flag.Uint64("seeds", 40, "how many seeds it runs")
)

// TestGuaranteesHoldInRandomRuns mixes all features with slow commits, crashes and takeovers, and
// judges each step by the model. To replay a run: go test ./queue -run Guarantees -seed N -seeds 1
func TestGuaranteesHoldInRandomRuns(t *testing.T) {
	if testing.Short() {
		*seedCount = min(*seedCount, 2)
	}
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed, seen)
			for range 1000 {
				w.randomStep()
			}
			w.drainAll()
		}) {
			return
		}
	}
	t.Log(seen)
	for _, feature := range []string{
		"duplicate", codeDuplicateID, codePartialDuplicate, codeRepeatedID, codeStaleAck, codeQueueFull, codeDeleted,
		"blocked", "browsed", "redelivered", "after failover", "delayed", "grouped", "plain subscriber", "durable", "reply",
		"moved for expired", "moved for rejected", "moved for max-delivery-attempts", "moved for consumer-lost",
		"left on disk for its group", "left on disk for its back-off", "drained", "failed and stayed open",
		"held for a confirmed commit", "several commits behind", "several commits syncing", "ledger several commits ahead",
		codeNoDestination, codeUnrouted, codeConflict, "moved for unrouted", "with a time to live",
		"failed before", "dead with a reason", "front runner",
		"AMQP", "AMQP, moved", "AMQP, delayed", "AMQP, after failover", "AMQP, selected",
	} {
		if seen[feature] == 0 && *seedCount >= 40 {
			t.Errorf("no run came to %q", feature)
		}
	}
}

// world is an engine, its backup, its clients and the model.
type world struct {
	*rig
	model
	random *rand.Rand
	trace  []string
	seen   map[string]int
	// changedBefore is changed when the step began. Its tasks may deliver before they change more.
	changedBefore int

	backup  *replica
	fed     int            // how many entries the backup has
	sending []takenCommit  // those that are taken and not synced
	applies []func() error // of those that are synced and not applied
	lengths []int          // in entries, of those that are synced and not released
	staged  bool           // commits are confirmed apart from their release
	// overlaps is as in a cluster: several commits are on their way to the disk, and the ledger may be
	// several ahead of the last release.
	overlaps bool

	destinations         []Address
	largeBody, groupOdds int
	amqpOdds             int
	clients              []*modelClient
	messages             map[string]*modelMessage // by body
	tokens               []*modelDelivery
}

func newWorld(t *testing.T, seed uint64, seen map[string]int) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), seen: seen, messages: map[string]*modelMessage{}}
	// Each run keeps to a few destinations, so that its features meet.
	for range 1 + w.random.IntN(3) {
		w.destinations = append(w.destinations, pick(w, []Address{plainQueue}, []Address{countedQueue}, []Address{latestQueue},
			[]Address{trimmedQueue}, []Address{boundedQueue}, []Address{briefQueue}, []Address{strictQueue, strictQueue},
			[]Address{topicA, topicB}, []Address{topicA, topicB})...)
	}
	w.largeBody, w.groupOdds = pick(w, 0, 0, 0, 0, 300, 300, 300, 40<<10), pick(w, 1, 3, 1000)
	w.amqpOdds = pick(w, 1, 3, 100) // the last raises the format in mid-run
	w.modelChoices = modelChoices{
		whenFull: pick(w, FullBlock, FullRefuse), forgetful: w.oneIn(2),
		whenUnrouted: pick(w, UnroutedDrop, UnroutedRefuse, UnroutedDeadLetter), redTTL: pick(w, 0, 700*time.Millisecond),
	}
	w.rig = newRig(t, func(cfg *Config, _ *Settings) {
		cfg.Settings, cfg.IdleQueueLimit, cfg.BlockTimeout = w.of, 2*time.Second, time.Second
		cfg.ResolveSubscriptions = func(map[string]string) func(name, topic string) Settings { return w.ofSubscription }
		cfg.Declared = []Declaration{{Address: briefQueue}}
		if !w.forgetful {
			cfg.IDCacheBytes = 1 // rings unload whenever they can
		}
	})
	// With a small budget every task stops after each piece of its work. With little room, what has to
	// wait is left on disk.
	w.taskStep = pick(w, 1, 1000, scheduler.Step)
	w.maxAside = pick(w, 0, 0, 1, 3)
	if seed%8 == 0 { // back-offs seldom pile up unless all messages are in one queue
		w.destinations = []Address{plainQueue}
		w.groupOdds = 1000
		w.maxAside = 1
	}
	w.c.dispatcher.maxAside = cmp.Or(w.maxAside, w.c.dispatcher.maxAside)
	w.backup = newReplica(t, vfs.NewCrashableMem())
	w.queues = map[Address]*modelQueue{}
	w.groupBackOffs = map[groupIn]int64{}
	w.batch = 1
	w.staged = !w.oneIn(3)
	w.overlaps = w.staged && w.oneIn(2)
	w.note("steps of %d, and room for %d aside", w.taskStep, w.maxAside)
	w.time = w.c.clock.Now
	return w
}

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func (w *world) require(ok bool, format string, args ...any) {
	if !ok {
		w.t.Helper()
		w.t.Fatalf("%s\n%s", strings.Join(w.trace[max(0, len(w.trace)-200):], "\n"), fmt.Sprintf(format, args...))
	}
}

func (w *world) randomStep() {
	if len(w.clients) < 4 {
		w.connect()
	}
	switch cl, n := pick(w, w.clients...), w.random.IntN(1000); {
	case n < 420:
		w.request(cl)
	case n < 660:
		w.write(cl)
	case n < 860:
		w.advanceCommit()
	case n < 910:
		w.passTime(pick[int64](w, 1, 1, 20, 100, 100, 1500))
	case n < 965:
		w.note("work")
		w.watch(w.workBoth)
	case n < 970:
		w.dropWriter(cl)
	case n < 980:
		w.feedBackup(w.fed + w.random.IntN(len(w.entries)-w.fed+1))
	case n < 995 && len(w.applies) > 0: // a rescue is an entry here, and would pass those
	case n < 995:
		w.note("rescue")
		pick(w, w.live, w.live, w.backup).rescue()
	case n < 998:
		w.die(w.oneIn(2))
	default:
		w.stopInOrder()
	}
}

func (w *world) connect() *modelClient {
	cl := &modelClient{connection: w.rig.connect(pick(w, "ann", "bob", "cy")), open: true, acks: map[uint64][]*modelDelivery{}}
	cl.failed = map[uint64]bool{}
	cl.reply = Address{Temporary, fmt.Sprint(w.epoch, ".", cl.number)}
	w.clients = append(w.clients, cl)
	w.run(cl, Op{Kind: OpMakeTemporary, Name: cl.reply.Name})
	w.watch(func() {})
	return cl
}

func (w *world) run(cl *modelClient, op Op) {
	w.note("%s (%d) does op %d: tx %d, ref %s, reject %t, redeliver %t, %s", cl.id, cl.number, op.Kind, op.Tx, op.Ref, op.DeadLetter, op.Redeliver, op.Name)
	waits := w.predict(cl, &op)
	w.require(waits == (len(w.perform(cl.connection, op)) > 0), "the op should wait: %t", waits)
	if op.Kind == OpCredit && op.Drain && cl.consumerOf(op.Subscription).browsed { // it is answered at once
		w.require(cl.waiting[len(cl.waiting)-1].kind == EventDrained || op.WantReceipt, "a browser at its end is not drained")
		w.checkDrained(cl.consumerFor(op.Subscription))
	}
	w.require(cl.open != cl.closed, "the client should be open: %t", cl.open)
}

// request runs a batch of ops or, as Client.Do does, the one that waits if it has been signalled.
func (w *world) request(cl *modelClient) {
	if cl.blocked != nil {
		select {
		case <-cl.retry:
			w.run(cl, *cl.blocked)
		default:
			late := w.workedAt >= cl.blockedAt+w.cfg.BlockTimeout.Milliseconds()
			w.require(!late && len(w.queue(boundedQueue).waiting()) > 0, "%s is left blocked", cl.id)
		}
	}
	for n := pick(w, 1, 1, 2, 6); n > 0 && cl.open && cl.blocked == nil; n-- {
		w.run(cl, w.newOp(cl))
	}
	w.watch(func() {})
}

// write is one turn of a client's writer. It reports whether there was anything to write.
func (w *world) write(cl *modelClient) bool {
	w.note("%s (%d) writes", cl.id, cl.number)
	w.written(cl, verdictSettle)
	w.c.connections.endWriting(cl.connection, true) // as take begins, but where watch can see it
	w.watch(func() {})
	events := w.take(cl.connection)
	for _, e := range events {
		if w.checkEvent(cl, e); e.Kind == EventClosed {
			w.dropWriter(cl)
		}
	}
	return len(events) > 0
}

func (w *world) dropWriter(cl *modelClient) {
	w.note("%s (%d) loses its writer", cl.id, cl.number)
	w.close(cl, verdictLost)
	w.written(cl, verdictReturn)
	w.c.connections.loseWriter(cl.connection)
	w.clients = slices.DeleteFunc(w.clients, func(other *modelClient) bool { return other == cl })
	w.watch(func() {})
}

// advanceCommit does one step of the committer or of the applier. Anything may happen between two.
func (w *world) advanceCommit() {
	committerHasWork := w.confirmed < w.batch-1 || w.c.commits.Size() > 0
	switch {
	case w.staged && committerHasWork && !w.oneIn(3):
		w.stepCommitter()
	case len(w.applies) > 0 && (w.applied == w.released || w.overlaps && w.oneIn(2)):
		w.note("commit %d is applied", w.applied+1)
		w.live.must(w.applies[0]())
		w.applies = w.applies[1:]
		w.applied++
		if w.applied > w.released+1 {
			w.seen["ledger several commits ahead"]++
		}
	case w.applied > w.released && (w.confirmed > w.released || !w.staged):
		w.released++
		w.note("commit %d is released", w.released)
		w.confirmed = max(w.confirmed, w.released)
		w.watch(func() { w.live.ledger.Tell(w.lengths[0], w.c.release) })
		w.lengths = w.lengths[1:]
		if w.committed() && w.c.active() {
			w.checkLedger()
		}
	default:
		w.stepCommitter()
	}
}

func (w *world) stepCommitter() {
	switch {
	case w.overlaps && w.c.commits.Size() > 0 && w.oneIn(2):
		w.takeCommit()
	case len(w.sending) > 0:
		w.synced++
		w.note("commit %d is durable", w.synced)
		c := w.sending[0]
		w.sending = w.sending[1:]
		placed := func(apply func() error) { w.applies = append(w.applies, apply) }
		w.live.must(w.live.log.(journal.StagedLog).Write(c.entries, placed))
		w.entries = append(w.entries, c.entries...)
		w.lengths = append(w.lengths, len(c.entries))
		w.durable = c.queues
	case w.confirmed < w.synced:
		w.note("commit %d is confirmed", w.synced)
		w.confirmed++
		if w.confirmed > w.released+1 {
			w.seen["several commits behind"]++
		}
		w.watch(w.c.confirm)
	default:
		w.takeCommit()
	}
}

// takenCommit is a commit, and the queues as they are after it.
type takenCommit struct {
	entries [][]byte
	queues  map[Address]*modelQueue
}

func (w *world) takeCommit() {
	if entries := w.c.commits.Take(); entries != nil {
		w.note("commit %d starts", w.batch)
		w.sending = append(w.sending, takenCommit{entries, snapshot(w.queues)})
		w.batch++
	}
	if len(w.sending) > 1 {
		w.seen["several commits syncing"]++
	}
	w.require(w.changed < w.batch, "a change made no record")
}

func (w *world) passTime(ms int64) {
	w.time += ms
	w.c.clock.Now = w.time
	w.note("the time is %d", w.time)
	w.age()
}

func (w *world) feedBackup(upTo int) {
	if upTo > w.fed {
		w.backup.must(w.backup.log.Append(w.entries[w.fed:upTo]))
		w.fed = upTo
	}
}

func (w *world) die(takeover bool) {
	w.note("crash, with takeover %t", takeover)
	w.live.losePower()
	if takeover {
		w.feedBackup(len(w.entries))
		w.live, w.backup = w.backup, w.live
	}
	w.crashEpoch = w.epoch + 1
	w.restart()
}

func (w *world) restart() {
	w.queues, w.listeners, w.consumers, w.clients, w.sending = snapshot(w.durable), nil, nil, nil, nil
	w.synced, w.confirmed, w.applied, w.released = w.batch, w.batch, w.batch, w.batch
	w.applies = nil
	w.lengths = nil
	w.changed = 0
	w.workedAt = w.time
	w.batch++
	w.cfg.Declared = w.cfg.Declared[:1]
	w.declaresRed = w.oneIn(2)
	if red := modelDurables[1]; w.declaresRed {
		w.note("the Config declares red")
		w.cfg.Declared = append(w.cfg.Declared, Declaration{Address{Durable, red.Durable}, red.From.Name, red.Selector})
		w.declareRed()
	}
	w.start(w.time)
	w.watch(func() {})
}

func (w *world) stopInOrder() {
	w.note("stop")
	for _, cl := range w.clients {
		if cl.open {
			w.close(cl, verdictReturn)
			w.owe(cl, EventClosed, "nothing")
		}
	}
	w.c.stop()
	w.watch(func() {})
	for _, cl := range slices.Clone(w.clients) {
		if w.oneIn(2) {
			w.write(cl)
		}
	}
	w.passTime(stopGraceMs)
	for _, cl := range w.clients {
		w.written(cl, verdictReturn)
	}
	w.watch(w.workBoth)
	w.require(w.c.phase == finished, "the engine is still stopping")
	for !w.committed() {
		w.advanceCommit()
	}
	w.live.ledger.Unwatch()
	w.c.end()
	w.restart()
}

// calmDown lets all timers run out, and all writers write.
func (w *world) calmDown() {
	for range 3 {
		w.passTime(5000)
		for busy := true; busy; {
			w.watch(w.workBoth)
			busy = !w.committed()
			w.advanceCommit()
			for _, cl := range slices.Clone(w.clients) {
				busy = w.write(cl) || busy
			}
			busy = busy || !w.committed()
		}
	}
	for _, cl := range w.clients {
		w.require(len(cl.owed) == 0, "%s is never told %+v", cl.id, cl.owed)
	}
}

// drainAll consumes everything, which must be exactly what the model has left.
func (w *world) drainAll() {
	w.calmDown()
	for _, cl := range slices.Clone(w.clients) {
		w.dropWriter(cl)
	}
	cl := w.connect()
	for _, from := range []Address{plainQueue, countedQueue, latestQueue, trimmedQueue, boundedQueue, briefQueue, strictQueue, expiredQueue, deadQueue} {
		w.run(cl, subscribeOp(Subscription{ID: from.Name, From: from}))
	}
	for _, sub := range modelDurables {
		if from := (Address{Durable, sub.Durable}); w.queues[from] != nil {
			w.run(cl, subscribeOp(Subscription{ID: sub.Durable, From: from}))
		}
	}
	w.watch(func() {})
	w.calmDown()
	w.checkNothingIsLeft()
}

func TestAReceiptDuringAStopHasAPositionThatCoversItsSend(t *testing.T) {
	r := newRig(t, nil)
	cl, send := r.connect(""), sendOp(Address{Queue, "q"}, "m")
	send.WantReceipt = true
	before := r.c.index.Released
	r.do(cl, send)
	r.c.stop()
	r.rest()
	if e := r.take(cl)[0]; e.Kind != EventReceipt || e.Position <= before {
		t.Errorf("got %+v, want a receipt beyond position %d", e, before)
	}
}
