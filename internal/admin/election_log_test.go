package admin_test

import (
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestTheLogDoesNotCallAnElectionAnOutage(t *testing.T) {
	t.Parallel()
	// A member that starts alone gives the others failure-timeout to come.
	a := process.NewCluster(t, []string{"a", "b", process.Witness}).Node("a")
	a.Args = append(a.Args, "--failure-timeout=1m")
	a.Launch()
	a.WaitLog("the members are choosing a live node")
	if strings.Contains(a.Log(), "the cluster is down") {
		t.Fatalf("a logs an outage:\n%s", a.Log())
	}
}

func TestTheLogTellsOfAnOutage(t *testing.T) {
	t.Parallel()
	a := process.NewCluster(t, []string{"a", "b", process.Witness}).Node("a")
	a.Launch()
	a.WaitLog("the cluster is down")
}
