package ha

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/stompd/stompd/ha/internal/replica"
	"github.com/stompd/stompd/internal/journal"
)

// A member keeps three values beside its journal, all part of the directory's format:
//
//	journal.LocalMember  its identity, in JSON
//	"membership"         the cluster's membership as of the applied position, in JSON
//	"hard"               term, vote and commit, 8 bytes each, big-endian
//
// The first two appear in the write that founds the cluster or installs a first snapshot. Until
// then the directory has promised nobody anything, and takes a new id at each start.
const (
	localMembership = "membership"
	localHard       = "hard"
)

type identity struct {
	ID      uint64   `json:"id"`
	Name    string   `json:"name"`
	Names   []string `json:"names"`
	Witness string   `json:"witness,omitempty"`
	// Promoting is set while ForcePromote is at work.
	Promoting bool `json:"promoting,omitempty"`
}

// newID returns a random id that Raft does not reserve.
func newID() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:])>>1 | 1
}

func (i identity) String() string {
	text := fmt.Sprintf("member %s of %s", i.Name, strings.Join(slices.Sorted(slices.Values(i.Names)), ", "))
	if i.Witness != "" {
		text += " with witness " + i.Witness
	}
	return text
}

func (i identity) locals(hard replica.HardState, members replica.Membership) []journal.Local {
	text, _ := json.Marshal(i) // numbers and strings cannot fail
	return []journal.Local{{Name: journal.LocalMember, Value: text}, hardLocal(hard), membershipLocal(members)}
}

func hardLocal(h replica.HardState) journal.Local {
	value, _ := binary.Append(nil, binary.BigEndian, h) // a struct of numbers cannot fail
	return journal.Local{Name: localHard, Value: value}
}

func membershipLocal(m replica.Membership) journal.Local {
	return journal.Local{Name: localMembership, Value: m.Encode()}
}

// readMember returns what a member's directory holds. The identity is zero for any other.
func readMember(store *journal.Store) (who identity, s replica.Stored, err error) {
	member, err := store.ReadLocal(journal.LocalMember)
	if member == nil || err != nil {
		return who, s, err
	}
	hard, hardErr := store.ReadLocal(localHard)
	members, membersErr := store.ReadLocal(localMembership)
	if err := errors.Join(hardErr, membersErr); err != nil {
		return who, s, err
	}
	s.Members, membersErr = replica.DecodeMembership(members)
	_, hardErr = binary.Decode(hard, binary.BigEndian, &s.Hard)
	if err := errors.Join(json.Unmarshal(member, &who), hardErr, membersErr); err != nil {
		return who, s, fmt.Errorf("%w: %w", journal.ErrDamaged, err)
	}
	s.ID = who.ID
	s.Floor = replica.Position(store.Floor())
	s.Applied = store.Applied().Index
	if s.Hard.Commit < s.Applied || s.Hard.Commit > store.Last().Index {
		return who, s, fmt.Errorf("%w: its commit position %d is outside its journal", journal.ErrDamaged, s.Hard.Commit)
	}
	return who, s, store.Survey(func(e journal.Stored) {
		s.Tail = append(s.Tail, replica.EntryInfo{Term: e.Term, Size: uint64(len(e.Data))})
	})
}

// load returns what the directory holds, if it may serve as the member described.
func load(store *journal.Store, as identity) (s replica.Stored, err error) {
	who, s, err := readMember(store)
	switch {
	case err != nil:
		return s, err
	case who.ID == 0:
		return loadOutsider(store, as)
	case who.Promoting:
		return s, errors.New("stompd cluster force-promote was interrupted: run it again")
	case who.String() != as.String():
		return s, fmt.Errorf("it is that of %s, but was started as %s. Correct --node, --cluster and --witness, or give --data an empty directory", who, as)
	}
	return s, nil
}

// loadOutsider takes a directory that is empty, or has been run alone.
func loadOutsider(store *journal.Store, as identity) (s replica.Stored, err error) {
	last := store.Last()
	if last.Index > 0 && as.Name == as.Witness {
		return s, errors.New("it holds the data of a broker, and a witness holds none. Give --data an empty directory")
	}
	if err := store.Replay(last.Index); err != nil {
		return s, err
	}
	s = replica.Stored{
		ID: newID(), Floor: replica.Position(last), Applied: last.Index,
		Hard: replica.HardState{Term: last.Term, Commit: last.Index},
	}
	s.Retired, err = store.HasSetAside()
	return s, err
}

func toStored(entries []*pb.Entry) []journal.Stored {
	stored := make([]journal.Stored, len(entries))
	for i, e := range entries {
		stored[i] = journal.Stored{Index: e.GetIndex(), Term: e.GetTerm(), Type: uint8(e.GetType()), Data: e.GetData()}
	}
	return stored
}

func fromStored(stored []journal.Stored) []*pb.Entry {
	entries := make([]*pb.Entry, len(stored))
	for i, e := range stored {
		entries[i] = &pb.Entry{Index: new(e.Index), Term: new(e.Term), Type: pb.EntryType(e.Type).Enum(), Data: e.Data}
	}
	return entries
}

// noMachine is the witness's. Its entries are all empty.
type noMachine struct{}

func (noMachine) Load(journal.Source) error                          { return nil }
func (noMachine) Holds(uint64) (bool, error)                         { return false, nil }
func (noMachine) HeldBytes() uint64                                  { return 0 }
func (noMachine) Tidy(*pebble.Batch, uint64) ([]uint64, bool, error) { return nil, false, nil }

func (noMachine) Apply(*pebble.Batch, []journal.Entry) ([]uint64, error) {
	return nil, errors.New("a payload reached the witness")
}
