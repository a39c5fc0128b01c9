package queue

import "fmt"

// checkRoom says whether planned sends may be stored now, must wait, or are refused.
func (in *intake) checkRoom(conn *connection, b *batch) outcome {
	var full, behind *queue // the first stored queue, and plain subscriber, with no room
	stores := false
	for i := range b.plans {
		p := &b.plans[i]
		stores = stores || p.ring != nil
		size := 0 // until a target asks
		for _, q := range p.targets {
			if size == 0 && (q.volatile() || q.limited()) {
				size = p.message.Size()
			}
			switch {
			case q.volatile():
				// Each is asked, so that the time of all that are full runs at once.
				if !in.pacer.hasRoom(q, size) && behind == nil {
					behind = q
				}
				continue
			case q.limited() && !q.trims():
				q.planned.Add(uint32(size))
				if full == nil && q.exceeds(q.load().Plus(q.planned)) {
					full = q
				}
			}
			stores = true
		}
	}
	hopeless := full != nil && full.exceeds(full.planned)
	for _, q := range b.targets {
		q.planned = tally{}
	}
	switch {
	case stores && in.cfg.diskFull():
		return outcome{err: diskFull()}
	case full == nil && behind == nil:
		return outcome{}
	case full == nil:
		in.pacer.awaitRoom(behind, conn)
		conn.call.gaveUp = conn.call.tries
		return outcome{waits: true}
	case hopeless || full.settings.WhenFull == FullRefuse:
		return outcome{err: full.fullError()}
	}
	full.awaitRoom(conn)
	if conn.call.tries {
		conn.call.gaveUp = true
		return outcome{waits: true}
	}
	return conn.waitOrFail(in.clock, in.cfg.BlockTimeout, full.fullError)
}

func (cfg *Config) diskFull() bool { return cfg.DiskFull != nil && cfg.DiskFull() }

func diskFull() *Error {
	return refusal(codeDiskFull, "Consume messages or free disk space, then send again.",
		"the broker's free disk space is under min-free-disk")
}

func (q *queue) fullError() *Error {
	limits := ""
	if q.settings.MaxLength > 0 {
		limits += fmt.Sprintf(", max-length is %d", q.settings.MaxLength)
	}
	if q.settings.MaxBytes > 0 {
		limits += fmt.Sprintf(", max-size is %d", q.settings.MaxBytes)
	}
	load := q.load()
	return refusal(codeQueueFull, "Nothing was stored. Send again once consumers have caught up, or raise the limit.",
		"%q has no room: its length is %d and its size %d bytes%s", q.address, load.Messages, load.Bytes, limits)
}
