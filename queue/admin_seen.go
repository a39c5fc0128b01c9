package queue

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/stompd/stompd/queue/internal/backlog"
	"github.com/stompd/stompd/queue/internal/record"
)

const (
	codeChanged = "changed"
	// maxSpans bounds a sighting, whose text is then some 100 KB.
	maxSpans = 4000
)

// sighting is which messages a dry run chose. The caller keeps it as text, so the engine keeps nothing.
//
// A message gets a new, higher number whenever it enters a queue: by a send, by a move, or at the end
// of its delay. So newest rules out all that came later. Of the older messages, the dry run chose
// those in spans that pass its selection. A span ends where the dry run passed a message in flight,
// which may have returned since, and the last ends where it reached its limit.
//
// For example, with messages 1 to 9, of which a consumer holds 3, and a limit of 5, the spans are
// 1 to 2 and 4 to 6.
type sighting struct {
	run     uint64 // see Engine.fingerprint
	queue   uint64 // a destination that is made again has another id
	request uint64 // a digest of the action and the selection
	newest  uint64
	// What it said that drop-oldest would drop.
	dropped, droppedBytes int64
	spans                 []span
	open                  bool // while the dry run goes on: the last span can grow
}

type span struct{ first, last backlog.Place }

// add notes a message that the dry run chose. A span past maxSpans marks a sighting that is of no use.
func (g *sighting) add(at backlog.Place) {
	if g.open || len(g.spans) > maxSpans {
		g.spans[len(g.spans)-1].last = at
		return
	}
	g.spans = append(g.spans, span{at, at})
	g.open = true
}

// passOver notes a message that the dry run might have chosen at another time.
func (g *sighting) passOver() { g.open = false }

func (g *sighting) covers(s *slot) bool {
	at := s.Place()
	i, _ := slices.BinarySearchFunc(g.spans, at, func(sp span, at backlog.Place) int { return sp.last.Compare(at) })
	return s.Number <= g.newest && i < len(g.spans) && g.spans[i].first.Compare(at) <= 0
}

func (g *sighting) String() string {
	b := record.AppendUints(nil, g.run, g.queue, g.request, g.newest, uint64(g.dropped), uint64(g.droppedBytes), uint64(len(g.spans)))
	for _, sp := range g.spans {
		b = record.AppendUints(b, sp.first.Rank, sp.first.Number, sp.last.Rank, sp.last.Number)
	}
	return base64.RawURLEncoding.EncodeToString(b)
}

var errNotASighting = fmt.Errorf("%w: seen is not what a dry run gave; run one, and pass its value on unchanged", ErrInvalid)

func parseSighting(text string) (*sighting, error) {
	b, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, errNotASighting
	}
	d := record.NewDecoder(b)
	g := &sighting{run: d.Uint(), queue: d.Uint(), request: d.Uint(), newest: d.Uint(), dropped: d.Int(), droppedBytes: d.Int()}
	spans := d.Uint()
	for range min(spans, maxSpans+1) {
		first := backlog.Place{Rank: d.Uint(), Number: d.Uint()}
		last := backlog.Place{Rank: d.Uint(), Number: d.Uint()}
		g.spans = append(g.spans, span{first, last})
	}
	switch {
	case d.Err() != nil || g.String() != text:
		return nil, errNotASighting
	case spans > maxSpans:
		return nil, refusal(codeLimit, fmt.Sprintf("Nothing was done. Take %d at a time with a limit, or close the consumers first.", maxSpans),
			"messages in flight part those that the dry run saw into more than %d stretches, which is too many to keep track of", maxSpans)
	}
	return g, nil
}

// check says why an earlier sighting does not hold for the job that is making g.
func (g *sighting) check(earlier *sighting, address Address) error {
	const advice = "Nothing was done. Run the dry run again."
	switch {
	case earlier.request != g.request:
		return fmt.Errorf("%w: seen comes from a dry run of another request; keep the action, destinations, keys and selector the same", ErrInvalid)
	case earlier.run != g.run:
		return refusal(codeChanged, advice, "the broker was restarted, or another node took over, after the dry run")
	case earlier.queue != g.queue:
		return refusal(codeChanged, advice, "%q was made anew after the dry run", address)
	}
	return nil
}

// fingerprint tells this engine from any other. What one saw means nothing to the next, since a
// restore or a forced promotion can bring back messages that were gone.
func (e *Engine) fingerprint() uint64 {
	return digestOf(fmt.Sprint(e.core.epoch, e.began.UnixNano()))
}

func digestOf(parts ...string) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q", parts)
	return h.Sum64()
}
