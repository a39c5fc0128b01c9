package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

// totals is what one trial or many have done.
type totals struct {
	history.Traffic
	faults  counts // by kind
	moments counts // of the faults that struck during each
	mixed   int    // faults that struck while a member ran the first release
}

type counts map[string]int

func newTotals() totals { return totals{faults: counts{}, moments: counts{}} }

func (t *totals) add(other totals) {
	t.Add(other.Traffic)
	t.faults.add(other.faults)
	t.moments.add(other.moments)
	t.mixed += other.mixed
}

// delicate is how many faults struck during a snapshot, a join or a change of format.
func (t totals) delicate() (faults int) {
	for _, name := range delicateMoments {
		faults += t.moments[name]
	}
	return faults
}

func (t totals) headline() string {
	faults := t.faults.sum()
	return fmt.Sprintf("%d faults and %d messages; %d%% of the faults struck during a snapshot, a join or a change of format",
		faults, t.Messages, 100*t.delicate()/max(1, faults))
}

func (t totals) details() string {
	return fmt.Sprintf("  faults: %v\n  during: %v\n  while a member ran the first release: %d\n"+
		"  deliveries: %d, of which %d were redeliveries, %d went over AMQP, and %d crossed protocols",
		t.faults, t.moments, t.mixed, t.Deliveries, t.Redeliveries, t.OverAMQP, t.Crossed)
}

func (c counts) add(other counts) {
	for name, n := range other {
		c[name] += n
	}
}

func (c counts) sum() (total int) {
	for _, n := range c {
		total += n
	}
	return total
}

func (c counts) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprint(name, " ", c[name]))
	}
	return strings.Join(parts, ", ")
}
