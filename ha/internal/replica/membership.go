package replica

import (
	"encoding/json"
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
)

// Membership says who belongs to a cluster. It is stored, and sent in snapshots, as JSON. Its
// slices are never changed in place.
type Membership struct {
	Cluster uint64 `json:"cluster"`
	// Supersedes lists the clusters that force-promote ended on the way to this one.
	Supersedes []uint64 `json:"supersedes,omitempty"`
	// Index is the entry that last changed the membership.
	Index uint64 `json:"index"`
	// Formed is set once clients may be served.
	Formed   bool     `json:"formed"`
	Seats    []Seat   `json:"seats"`
	Voters   []uint64 `json:"voters"`
	Outgoing []uint64 `json:"outgoing,omitempty"` // the voters before a joint change
	Learners []uint64 `json:"learners,omitempty"`
}

// Seat ties a Raft id to a name. A name has two seats while a wiped node replaces its old self.
type Seat struct {
	ID   uint64 `json:"id"`
	Name string `json:"name"`
}

// Founding returns the membership of a new cluster, whose sole voter is its founder.
func Founding(cluster, index uint64, founder Seat) Membership {
	return Membership{Cluster: cluster, Index: index, Seats: []Seat{founder}, Voters: []uint64{founder.ID}}
}

// Encode returns the stored form.
func (m Membership) Encode() []byte {
	data, _ := json.Marshal(m) // numbers and strings cannot fail
	return data
}

// DecodeMembership reads the stored form. No data is no membership.
func DecodeMembership(data []byte) (m Membership, err error) {
	if len(data) == 0 {
		return m, nil
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("reading the cluster's membership: %w", err)
	}
	return m, nil
}

func (m Membership) confState() *pb.ConfState {
	return pb.EnsureConfState(&pb.ConfState{Voters: m.Voters, VotersOutgoing: m.Outgoing, Learners: m.Learners})
}

// changed returns the membership after the entry at index led Raft to conf. A change that adds a
// learner carries its name.
func (m Membership) changed(index uint64, change *pb.ConfChangeV2, conf *pb.ConfState) Membership {
	m.Index = index
	m.Formed = m.Formed || change.LeaveJoint()
	m.Voters = conf.GetVoters()
	m.Outgoing = conf.GetVotersOutgoing()
	m.Learners = conf.GetLearners()
	seats := slices.Clone(m.Seats)
	if name := change.GetContext(); len(name) > 0 {
		seats = append(seats, Seat{ID: change.GetChanges()[0].GetNodeId(), Name: string(name)})
	}
	m.Seats = slices.DeleteFunc(seats, func(s Seat) bool { return !m.votes(s.ID) && !m.learns(s.ID) })
	return m
}

func (m Membership) joint() bool           { return len(m.Outgoing) > 0 }
func (m Membership) learns(id uint64) bool { return slices.Contains(m.Learners, id) }

func (m Membership) votes(id uint64) bool {
	return slices.Contains(m.Voters, id) || slices.Contains(m.Outgoing, id)
}

func (m Membership) ids() []uint64 {
	ids := make([]uint64, len(m.Seats))
	for i, s := range m.Seats {
		ids[i] = s.ID
	}
	return ids
}

// find returns the id among ids that is seated under name, or 0.
func (m Membership) find(name string, ids []uint64) uint64 {
	for _, s := range m.Seats {
		if s.Name == name && slices.Contains(ids, s.ID) {
			return s.ID
		}
	}
	return 0
}
