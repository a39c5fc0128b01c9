package queue

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/queue/internal/idcache"
	"github.com/stompd/stompd/queue/internal/logbook"
	"github.com/stompd/stompd/queue/internal/scheduler"
)

// A ring that covers less than this is likely to be outrun by a client's retry.
const (
	shortRingMs   = 60_000
	ringWarningMs = 10 * 60_000
)

// openRings is the rings that an op needs. They stay in memory until it is over, however often it waits.
type openRings struct {
	first   *idcache.Ring // most ops need no other
	others  map[*idcache.Ring]struct{}
	loading []*idcache.Ring // those that were not ready when last asked
}

// add takes over one Open of a ring.
func (open *openRings) add(r *idcache.Ring, w scheduler.Waiter) {
	_, isOther := open.others[r]
	switch {
	case r == open.first || isOther:
		r.Close()
		return
	case open.first == nil:
		open.first = r
	case open.others == nil:
		open.others = map[*idcache.Ring]struct{}{r: {}}
	default:
		open.others[r] = struct{}{}
	}
	if !r.Ready(w) {
		open.loading = append(open.loading, r)
	}
}

// ready reports whether all are loaded. If not, w is woken when one more is.
func (open *openRings) ready(w scheduler.Waiter) bool {
	for len(open.loading) > 0 && open.loading[0].Ready(w) {
		open.loading = open.loading[1:]
	}
	return len(open.loading) == 0
}

func (open *openRings) closeAll() {
	if open.first == nil {
		return
	}
	open.first.Close()
	for r := range open.others {
		r.Close()
	}
	*open = openRings{}
}

// planID finds the ring of a send that has a duplicate id, and the id by which it is filtered.
func (in *intake) planID(conn *connection, tx *transaction, p *plan) *Error {
	in.budget.Charge(scheduler.Record)
	settings := &p.destination.settings
	p.ring = in.ids.Open(ringKey(p.destination.address), settings.idPolicy())
	conn.call.rings.add(p.ring, conn)
	p.id = p.sent.idDigest
	original, isCopy := in.settler.originalOf(conn, tx, p)
	if isCopy {
		p.id = copyID(p.sent.idDigest, original)
	}
	grows := conn.call.rings.ready(conn) && p.ring.Len() < settings.IDCacheSize
	if grows && !settings.PersistIDCache && in.ids.OverBudget() && !p.duplicate() {
		return refusal(codeLimit, "Turn persist-id-cache on, lower id-cache-size, or raise id-cache-memory.",
			"the duplicate caches take %d bytes, and id-cache-memory is %d", in.ids.Bytes(), in.cfg.IDCacheBytes)
	}
	return nil
}

func (p *plan) duplicate() bool { return p.ring != nil && p.ring.Contains(p.id) }

// unknown reports that the ring may have forgotten an earlier send of this id.
func (p *plan) unknown() bool {
	return p.ring != nil && p.sent.Resent && p.ring.Horizon() > p.sent.Since
}

func outcomeUnknown(p *plan) *Error {
	return refusal(codeOutcomeUnknown,
		"Nothing was stored now. Find out by other means whether it arrived. To avoid this, set id-cache-min-age or raise id-cache-size.",
		"the duplicate cache does not reach back to the first attempt to send %s", nameIDs([]*plan{p}))
}

func (in *intake) noteDuplicate(p *plan) {
	p.destination.counters.Duplicates++
	in.log.Warn("duplicate message detected", func() logbook.Fields {
		to, id := p.sent.To, bytes.Clone(p.sent.DuplicateID)
		return func(line *zerolog.Event) { line.Stringer("destination", to).Bytes("id", id) }
	})
}

// checkTransactionIDs lets a client that retries tell "already done" from "partly lost".
func (in *intake) checkTransactionIDs(plans []plan) *Error {
	type use struct {
		ring *idcache.Ring
		id   dupdetect.ID
	}
	seen := map[use]bool{}
	var repeated, duplicate, unknown []*plan
	for i := range plans {
		p := &plans[i]
		if p.ring == nil {
			continue
		}
		switch {
		case seen[use{p.ring, p.sent.idDigest}] && p.destination.settings.IDCacheSize > 0:
			repeated = append(repeated, p)
		case p.duplicate():
			duplicate = append(duplicate, p)
			in.noteDuplicate(p)
		case p.unknown():
			unknown = append(unknown, p)
		}
		seen[use{p.ring, p.sent.idDigest}] = true
	}
	switch {
	case len(repeated) > 0:
		return refusal(codeRepeatedID, "The transaction was rolled back. Give each of its messages an id of its own.",
			"the transaction uses an id twice: %s", nameIDs(repeated))
	case len(duplicate) > 0 && len(duplicate) == len(seen):
		return refusal(codeDuplicateID, "The transaction was rolled back, acks too. If it was a retry, the first attempt committed.",
			"every id of the transaction is a duplicate: %s", nameIDs(duplicate))
	case len(duplicate) > 0:
		return refusal(codePartialDuplicate, "The transaction was rolled back, acks too. Send it again without the duplicates.",
			"%d of the transaction's %d ids are duplicates: %s", len(duplicate), len(seen), nameIDs(duplicate))
	case len(unknown) > 0:
		return outcomeUnknown(unknown[0])
	}
	return nil
}

func nameIDs(plans []*plan) string {
	const most = 10
	var names []string
	for _, p := range plans[:min(len(plans), most)] {
		names = append(names, fmt.Sprintf("%.200q to %.200q", p.sent.DuplicateID, p.sent.To))
	}
	if len(plans) > most {
		names = append(names, fmt.Sprintf("and %d more", len(plans)-most))
	}
	return strings.Join(names, ", ")
}

// remember adds a send's id to its ring, in the same entry as the message.
func (in *intake) remember(p *plan) {
	sentID := p.sent.idDigest
	if sentID != p.id { // anew, so that it is not forgotten before that of the copy
		in.rememberID(p, sentID)
	}
	in.rememberID(p, p.id)
}

func (in *intake) rememberID(p *plan, id dupdetect.ID) {
	in.budget.Charge(scheduler.Record)
	r, policy := p.ring, p.destination.settings.idPolicy()
	pushedOut, ageMs := in.ids.Remember(r, id, p.number, policy)
	if !pushedOut || ageMs >= shortRingMs || policy.Size == 0 || in.clock.Now < r.WarnAfter {
		return
	}
	r.WarnAfter = in.clock.Now + ringWarningMs
	in.log.Warn("duplicate cache turns over in under a minute; raise id-cache-size or set id-cache-min-age", func() logbook.Fields {
		to, ids := p.destination.address, r.Len()
		return func(line *zerolog.Event) {
			line.Stringer("destination", to).Int("ids", ids).Float64("covers_seconds", float64(ageMs)/1000)
		}
	})
}
