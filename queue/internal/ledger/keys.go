package ledger

import (
	"encoding/binary"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

// Each key is journal.MachinePrefix, one of these bytes, and the parts shown. Numbers in keys are
// eight bytes, big-endian.
const (
	spaceTally     = 'c' // queue                -> Tally
	spaceQueue     = 'd' // queue                -> record.Declaration
	spaceRing      = 'h' // ring                 -> RingInfo
	spaceIDs       = 'i' // ring, first id's seq -> position, time, digests
	spaceSurvivor  = 'k' // queue, message       -> the message, copied out of its entry
	spaceMeta      = 'm' //                      -> Meta
	spaceNote      = 'n' // name                 -> value
	spacePin       = 'p' // entry                -> pin
	spaceRun       = 'r' // queue, rank, first   -> Run
	spaceLastValue = 'v' // queue, digest        -> record.Ref of the newest message
)

const keyHead = 2

func key(space byte, numbers ...uint64) []byte {
	k := append(make([]byte, 0, keyHead+8*len(numbers)), journal.MachinePrefix, space)
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, n)
	}
	return k
}

// keyNumber returns the i-th number of a key, or 0 if it is too short.
func keyNumber(k []byte, i int) uint64 {
	if at := keyHead + 8*i; at+8 <= len(k) {
		return binary.BigEndian.Uint64(k[at:])
	}
	return 0
}

func runKey(k record.RunKey) []byte { return key(spaceRun, k.Queue, k.Rank, k.First) }

func ringKey(ring record.RingKey) []byte { return ring.Append(key(spaceRing)) }

func idsKey(ring record.RingKey, seq uint64) []byte {
	return binary.BigEndian.AppendUint64(ring.Append(key(spaceIDs)), seq)
}

func lastValueKey(queue uint64, digest record.Digest) []byte {
	return append(key(spaceLastValue, queue), digest[:]...)
}
