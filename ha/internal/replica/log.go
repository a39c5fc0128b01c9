package replica

import (
	"sort"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	// Applied entries are cached up to the first size, and any at all up to the second.
	appliedCacheBytes = 16 << 20
	maxCacheBytes     = 128 << 20
	// entryOverhead is added to each entry's size, so that a byte budget also bounds their number.
	entryOverhead = 256
)

// logView is the log as the finished jobs left it, and Raft's Storage. It knows every term and
// size and caches the newest entries, so that only a member catching up causes a read.
type logView struct {
	host    Host
	initial HardState
	floor   Position
	slots   []slot      // for the entries above the floor
	base    uint64      // the running size at the floor
	cache   []*pb.Entry // a suffix of the log
	applied uint64
	members Membership // as of applied
	// changing is set while Raft already uses a newer membership, which a snapshot would lack.
	changing bool
}

type slot struct {
	term uint64
	end  uint64 // the running size of the log after this entry
}

func newLogView(host Host, s Stored) *logView {
	v := &logView{host: host, initial: s.Hard, floor: s.Floor, applied: s.Applied, members: s.Members}
	for _, e := range s.Tail {
		v.push(e.Term, e.Size)
	}
	return v
}

func (v *logView) push(term, size uint64) {
	v.slots = append(v.slots, slot{term: term, end: v.sizeAt(v.last()) + size + entryOverhead})
}

func (v *logView) last() uint64 { return v.floor.Index + uint64(len(v.slots)) }

// sizeAt is the running size after index, or after the nearest entry that the log has.
func (v *logView) sizeAt(index uint64) uint64 {
	index = min(index, v.last())
	if index <= v.floor.Index {
		return v.base
	}
	return v.slots[index-v.floor.Index-1].end
}

// lowestWithin returns the lowest floor that keeps at most budget bytes up to index.
func (v *logView) lowestWithin(index, budget uint64) uint64 {
	end := v.sizeAt(index)
	return v.floor.Index + uint64(sort.Search(len(v.slots), func(i int) bool {
		return v.sizeAt(v.floor.Index+uint64(i))+budget >= end
	}))
}

// firstAfter returns the first entry that ends at least size bytes after index, or else the one after the last.
func (v *logView) firstAfter(index, size uint64) uint64 {
	end := v.sizeAt(index) + size
	return v.floor.Index + 1 + uint64(sort.Search(len(v.slots), func(i int) bool { return v.slots[i].end >= end }))
}

func (v *logView) record(job *Job) {
	if job.Reset != nil {
		v.floor = job.Reset.Position
		v.applied = job.Reset.Index
		v.members = job.Reset.Members
		v.slots = nil
		v.cache = nil
	}
	if len(job.Append) > 0 {
		v.append(job.Append)
	}
	if len(job.Apply) > 0 {
		v.applied = job.Apply[len(job.Apply)-1].GetIndex()
	}
	if job.Members != nil {
		v.members = *job.Members
	}
	v.trimCache()
}

func (v *logView) append(entries []*pb.Entry) {
	overwritten := int(v.last() + 1 - entries[0].GetIndex())
	v.slots = v.slots[:len(v.slots)-overwritten]
	v.cache = append(v.cache[:max(0, len(v.cache)-overwritten)], entries...)
	for _, e := range entries {
		v.push(e.GetTerm(), uint64(len(e.GetData())))
	}
}

func (v *logView) trimCache() {
	for len(v.cache) > 0 {
		index := v.cache[0].GetIndex()
		size := v.sizeAt(v.last()) - v.sizeAt(index-1)
		if index > v.floor.Index && (size <= appliedCacheBytes || index > v.applied && size <= maxCacheBytes) {
			return
		}
		v.cache[0] = nil
		v.cache = v.cache[1:]
	}
}

func (v *logView) raiseFloor(index uint64) {
	n := index - v.floor.Index
	v.floor = Position{Index: index, Term: v.slots[n-1].term}
	v.base = v.slots[n-1].end
	v.slots = v.slots[n:]
	v.trimCache()
}

func (v *logView) InitialState() (*pb.HardState, *pb.ConfState, error) {
	h := v.initial
	return &pb.HardState{Term: &h.Term, Vote: &h.Vote, Commit: &h.Commit}, v.members.confState(), nil
}

func (v *logView) FirstIndex() (uint64, error) { return v.floor.Index + 1, nil }
func (v *logView) LastIndex() (uint64, error)  { return v.last(), nil }

func (v *logView) Term(index uint64) (uint64, error) {
	switch {
	case index < v.floor.Index:
		return 0, raft.ErrCompacted
	case index == v.floor.Index:
		return v.floor.Term, nil
	case index > v.last():
		return 0, raft.ErrUnavailable
	}
	return v.slots[index-v.floor.Index-1].term, nil
}

func (v *logView) Entries(lo, hi, maxSize uint64) ([]*pb.Entry, error) {
	if lo <= v.floor.Index {
		return nil, raft.ErrCompacted
	}
	if hi > v.last()+1 {
		return nil, raft.ErrUnavailable
	}
	end := lo + 1
	for end < hi && v.sizeAt(end)-v.sizeAt(lo-1) <= maxSize {
		end++
	}
	cached := v.last() + 1 - uint64(len(v.cache))
	var entries []*pb.Entry
	if lo < cached {
		var err error
		entries, err = v.host.ReadEntries(lo, min(end, cached))
		if err != nil {
			return nil, err
		}
	}
	if end > cached {
		entries = append(entries, v.cache[max(lo, cached)-cached:end-cached]...)
	}
	return entries, nil
}

func (v *logView) Snapshot() (*pb.Snapshot, error) {
	term, err := v.Term(v.applied)
	if err != nil || v.changing {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return Checkpoint{Position: Position{Index: v.applied, Term: term}, Members: v.members}.snapshot(), nil
}
