package admin

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/config"
)

const (
	// electionVerdict opens the summary of a status during an election.
	electionVerdict = "The members are choosing a live node."
	// An election is given failureTimeoutsToElect times failure-timeout, and at least leastElectionTime.
	failureTimeoutsToElect = 3
	leastElectionTime      = 5 * time.Second
)

// Election tells a start or a takeover from an outage. In both no receipt can be given, but the first ends by
// itself within seconds, and nobody should be told that the cluster is down and what to mend.
//
// It knows only the statuses that it is shown. If the last was long ago, it takes an election for an outage.
type Election struct {
	Cluster config.Cluster
	Started time.Time // when the member did

	mu    sync.Mutex
	began time.Time // of the last status that was of no election
}

// Reword returns the status, with other words if an election is under way and is not overdue.
func (e *Election) Reword(s ha.Status, now time.Time) ha.Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.began.IsZero() {
		e.began = e.Started
	}
	if !e.isPossible(s, now) {
		e.began = now
		return s
	}
	if now.Sub(e.began) < max(leastElectionTime, failureTimeoutsToElect*e.Cluster.FailureTimeout) {
		s.Summary = []string{electionVerdict, "That is usual at a start or a takeover.", "Clients wait until it is done."}
		s.Advice = "Wait a few seconds."
	}
	return s
}

// isPossible reports whether no receipt can be given, and the members at hand could mend that.
func (e *Election) isPossible(s ha.Status, now time.Time) bool {
	if s.Copies > 0 || s.CutOff || s.Role == "remote" || len(s.Members) == 0 {
		return false
	}
	if now.Sub(e.Started) < e.Cluster.FailureTimeout { // its links are still being made
		return true
	}
	voters := slices.DeleteFunc(slices.Clone(s.Members), func(m ha.MemberStatus) bool { return m.Role == "remote" || m.Name == s.Newcomer })
	heard := slices.DeleteFunc(slices.Clone(voters), func(m ha.MemberStatus) bool { return m.State == "unreachable" })
	dataNodes := slices.DeleteFunc(slices.Clone(heard), func(m ha.MemberStatus) bool { return m.Role == "witness" })
	needsOperator := strings.Contains(s.Reason, ". ") // such a reason has its cure as a second sentence
	return len(heard) > len(voters)/2 && (len(dataNodes) > 1 || e.Cluster.AllowSolo) && !needsOperator
}

// IsElecting reports whether Reword has found an election.
func IsElecting(s ha.Status) bool { return len(s.Summary) > 0 && s.Summary[0] == electionVerdict }
