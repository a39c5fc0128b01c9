package idcache

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/loader"
	"github.com/stompd/stompd/queue/internal/pipeline"
	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/scheduler"
	"github.com/stompd/stompd/queue/internal/timers"
)

const size = 2 * smallRingIDs

var (
	key    = record.RingKey{Kind: 1, Name: "orders"}
	policy = Policy{Size: size, Persist: true}
)

// rig is caches on a real ledger, and a Waiter.
type rig struct {
	*Caches
	t     *testing.T
	log   journal.Log
	woken bool
}

func (r *rig) Wake() { r.woken = true }

func (r *rig) ok(err error) bool {
	if err != nil {
		r.t.Fatal(err)
	}
	return true
}

func idAt(position uint64) dupdetect.ID { return dupdetect.Digest(fmt.Append(nil, position)) }

// newRig has ten ids more remembered than the ring keeps, and leaves it open and uncommitted.
func newRig(t *testing.T) (*rig, *Ring) {
	r, l, clock := &rig{t: t}, new(ledger.Ledger), new(timers.Clock)
	store, err := journal.Open(journal.Options{Dir: "data", FS: vfs.NewMem(), Machine: l})
	r.ok(err)
	t.Cleanup(func() { r.ok(store.Close()) })
	r.log, err = store.Standalone()
	r.ok(err)
	contents, err := l.Watch()
	r.ok(err)
	r.Caches = New(Parts{
		Disk: contents.Disk, Commits: pipeline.New(clock), Clock: clock, Loader: new(loader.Loader),
		Budget: scheduler.New(scheduler.Step, nil), OK: r.ok,
	}, 1<<20, contents.Meta)
	ring := r.Open(key, policy)
	for position := uint64(1); position <= size+10; position++ {
		r.Remember(ring, idAt(position), position, policy)
	}
	return r, ring
}

func (r *rig) commit() {
	r.ok(r.log.Append(r.parts.Commits.Take()))
	r.parts.Commits.Release(func() bool { return true })
}

func (r *rig) unloads() bool {
	r.Unload(key)
	return r.Len() == 0 && r.Bytes() == 0
}

func TestARingUnloadsOnlyWhenDurableAndClosedAndComesBackWhole(t *testing.T) {
	r, ring := newRig(t)
	ring.Close()
	if r.unloads() {
		t.Fatal("it went before its commit")
	}
	r.Open(key, policy)
	r.commit()
	if r.unloads() {
		t.Fatal("it went while open")
	}
	ring.Close()
	if !r.unloads() {
		t.Fatal("it stays")
	}
	ring = r.Open(key, policy)
	if ring.Ready(r) || r.Loaded(key) != nil {
		t.Fatal("a large ring was loaded under the lock")
	}
	job := r.parts.Loader.Next()
	r.ok(r.parts.Loader.Finish(job, job.Read()))
	if !r.woken || !ring.Ready(r) || ring.Horizon() < 10 {
		t.Fatalf("woken: %t, with a horizon of %d", r.woken, ring.Horizon())
	}
	for position := uint64(1); position <= size+10; position++ {
		if ring.Contains(idAt(position)) != (position > 10) {
			t.Fatalf("it is wrong about id %d", position)
		}
	}
}

func TestARingDroppedWhileItLoadsStaysEmptyAndKeepsItsHorizon(t *testing.T) {
	r, ring := newRig(t)
	ring.Close()
	r.commit()
	r.Unload(key)
	ring = r.Open(key, policy)
	ring.Ready(r)
	job := r.parts.Loader.Next()
	r.ok(job.Read())
	r.Drop(key, true)
	r.ok(r.parts.Loader.Finish(job, nil))
	if !r.woken || ring.Len() != 0 || ring.Horizon() != size+10 {
		t.Fatalf("woken: %t, with %d ids and a horizon of %d", r.woken, ring.Len(), ring.Horizon())
	}
	ring.Close()
	r.commit()
	if r.Exists(key) || r.Open(key, policy).Horizon() != size+10 {
		t.Fatal("the ring is left, or its horizon fell")
	}
}
