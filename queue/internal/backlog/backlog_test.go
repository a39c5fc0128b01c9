package backlog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/pipeline"
	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
	"github.com/stompd/stompd/queue/internal/timers"
)

// rig is an index on a real ledger, beside plain lists of its messages.
type rig struct {
	t       *testing.T
	ledger  ledger.Ledger
	log     journal.Log
	commits *pipeline.Pipeline
	shared  Shared
	index   Index

	number         uint64
	pending, ready []Place
	out            []*Slot
}

func (r *rig) ok(err error) bool {
	if err != nil {
		r.t.Fatal(err)
	}
	return true
}

func newRig(t *testing.T, maxReadAhead int) *rig {
	r := &rig{t: t, commits: pipeline.New(new(timers.Clock))}
	store, err := journal.Open(journal.Options{Dir: "data", FS: vfs.NewMem(), Machine: &r.ledger})
	r.ok(err)
	t.Cleanup(func() { r.ok(store.Close()) })
	r.log, err = store.Standalone()
	r.ok(err)
	contents, err := r.ledger.Watch()
	r.ok(err)
	r.shared = Shared{
		Disk: contents.Disk, Budget: scheduler.New(scheduler.Step, nil), OK: r.ok,
		MaxWeight: 1 << 20, MaxReadAhead: maxReadAhead,
	}
	r.index.Init(&r.shared)
	r.index.Queue = 1
	r.commits.Declare(&record.Declaration{ID: 1, Kind: 1, Name: "q"})
	return r
}

func (r *rig) send(rank uint64) {
	r.number++
	var m record.Message
	r.commits.Store(&record.Stored{Number: r.number, Rank: rank, Queues: []uint64{1}, Size: m.Size()}, &m)
	r.pending = append(r.pending, Place{rank, r.number})
}

// commit calls meanwhile when the ledger has the commit, but it is not yet released.
func (r *rig) commit(meanwhile func()) {
	r.commits.Nothing()
	r.ok(r.log.Append(r.commits.Take()))
	meanwhile()
	r.ledger.Tell(math.MaxInt, func(news *ledger.News) {
		r.shared.Released = news.Position
		for _, fresh := range news.Runs {
			r.index.Arrive(fresh)
		}
	})
	r.commits.Release(func() bool { return true })
	r.ready = append(r.ready, r.pending...)
	r.pending = nil
}

// take demands that a cursor which wants everything gives the first ready message.
func (r *rig) take(c *Cursor) {
	for s := c.NextReturn(); s != nil; s = c.NextReturn() {
		c.PassReturn(s, s.State() == Ready)
	}
	s := c.Head()
	for ; s != nil && s.State() != Ready; s = c.Head() {
		c.Pass()
	}
	if s == nil && len(r.ready) == 0 {
		return
	}
	slices.SortFunc(r.ready, Place.Compare)
	if s == nil || len(r.ready) == 0 || s.Place() != r.ready[0] {
		r.t.Fatalf("got %+v, want the first of %v", s, r.ready)
	}
	r.ready = r.ready[1:]
	s.Hold()
	s.Become(Out)
	c.Pass()
	r.out = append(r.out, s)
}

func (r *rig) conclude(at int, state State) {
	s := r.out[at]
	r.out = slices.Delete(r.out, at, at+1)
	if state == Settled {
		r.commits.Settle(s.Ref())
		s.Pin(r.commits)
	} else {
		r.ready = append(r.ready, s.Place())
	}
	s.Become(state)
	s.Drop()
}

func (r *rig) checkWalk() {
	walk := r.index.Walk(r.index.Key(Place{}), r.index.End())
	defer walk.Close()
	var got []Place
	for s := walk.Head(); s != nil; s = walk.Head() {
		if s.Waiting() {
			got = append(got, s.Place())
		}
		walk.Pass()
	}
	slices.SortFunc(r.ready, Place.Compare)
	if !slices.Equal(got, r.ready) || r.index.Stored.Messages != int64(len(r.ready)+len(r.out)) {
		r.t.Fatalf("a walk gave %v of %d messages, want %v", got, r.index.Stored.Messages, r.ready)
	}
}

func TestCursorsAndWalksAgreeWithAPlainList(t *testing.T) {
	for seed, maxReadAhead := range []int{0, 4, 10, 30, 1 << 20} {
		t.Run(fmt.Sprint("read-ahead of ", maxReadAhead), func(t *testing.T) {
			r, random := newRig(t, maxReadAhead), rand.New(rand.NewPCG(uint64(seed), 0))
			cursors := []*Cursor{r.index.NewCursor(), r.index.NewCursor()}
			for range 3000 {
				which := random.IntN(len(cursors))
				switch n := random.IntN(100); {
				case n < 20:
					r.send(random.Uint64N(3))
				case n < 26:
					r.commit(func() {
						r.take(cursors[which])
						r.checkWalk()
					})
				case n < 27:
					cursors[which].Close()
					cursors[which] = r.index.NewCursor()
				case n < 60 || len(r.out) == 0:
					r.take(cursors[which])
				case n < 78:
					r.conclude(random.IntN(len(r.out)), Ready)
				default:
					r.conclude(random.IntN(len(r.out)), Settled)
				}
			}
			for len(r.out) > 0 {
				r.conclude(0, Ready)
			}
			for _, c := range cursors {
				c.Close()
			}
			r.commit(r.checkWalk)
			if r.shared.Weight != 0 || r.shared.ReadAhead != 0 {
				t.Fatalf("a weight of %d is left, and %d read ahead", r.shared.Weight, r.shared.ReadAhead)
			}
		})
	}
}

func TestAPublishedMessageIsKeptOnceUntilItsLastSubscriberIsDone(t *testing.T) {
	shared := Shared{Budget: scheduler.New(scheduler.Step, nil)}
	var all, odd Index
	all.InitBuffer(&shared)
	odd.InitBuffer(&shared)
	for number := range uint64(4) {
		p := shared.Published.Publish(fmt.Append(nil, number), number, 0, 0)
		all.Buffer(p)
		if number%2 == 1 {
			odd.Buffer(p)
		}
	}
	all.DropBuffer()
	if want := 2 * (1 + linkBytes + stretchBytes); shared.Published.Bytes != want {
		t.Fatalf("%d bytes are kept, want %d", shared.Published.Bytes, want)
	}
	got := ""
	c := odd.NewCursor()
	for s := c.Head(); s != nil; s = c.Head() {
		got += string(s.Published())
		s.Become(Settled)
		c.Pass()
	}
	if got != "13" || shared.Published.Bytes != 0 || shared.Weight != 0 {
		t.Fatalf("got %q, and %d bytes are left", got, shared.Published.Bytes)
	}
}
