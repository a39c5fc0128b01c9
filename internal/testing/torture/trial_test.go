//go:build torture

package main

import (
	"testing"
	"time"
)

// This keeps the harness itself working. It has a tag because it builds a broker of its own.
func TestAShortTrialFindsNoViolation(t *testing.T) {
	built, err := buildBrokers(false)
	if err != nil {
		t.Fatal(err)
	}
	done, err := plan{setUp: setUps[0], seed: 1, duration: time.Second, rate: 2000, binaries: built, dir: t.TempDir()}.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if done.faults.sum() == 0 || done.Messages < 100 || done.OverAMQP == 0 || done.Crossed == 0 {
		t.Errorf("the trial shows nothing, with %s\n%s", done.headline(), done.details())
	}
}
