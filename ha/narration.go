package ha

import (
	"cmp"
	"time"

	"github.com/stompd/stompd/ha/internal/replica"
)

// narrateInterval is how often the log is brought up to date. What lasts less long is not told.
const narrateInterval = 500 * time.Millisecond

// narration is what the log has been told.
type narration struct {
	ticks      int
	mode       replica.Mode
	seen, told string // whether a failover would work
	lastLive   string
}

func (n *Node) narrate() {
	t := &n.narration
	t.ticks++
	if t.ticks%int(narrateInterval/n.replica.TickInterval()) != 0 {
		return
	}
	report := n.replica.Report()
	s := n.status(report)
	if s.Role == "live" && report.Mode == replica.Solo && t.mode != report.Mode && s.Copies == 1 {
		n.log.Warn().Msg("going on solo: until the backup has caught up, a receipt means one copy")
	}
	t.mode = report.Mode
	event := n.log.Info
	now := "a failover would work"
	switch s.Health {
	case healthDown:
		event = n.log.Warn
		now = "the cluster is down: " + s.Reason
		if s.CutOff {
			now = "cut off: " + s.Reason
		}
	case healthOneCopy, healthDegraded:
		event = n.log.Warn
		now = "not ready for a failover: " + s.Reason + "; the next receipt means " + inCopies(s.Copies)
	}
	electing := n.cfg.Electing != nil && n.cfg.Electing(s)
	if report.Conflict {
		event = n.log.Error
	} else if electing {
		event = n.log.Info
		now = "the members are choosing a live node"
	}
	if now == t.seen && now != t.told {
		event().Msg(now)
		t.told = now
	}
	t.seen = now
}

func (n *Node) narrateLink(to string, before, now error) {
	switch {
	case now == nil && before != nil:
		n.log.Info().Str("member", to).Msg("link up")
	case isMismatch(now) && (before == nil || before.Error() != now.Error()):
		n.log.Error().Str("member", to).Msgf("cannot link to %s: %v", to, now)
	case now != nil && before == nil:
		n.log.Warn().Str("member", to).Err(now).Msg("link down")
	}
}

// noteStart has the beacons say when this node became live, and after whom.
func (n *Node) noteStart() {
	start := replica.Start{SinceMs: time.Now().UnixMilli()}
	if n.narration.lastLive != n.cfg.Node {
		start.After = n.narration.lastLive
	}
	n.replica.NoteStart(start)
}

func (n *Node) narrateRoute(d destination) {
	n.narration.lastLive = cmp.Or(d.live, n.narration.lastLive)
	if d.broker != nil {
		n.log.Info().Uint64("epoch", d.epoch).Msg("live")
	} else if d.live != "" {
		n.log.Info().Uint64("epoch", d.epoch).Str("live", d.live).Msg(roleName(n.role, false))
	}
}
