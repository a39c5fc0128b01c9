package ha

import (
	"fmt"
	"slices"
)

// The values of Status.Health, from best to worst.
const (
	healthReady    = "ready"
	healthDegraded = "degraded"
	healthOneCopy  = "one-copy"
	healthDown     = "down"
)

// summarize sets Health and Summary from the rest. These are the words that every command and page shows.
func (s *Status) summarize() {
	if s.Copies == 0 {
		s.Health = healthDown
		s.Summary = []string{s.outage() + "."}
		if s.Live != "" {
			s.Summary = append(s.Summary, fmt.Sprintf("%s is live in epoch %d, but can give no receipt.", s.Live, s.Epoch))
		}
		return
	}
	verdict := fmt.Sprintf("A failover might NOT work now: %s.", s.Reason)
	switch {
	case s.FailoverReady:
		s.Health = healthReady
		verdict = "A failover would work now: any one member can be lost."
	case s.Copies == 1:
		s.Health = healthOneCopy
	default:
		s.Health = healthDegraded
	}
	s.Summary = []string{verdict, fmt.Sprintf("%s is live in epoch %d, and the next receipt means %s.", s.Live, s.Epoch, inCopies(s.Copies))}
	full := slices.IndexFunc(s.Members, func(m MemberStatus) bool { return m.State == stateDiskFull && m.Role != roleWitness })
	if full >= 0 {
		s.Summary = append(s.Summary, fmt.Sprintf("Sends are refused: the disk of %s is full.", s.Members[full].Name))
	}
}

// outage says why no receipt can be had. It names the member that says so, which may itself be cut off.
func (s *Status) outage() string {
	return fmt.Sprintf("The cluster is down, as %s sees it: %s", s.Node, s.Reason)
}

func inCopies(n int) string {
	switch n {
	case 1:
		return "one copy"
	case 2:
		return "two copies"
	case 3:
		return "three copies"
	default:
		return fmt.Sprintf("%d copies", n)
	}
}
