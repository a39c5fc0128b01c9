package history

import (
	"testing"
	"time"
)

func TestASlowSampleLeavesOnlyAShortGap(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{
		time.Millisecond:       4750 * time.Millisecond,
		100 * time.Millisecond: 10 * time.Second,
		20 * time.Second:       30 * time.Second,
	} {
		if got := restAfter(took); got != want {
			t.Errorf("after a sample of %v the next comes in %v, want %v", took, got, want)
		}
	}
}
