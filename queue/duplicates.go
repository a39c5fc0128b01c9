package queue

import (
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/queue/internal/record"
)

// A ring that covers less than this is likely to be outrun by a client's retry.
const (
	shortRingMs   = 60_000
	ringWarningMs = 10 * 60_000
)

func (c *core) planID(cl *client, tx *transaction, p *plan) *Error {
	q := p.destination
	p.ring, p.id = c.ringOf(q), dupdetect.Digest(p.sent.DuplicateID)
	p.sentID = p.id
	if original, isCopy := c.originalOf(cl, tx, p); isCopy {
		p.id = copyID(p.sentID, original)
	}
	grows := p.ring.Len() < q.settings.IDCacheSize
	if grows && !q.settings.PersistIDCache && c.ringBytes > c.cfg.IDCacheBytes && !p.duplicate() {
		return refusal(codeLimit, "Turn persist-id-cache on, lower id-cache-size, or raise id-cache-memory.",
			"the duplicate caches take %d bytes, and id-cache-memory is %d", c.ringBytes, c.cfg.IDCacheBytes)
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

func (c *core) noteDuplicate(p *plan) {
	p.destination.counters.Duplicates++
	c.warn(&c.duplicateLog, "duplicate message detected", func(line *zerolog.Event) {
		line.Stringer("destination", p.sent.To).Bytes("id", p.sent.DuplicateID)
	})
}

// checkTransactionIDs lets a client that retries tell "already done" from "partly lost".
func (c *core) checkTransactionIDs(plans []plan) *Error {
	type use struct {
		ring *ring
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
		case seen[use{p.ring, p.sentID}] && p.destination.settings.IDCacheSize > 0:
			repeated = append(repeated, p)
		case p.duplicate():
			duplicate = append(duplicate, p)
			c.noteDuplicate(p)
		case p.unknown():
			unknown = append(unknown, p)
		}
		seen[use{p.ring, p.sentID}] = true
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
func (c *core) remember(p *plan) {
	if p.sentID != p.id && !p.ring.Contains(p.sentID) {
		c.rememberID(p, p.sentID)
	}
	c.rememberID(p, p.id)
}

func (c *core) rememberID(p *plan, id dupdetect.ID) {
	r, settings := p.ring, &p.destination.settings
	stamp := dupdetect.Stamp{Position: p.number, Millis: c.wall()}
	r.Add(id, stamp)
	length, age := r.Len(), c.wall()-r.Oldest().Millis
	c.trimRing(r, settings)
	if r.Len() < length && age < shortRingMs && settings.IDCacheSize > 0 && c.now >= r.warnAfter {
		r.warnAfter = c.now + ringWarningMs
		c.cfg.Log.Warn().Stringer("destination", r.address).Int("ids", r.Len()).Float64("covers_seconds", float64(age)/1000).
			Msg("duplicate cache turns over in under a minute; raise id-cache-size or set id-cache-min-age")
	}

	ids := record.IDs{Ring: r.key(), Stamp: stamp}
	if settings.PersistIDCache && settings.IDCacheSize > 0 {
		ids.Digests, ids.Keep, ids.Horizon = id[:], uint64(r.Len()), max(r.Horizon(), r.lastUnstored)
		r.unstored = false
	} else {
		// One record says that ids are missing from here on, so that a later epoch knows it.
		r.lastUnstored, ids.Horizon = p.number, record.HorizonUnknown
		if r.unstored {
			return
		}
		r.unstored = true
	}
	c.out.Remember(&ids)
	r.ticket = c.ticket
}
