package replica

import (
	"testing"
	"time"
)

// wentSoloFor has the live node of a pair start commits of a mebibyte all at once, as a flood of
// sends does. It reports whether the pair went solo before the last was confirmed.
func (w *world) wentSoloFor(commits int, backupTakes time.Duration) (solo bool) {
	a, b := w.form()
	w.load = 0
	w.run(100 * time.Millisecond)
	b.perEntry = backupTakes
	var last uint64
	for range commits {
		index, err := a.replica.Propose([][]byte{make([]byte, 1<<20)})
		w.expect(err == nil, "a takes a commit")
		last = index
		a.replica.Flush()
	}
	w.expect(w.runUntil(time.Minute, func() bool {
		solo = solo || a.replica.mode() == Solo
		return a.replica.Confirmed() >= last
	}), "every commit is confirmed")
	return solo
}

func TestAPairStaysPairedWhileItsBackupWorksThroughCommitsInFlight(t *testing.T) {
	script(t, pair, func(w *world) {
		w.expect(!w.wentSoloFor(8, 250*time.Millisecond), "every receipt means two copies")
	})
}

func TestAPairGoesSoloIfItsBackupOnlyCrawls(t *testing.T) {
	script(t, pair, func(w *world) {
		w.expect(w.wentSoloFor(8, 700*time.Millisecond), "a goes solo")
	})
}
