//go:build torture

package main

import (
	"testing"
	"time"
)

// This keeps the harness itself working. It has a tag because it builds a broker of its own.
func TestAShortTrialFindsNoViolation(t *testing.T) {
	binary, err := buildBroker()
	if err != nil {
		t.Fatal(err)
	}
	r, err := plan{setUp: setUps[0], seed: 1, duration: time.Second, rate: 2000, binary: binary, dir: t.TempDir()}.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if r.faultCount() == 0 || r.Messages < 100 {
		t.Errorf("the trial shows nothing, with %d faults and %d messages", r.faultCount(), r.Messages)
	}
}
