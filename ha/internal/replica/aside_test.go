//go:build slow

package replica

import (
	"testing"
	"time"
)

// It could otherwise leave with entries that the witness has too, and that no data node which stays has.
func TestALiveNodeThatIsToGoHandsOverBeforeTheVotesMove(t *testing.T) {
	script(t, pair, func(w *world) {
		a, _ := w.form()
		replace := adding("c", Data, "a")
		w.prepare(replace)
		w.run(300 * time.Millisecond)
		w.expect(w.begin(replace) == nil, "the change begins")
		w.expect(w.runUntil(recoveryLimit, func() bool { return a.replica.members.joint() || !a.replica.Leads() }), "the change goes on")
		w.expect(!a.replica.Leads(), "a has handed over by the time that the votes move")
	})
}
