package main

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

// laneProperty is the header or application property that selectors read.
const laneProperty = "lane"

// message is what a client sends, in either protocol.
type message struct {
	history.Key
	route
	hasID bool // a duplicate id
	// marker says that it comes after all else in its queue: it has the lowest priority, and no group or delay.
	marker bool
}

// route is a destination, and the queues that may keep what is sent there.
type route struct {
	destination string
	queues      []*history.Queue
}

func to(q *history.Queue) route { return route{q.Name, []*history.Queue{q}} }

func spell(key history.Key) string {
	return strconv.FormatUint(uint64(key.Stream)<<32|uint64(key.Seq), 36)
}

// duplicateID is empty if it has none.
func (m message) duplicateID() string {
	if !m.hasID {
		return ""
	}
	return spell(m.Key)
}

// groupID is empty if it has none.
func (m message) groupID() string {
	if !m.queues[0].Grouped || m.marker {
		return ""
	}
	return spell(m.Group())
}

func (m message) delay() time.Duration {
	if m.marker {
		return 0
	}
	return m.queues[0].Delay
}

// selector returns the text that leaves some lanes out. It is empty for none.
func selector(skips history.Lanes) string {
	var terms []string
	for lane := range uint32(history.LaneCount) {
		if skips.Has(history.Key{Seq: lane}) {
			terms = append(terms, laneProperty+" <> "+strconv.Itoa(int(lane)))
		}
	}
	return strings.Join(terms, " AND ")
}

// keyBytes of a body hold the message's key, and the rest is padding.
const keyBytes = 8

func appendBody(b []byte, key history.Key) []byte {
	b = binary.BigEndian.AppendUint32(b, key.Stream)
	b = binary.BigEndian.AppendUint32(b, key.Seq)
	return append(b, padding(key)...)
}

// readBody needs at least keyBytes.
func readBody(body []byte) (key history.Key, damaged bool) {
	key = history.Key{Stream: binary.BigEndian.Uint32(body), Seq: binary.BigEndian.Uint32(body[4:])}
	return key, !bytes.Equal(body[keyBytes:], padding(key))
}

var noise = func() []byte {
	b := make([]byte, 512<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
}()

// padding is mostly short, and now and then longer than an entry.
func padding(key history.Key) []byte {
	h := rand.NewPCG(uint64(key.Stream), uint64(key.Seq)).Uint64()
	size := h >> 16 % 48
	from := h >> 48
	if h%40_000 == 0 {
		size = 300 << 10
	} else if h%500 == 0 {
		size = h >> 16 % (8 << 10)
	}
	return noise[from : from+size]
}

// leadingNumbers looks inside a message id or a delivery's token, as no other client may. Both start
// with an epoch.
func leadingNumbers(text []byte) (first, second uint64) {
	at := &first
	for _, b := range text {
		switch {
		case '0' <= b && b <= '9':
			*at = *at*10 + uint64(b-'0')
		case at == &second:
			return first, second
		case first != 0:
			at = &second
		}
	}
	return first, second
}
