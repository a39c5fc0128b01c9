package ha

import (
	"fmt"
	"slices"

	"github.com/stompd/stompd/ha/internal/link"
	"github.com/stompd/stompd/ha/internal/replica"
	"github.com/stompd/stompd/internal/journal"
)

// The stages of a flight, in order.
const (
	stageWritten = iota
	stageDurable
	stageApplied
	stages
)

// flight is one commit of the broker's, from Start until it is applied.
type flight struct {
	over    <-chan struct{}
	reached [stages]chan struct{}

	// The loop's.
	payloads [][]byte // until they are proposed
	last     uint64   // the index of the last payload, from then on
}

// flights is an epoch's commits that are not applied yet, oldest first. The broker bounds how many
// there are. Each count is of those at the front that have come so far, so the loop looks only at
// the next of each.
type flights struct {
	all      []*flight
	proposed int
	reached  [stages]int
}

func (e *epoch) Append(payloads [][]byte) error {
	f, err := e.Start(payloads)
	if err != nil {
		return err
	}
	return f.Applied()
}

func (e *epoch) Start(payloads [][]byte) (journal.Flight, error) {
	if i := slices.IndexFunc(payloads, func(p []byte) bool { return len(p) > link.MaxEntryBytes }); i >= 0 {
		return nil, fmt.Errorf("an entry of %d bytes is too large to replicate: keep max-body-size and max-transaction-size under 1GiB", len(payloads[i]))
	}
	if err := e.prepare(payloads); err != nil {
		return nil, err
	}
	// The list is copied because the loop may still look at it after the epoch has ended.
	f := &flight{over: e.over.Done(), payloads: slices.Clone(payloads)}
	for stage := range f.reached {
		f.reached[stage] = make(chan struct{})
	}
	e.node.post(func() { e.flights.all = append(e.flights.all, f) })
	return f, nil
}

func (f *flight) Written() error { return f.await(stageWritten) }
func (f *flight) Durable() error { return f.await(stageDurable) }
func (f *flight) Applied() error { return f.await(stageApplied) }

func (f *flight) await(stage int) error {
	select {
	case <-f.reached[stage]:
		return nil
	case <-f.over:
		return journal.ErrEpochOver
	}
}

// propose hands the replica the flights that wait.
func (n *Node) propose() {
	e := n.epoch
	if e == nil || n.replica.Epoch() != e.number {
		return
	}
	for fs := &e.flights; fs.proposed < len(fs.all) && !n.replica.Throttled(); fs.proposed++ {
		f := fs.all[fs.proposed]
		last, err := n.replica.Propose(f.payloads)
		if err != nil {
			n.replica.Resign() // which ends the epoch, and so every flight
			return
		}
		f.last = last
		f.payloads = nil
	}
}

// follow tells each flight of the stages that it has reached, and forgets those that are applied.
func (fs *flights) follow(r *replica.Replica) {
	upTo := [stages]uint64{stageWritten: r.Synced(), stageDurable: r.Confirmed(), stageApplied: r.Applied()}
	candidates := fs.proposed
	for stage, index := range upTo {
		for fs.reached[stage] < candidates && fs.all[fs.reached[stage]].last <= index {
			close(fs.all[fs.reached[stage]].reached[stage])
			fs.reached[stage]++
		}
		candidates = fs.reached[stage]
	}
	done := fs.reached[stageApplied]
	fs.all = slices.Delete(fs.all, 0, done)
	fs.proposed -= done
	for stage := range fs.reached {
		fs.reached[stage] -= done
	}
}

// newest returns the last index that has been proposed and is not applied, or 0.
func (fs *flights) newest() uint64 {
	if fs.proposed == 0 {
		return 0
	}
	return fs.all[fs.proposed-1].last
}
