package ledger

import (
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// News is what Apply has done that the live engine cannot know by itself.
type News struct {
	Position   uint64
	Runs       []FreshRun
	Superseded []record.Ref // messages whose last-value key has a newer message
}

// untold is the news that the engine has not had yet. A cluster may apply several commits at once, and
// the engine releases them one by one, so it says where the news of each entry end.
type untold struct {
	News
	entries []entryNews
	// How many of the two lists belong to entries that have ended.
	runsBefore, supersededBefore int
}

type entryNews struct {
	position         uint64
	runs, superseded int // how many this entry has added
}

func (u *untold) endEntry(position uint64) {
	u.entries = append(u.entries, entryNews{position, len(u.Runs) - u.runsBefore, len(u.Superseded) - u.supersededBefore})
	u.runsBefore = len(u.Runs)
	u.supersededBefore = len(u.Superseded)
}

// Tell calls read with the news of the next few entries, or of all that are applied if those are
// fewer. They are good only during the call.
func (l *Ledger) Tell(entries int, read func(*News)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.news
	if u == nil {
		return
	}
	entries = min(entries, len(u.entries))
	runs, superseded := 0, 0
	for _, e := range u.entries[:entries] {
		u.Position = e.position
		runs += e.runs
		superseded += e.superseded
	}
	read(&News{u.Position, u.Runs[:runs], u.Superseded[:superseded]})
	u.entries = slices.Delete(u.entries, 0, entries)
	u.Runs = slices.Delete(u.Runs, 0, runs)
	u.Superseded = slices.Delete(u.Superseded, 0, superseded)
	u.runsBefore -= runs
	u.supersededBefore -= superseded
}
