//go:build slow

package replica

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// These follow the seeds that every run of the tests tries.
func TestMoreSimulatedFaults(t *testing.T) { trySeeds(t, 101, 500) }

// begin has the live node begin a change, and returns its answer.
func (w *world) begin(c Change) (err error) {
	live := w.live()
	live.feed(live.replica, func(r *Replica) { err = r.Begin(c, nil) })
	return err
}

// change carries a change through, and returns the longest wait for a receipt meanwhile.
func (w *world) change(c Change) (gap time.Duration) {
	if c.Add != "" {
		w.prepare(c)
		w.run(300 * time.Millisecond)
	}
	if err := w.begin(c); err != nil {
		w.failf("%+v is refused: %v", c, err)
	}
	for end := w.now + recoveryLimit; w.live().replica.Stage(c, nil) != Complete; {
		gap = max(gap, w.awaitReceipt())
		w.expect(w.now < end, "the change is complete in time")
	}
	return gap
}

func (w *world) expectRefusal(c Change, words string) {
	if err := w.begin(c); err == nil || !strings.Contains(err.Error(), words) {
		w.failf("%+v got %v, want %q", c, err, words)
	}
}

func (w *world) expectVoters(names string) {
	m := w.live().replica.members
	w.expect(sameNames(m.voterNames(), strings.Fields(names)) && sameNames(m.Roster.Voters(), strings.Fields(names)), "the voters are "+names)
}

func TestChangesOfMembers(t *testing.T) {
	for name, c := range map[string]struct {
		names   []string
		changes []Change
		want    string
	}{
		"a pair becomes three":      {pair, []Change{adding("c", Data, "")}, "a b c"},
		"three become five":         {trio, []Change{adding("d", Data, ""), adding("e", Data, "")}, "a b c d e"},
		"five become three":         {five, []Change{{Remove: "e"}, {Remove: "a"}}, "b c d"},
		"three become a pair":       {trio, []Change{adding("w", Witness, "c")}, "a b w"},
		"the witness is replaced":   {pair, []Change{adding("x", Witness, "")}, "a b x"},
		"the backup is replaced":    {pair, []Change{adding("c", Data, "b")}, "a c w"},
		"the live node is replaced": {pair, []Change{adding("c", Data, "a")}, "b c w"},
		"a remote comes and goes":   {pair, []Change{adding("r", Remote, ""), {Remove: "r"}}, "a b w"},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, c.names, func(w *world) {
				w.form()
				for _, change := range c.changes {
					w.expect(w.change(change) < 250*time.Millisecond, "receipts go on")
				}
				w.expectVoters(c.want)
				w.run(1500 * time.Millisecond)
				for _, n := range w.nodes {
					w.expect(n.dismissed != w.roster().Has(n.name), n.name+" has given up its data just if it has gone")
					if n.dismissed {
						n.expectObstacle(n.name + " is not a member")
					}
				}
				w.awaitReady()
				w.drill(w.live())
				w.checkLiveAppliesAll()
			})
		})
	}
}

func TestAMemberThatIsGoneForGoodCanBeReplaced(t *testing.T) {
	for gone, c := range map[string]Change{"b": adding("c", Data, "b"), "w": adding("x", Witness, "")} {
		script(t, pair, func(w *world) {
			w.form()
			w.node(gone).crash(false)
			w.run(2 * time.Second)
			w.change(c)
			w.awaitReady()
		})
	}
}

