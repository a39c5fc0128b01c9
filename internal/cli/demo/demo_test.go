package demo_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestTheDemoTellsItsStoryAndCleansUp(t *testing.T) {
	demo, scratch := process.Command(t, process.Binary(t), "demo"), t.TempDir()
	demo.Env = append(demo.Env, "TMPDIR="+scratch, "STOMPD_ID_CACHE_SIZE=0") // which must not reach the nodes
	story, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, story)
	}
	for _, want := range []string{"ms after the kill", "stale ack", "duplicate:true", "order 6   redelivered:false  after-failover:true"} {
		if !strings.Contains(string(story), want) {
			t.Errorf("no %q in:\n%s", want, story)
		}
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("left %v behind: %v", left, err)
	}
}
