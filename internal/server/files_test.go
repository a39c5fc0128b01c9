package server

import (
	"strings"
	"testing"
)

func TestTheFileBudgetAddsUp(t *testing.T) {
	for _, limit := range []int{leastFiles, 1024, 4096, 20_000, 65_536, 1 << 20} {
		for _, member := range []bool{false, true} {
			b, err := budgetFiles(limit, member)
			if err != nil {
				t.Fatal(err)
			}
			taken := ownFiles + b.tables + b.http + b.stomp
			if member {
				taken += clusterFiles + b.http + b.stomp
			}
			if taken > limit || b.connections < 80 || b.connections >= b.stomp {
				t.Errorf("member=%t: %+v takes %d files", member, b, taken)
			}
			if limit >= 65_536 && b.connections < 20_000 { // as the systemd unit sets it
				t.Errorf("member=%t: %+v is short of the default max-connections", member, b)
			}
		}
	}
}

func TestTooFewFilesAreRefusedWithTheMinimum(t *testing.T) {
	_, err := budgetFiles(256, false)
	if err == nil || !strings.Contains(err.Error(), "at least 512") {
		t.Errorf("got %v", err)
	}
}