func TestRefusedChanges(t *testing.T) {
	for want, c := range map[string]struct {
		names, down []string
		change      Change
	}{
		"no quorum, with 2 of 4 members running: start d and e": {five, []string{"d", "e"}, Change{Remove: "c"}},
		"without c only one data node would be running":         {trio, []string{"b"}, adding("w", Witness, "c")},
		"without a only one data node would be running":         {pair, []string{"b"}, adding("c", Data, "a")},
		"can confirm nothing now":                               {pair, []string{"b", "w"}, adding("c", Data, "")},
		"--replaces c`, and add --witness":                      {trio, nil, Change{Remove: "c"}},
		"there would be 1: replace it with":                     {pair, nil, Change{Remove: "a"}},
		"replace the witness with":                              {pair, nil, Change{Remove: "w"}},
		"there would be 6: remove one first":                    {five, nil, adding("f", Data, "")},
		"name the third with --replaces":                        {trio, nil, adding("w", Witness, "")},
		`no member is called "x"`:                               {trio, nil, Change{Remove: "x"}},
		"b is a member already, as a data node":                 {trio, nil, adding("b", Remote, "")},
		"b is at b:1 already":                                   {trio, nil, Change{Add: "d", Address: "b:1", Role: Data}},
		"neither replaces nor is replaced":                      {trio, nil, adding("r", Remote, "c")},
		"--node c --cluster a=a:1,b=b:1,c=c:1. If it runs":      {pair, []string{"c"}, adding("c", Data, "")},
	} {
		t.Run(want, func(t *testing.T) {
			script(t, c.names, func(w *world) {
				w.form()
				if _, err := w.roster().after(c.change); err == nil && c.change.Add != "" {
					w.prepare(c.change)
				}
				for _, n := range w.named(c.down) {
					n.crash(true)
				}
				w.run(300 * time.Millisecond)
				w.expectRefusal(c.change, want)
			})
		})
	}
}

func TestNewcomerMustBeEmptyAndInItsRole(t *testing.T) {
	script(t, pair, func(w *world) {
		w.form()
		c := w.prepare(adding("c", Remote, ""))
		w.run(300 * time.Millisecond)
		c.expectObstacle("c is not a member")
		w.expectRefusal(adding("c", Data, ""), "c was started as a remote member")
		c.crash(true)
		c.holdStandaloneData()
		w.history.receipts = nil
		c.start()
		w.run(300 * time.Millisecond)
		w.expectRefusal(adding("c", Remote, ""), "c holds data")
	})
}

func TestAChangeThatWaitsHarmsNothingAndCanBeCalledOff(t *testing.T) {
	script(t, pair, func(w *world) {
		_, b := w.form()
		add := adding("c", Data, "")
		c := w.prepare(add)
		w.run(300 * time.Millisecond)
		w.snapshotTime = time.Second
		w.expect(w.begin(add) == nil, "the change begins")
		w.run(200 * time.Millisecond)
		c.crash(true)
		w.expectRefusal(adding("r", Remote, ""), "c is being added in place of w: wait for that, or call it off")

		b.wipe()
		b.start()
		w.expect(w.runUntil(recoveryLimit, func() bool { return w.live().saysReady() }), "b gets its vote back meanwhile")
		w.expect(w.begin(Change{Remove: "c"}) == nil, "the change is called off")
		w.run(time.Second)
		w.awaitReady()
		w.expectVoters("a b w")
		w.expect(len(w.history.members.Seats) == 3, "c has no seat")
	})
}

func TestAMemberThatMissedEveryChangeFollowsALeaderItNeverKnew(t *testing.T) {
	script(t, trio, func(w *world) {
		w.form()
		c := w.node("c")
		c.crash(true)
		w.change(adding("d", Data, "b"))
		w.change(adding("e", Data, "a"))
		w.node("a").crash(true)
		w.node("b").crash(true)
		c.start()
		w.awaitReady()
		w.expect(c.replica.outdated && slices.Equal(c.synced.Members.Roster.Names, []string{"c", "d", "e"}), "c has stored the roster, and knows its flags for old")
	})
}

// Its vote may be needed by one that has not learnt that the joint configuration is over.
func TestARemovedMemberStaysUntilTheChangeHasSettled(t *testing.T) {
	script(t, pair, func(w *world) {
		a, b := w.form()
		add := adding("c", Data, "")
		w.prepare(add)
		w.run(300 * time.Millisecond)
		w.expect(w.begin(add) == nil, "the change begins")
		w.runUntil(5*time.Second, func() bool { return a.replica.members.Roster.Has("c") })
		b.diskFreeAt = w.now + 3*time.Second
		w.run(2 * time.Second)
		w.expect(b.synced.Members.Next != nil && !w.node("w").dismissed, "w stays while b has the old membership")
		w.expect(w.runUntil(5*time.Second, func() bool { return w.node("w").dismissed }), "w goes afterwards")
	})
}
