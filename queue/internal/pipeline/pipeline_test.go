package pipeline

import (
	"testing"

	"github.com/stompd/stompd/queue/internal/record"
	"github.com/stompd/stompd/queue/internal/timers"
)

// diary notes what the pipeline does with it.
type diary struct{ text string }

func (d *diary) Weight() int { return 1 }
func (d *diary) Drop()       { d.text += "drop " }
func (d *diary) Wake()       { d.text += "wake " }

func (d *diary) note(word string) func() { return func() { d.text += word + " " } }

func TestNothingGoesOnBeforeItsCommitIsReleased(t *testing.T) {
	p, d := New(new(timers.Clock)), new(diary)
	learn := func() bool {
		d.text += "release "
		return true
	}
	p.After(d.note("idle"))
	p.Remove(1)
	p.Pin(d)
	p.After(d.note("gathering"))
	p.AwaitRoom(d)
	p.Take()
	p.After(d.note("syncing"))
	p.Remove(2)
	p.After(d.note("next"))
	p.Release(learn)
	if p.Barrier() != 2 || p.Durable() != 1 {
		t.Fatalf("the barrier is %d, and %d is durable", p.Barrier(), p.Durable())
	}
	p.Take()
	p.Release(learn)
	if d.text != "idle wake release gathering syncing drop release next " {
		t.Fatal(d.text)
	}
}

func TestEachAckWaitsItsOwnTimeForASync(t *testing.T) {
	clock := new(timers.Clock)
	p := New(clock)
	p.Settle(record.Ref{})
	p.Due()
	p.Take()
	clock.Now += SettleWaitMs - 1
	p.Settle(record.Ref{})
	if p.Due() || clock.Next() != clock.Now+SettleWaitMs {
		t.Fatalf("at %d the wait of a new ack ends at %d", clock.Now, clock.Next())
	}
}

func TestACutInsideAtomicallyPanics(t *testing.T) {
	for name, cut := range map[string]func(*Pipeline){
		"Boundary":       func(p *Pipeline) { p.Boundary(0) },
		"BoundaryBefore": func(p *Pipeline) { p.BoundaryBefore(0, nil) },
		"Take":           func(p *Pipeline) { p.Take() },
	} {
		t.Run(name, func(t *testing.T) {
			p := New(new(timers.Clock))
			p.Atomically(func() {})
			cut(p)
			defer func() {
				if recover() == nil {
					t.Fatal("no panic")
				}
			}()
			p.Atomically(func() {
				p.Atomically(func() {})
				cut(p)
			})
		})
	}
}

func TestTheLevelsStopHeavySendersThenLightOnesThenDispatch(t *testing.T) {
	p := New(new(timers.Clock))
	var heavy, light Share
	fillUntil := func(reached func() bool) {
		for !reached() {
			before := p.Cost().Total
			p.Declare(&record.Declaration{})
			p.Credit(&heavy, before)
		}
	}
	fillUntil(p.Full)
	if !p.FullFor(&heavy) || p.FullFor(&light) {
		t.Fatal("a full commit must stop the heavy sender alone")
	}
	fillUntil(func() bool { return p.FullFor(&light) })
	if p.Jammed() {
		t.Fatal("dispatch stops with the light sender")
	}
	fillUntil(p.Jammed)
	p.Take()
	if p.FullFor(&light) || p.Jammed() || !p.FullFor(&heavy) {
		t.Fatal("while so dear a commit runs, the next must have room for all but the heavy sender")
	}
	p.Release(func() bool { return true })
	if p.FullFor(&heavy) {
		t.Fatal("the next commit has no room")
	}
}

func TestSmallCommitsAreConfirmedPastADearOneButNotForEver(t *testing.T) {
	p, d := New(new(timers.Clock)), new(diary)
	var heavy, light Share
	p.Store(&record.Stored{Number: 7, Queues: make([]uint64, overfullCost/50)}, new(record.Message))
	p.Credit(&heavy, 0)
	p.Take()
	p.Confirm()
	p.AfterDurable(d.note("seen"))
	commits := 1
	for p.Remove(1); p.Due(); p.Remove(1) {
		if !p.FullFor(&heavy) || p.FullFor(&light) {
			t.Fatalf("after %d commits, the heavy sender alone must wait", commits)
		}
		p.Take()
		p.Confirm()
		commits++
	}
	if commits < 100 || commits > MaxTaken || p.Take() != nil || p.DurablePosition() != 7 {
		t.Fatalf("%d commits were taken, up to position %d", commits, p.DurablePosition())
	}
	p.AwaitCatchUp(d)
	for range commits {
		if p.Due() {
			t.Fatal("a commit is due before the pipeline has caught up")
		}
		p.Release(func() bool { return true })
	}
	if p.Behind() || !p.Due() || p.FullFor(&heavy) || d.text != "seen wake " {
		t.Fatalf("it has not caught up: %q", d.text)
	}
}
