package ha

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/stompd/stompd/ha/internal/link"
	"github.com/stompd/stompd/ha/internal/replica"
)

// readFailure unwinds the loop through Raft, which has no way to pass a storage error on.
type readFailure struct{ error }

// loop feeds the replica until the node stops or the replica fails.
func (n *Node) loop() (err error) {
	defer func() {
		if p := recover(); p != nil {
			failure, ok := p.(readFailure)
			if !ok {
				panic(p)
			}
			err = fmt.Errorf("reading the journal: %w", failure.error)
		}
	}()
	ticker := time.NewTicker(replica.TickInterval)
	defer ticker.Stop()
	for n.replica.Err() == nil {
		select {
		case <-n.ctx.Done():
			return nil
		case input := <-n.inbox:
			input()
			n.drainInbox()
		case <-ticker.C:
			n.drainInbox() // first, so that a node which was starved of CPU does not take that for silence
			n.replica.Tick()
			n.ticked.Store(true)
			n.replica.SetDiskFull(n.disk.store.Full())
			n.otherDiskFull.Store(n.replica.OtherDiskFull())
			n.founded.Store(n.replica.Founded())
			n.narrate()
		}
		n.propose()
		n.replica.Flush()
		n.followEpoch()
		n.followRoute()
		n.cancelExports()
	}
	return n.replica.Err()
}

func (n *Node) drainInbox() {
	for range len(n.inbox) {
		(<-n.inbox)()
	}
}

// post has the loop run f, unless the node stops first.
func (n *Node) post(f func()) {
	select {
	case n.inbox <- f:
	case <-n.ctx.Done():
	}
}

// ask has the loop run f, and returns its result. f never runs after ask has returned.
func ask[T any](n *Node, f func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	answer := make(chan result, 1)
	n.post(func() {
		value, err := f()
		answer <- result{value, err}
	})
	select {
	case r := <-answer:
		return r.value, r.err
	case <-n.loopEnded:
		return *new(T), errStopped
	}
}

// host carries out what the replica asks for, on the loop.
type host struct{ *Node }

func (h host) Send(to string, m replica.Message) bool { return h.mesh.Send(to, m) }

func (h host) Submit(j *replica.Job) {
	queued := job{Job: j}
	if j.Install {
		queued.offer, h.offer = h.offer, nil
	}
	if e := h.epoch; e != nil && (j.Install || len(j.Apply) > 0 && j.Apply[len(j.Apply)-1].GetTerm() > e.number) {
		queued.after = e.ended
	}
	h.disk.submit(queued)
}

func (h host) ReadEntries(lo, hi uint64) ([]*pb.Entry, error) {
	stored, err := h.disk.store.Entries(lo, hi, math.MaxUint64)
	if err != nil {
		panic(readFailure{err})
	}
	return fromStored(stored), nil
}

// linkState is the link from this node to another.
type linkState struct {
	err          error  // nil while it works
	disagreement string // between the two member lists
	// up ends when the link that works now, or will next, is lost.
	up   context.Context
	lose context.CancelFunc
}

var errNotDialled = errors.New("not dialled yet")

func (n *Node) linkTo(name string) *linkState {
	if n.links[name] == nil {
		l := &linkState{err: errNotDialled}
		l.up, l.lose = context.WithCancel(n.ctx)
		n.links[name] = l
	}
	return n.links[name]
}

// linkHandler takes what comes from the mesh to the loop.
type linkHandler struct{ *Node }

func (h linkHandler) Receive(from string, m replica.Message) {
	if m.Raft.GetSnapshot() != nil && !m.Stripped {
		return // one with state comes only at the head of its stream
	}
	h.post(func() { h.replica.Receive(from, m) })
}

func (h linkHandler) LinkChanged(to string, err error) {
	h.post(func() {
		l := h.linkTo(to)
		h.narrateLink(to, l.err, err)
		if l.err == nil && err != nil {
			l.lose()
			l.up, l.lose = context.WithCancel(h.ctx)
		}
		if l.err = err; err == nil {
			h.replica.LinkUp(to)
		} else {
			h.replica.LinkLost(to)
		}
	})
}

func (h linkHandler) Compared(from string, disagreement error) {
	h.post(func() {
		l := h.linkTo(from)
		if disagreement == nil {
			l.disagreement = ""
		} else if l.disagreement != disagreement.Error() {
			l.disagreement = disagreement.Error()
			h.log.Warn().Str("member", from).Msg(l.disagreement)
		}
	})
}

func (h linkHandler) Admit(hello link.Hello) error {
	switch {
	case (hello.Purpose == link.Relay || hello.Purpose == link.Forward) && h.route.Load().brokerFor(hello.Client.Epoch) == nil:
		return replica.ErrNotLive
	case hello.Purpose == link.Snapshot && (h.isWitness() || h.receiving.Load()):
		return fmt.Errorf("%s cannot take a snapshot now", h.cfg.Node)
	case !slices.Contains([]link.Purpose{link.Relay, link.Forward, link.Snapshot, link.Handover, link.Profile}, hello.Purpose):
		return fmt.Errorf("%s knows no links for %q", h.cfg.Node, hello.Purpose)
	}
	return nil
}

func (h linkHandler) Serve(conn *link.Conn, hello link.Hello) {
	switch hello.Purpose {
	case link.Relay:
		h.serveRelayed(conn, hello)
	case link.Forward:
		h.serveForwarded(conn, hello)
	case link.Profile:
		h.serveProfile(conn)
	case link.Handover:
		h.serveHandover(conn)
	case link.Snapshot:
		if err := h.receiveSnapshot(conn, hello.From); err != nil && h.ctx.Err() == nil {
			h.log.Warn().Err(err).Str("from", hello.From).Msg("receiving a snapshot failed")
		}
	}
}
