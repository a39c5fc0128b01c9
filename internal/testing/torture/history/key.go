package history

// Key names a message. The messages of a stream are sent in the order of Seq. All else about a
// message follows from its key: its body, its lane and its group.
type Key struct{ Stream, Seq uint32 }

// LaneCount is how many values a message's lane may have.
const LaneCount = 4

// Lane is the property that selectors read.
func (k Key) Lane() uint32 { return k.Seq % LaneCount }

// Lanes is a set with a bit for each lane.
type Lanes uint8

// AllLanes has every message.
const AllLanes Lanes = 1<<LaneCount - 1

// Has reports whether a message is in one of the lanes.
func (l Lanes) Has(k Key) bool { return l>>k.Lane()&1 != 0 }

// Group returns the key of the first message of k's group. Two groups last as long as their stream.
// The others are short, so that a consumer that comes late gets some too.
func (k Key) Group() Key {
	const shortGroupSpan = 64
	first := Key{k.Stream, k.Lane()}
	if k.Lane() >= 2 {
		first.Seq += k.Seq - k.Seq%shortGroupSpan
	}
	return first
}

// keySet holds, for each stream, whether it has each Seq.
type keySet map[uint32][]bool

func (s keySet) has(k Key) bool { return int(k.Seq) < len(s[k.Stream]) && s[k.Stream][k.Seq] }

// add reports whether the key is new.
func (s keySet) add(k Key) bool {
	stream := s[k.Stream]
	if missing := int(k.Seq) + 1 - len(stream); missing > 0 {
		stream = append(stream, make([]bool, missing)...)
		s[k.Stream] = stream
	}
	isNew := !stream[k.Seq]
	stream[k.Seq] = true
	return isNew
}
