package ha

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stompd/stompd/ha/internal/replica"
)

// The values of Status.Health, from best to worst.
const (
	healthReady    = "ready"
	healthDegraded = "degraded"
	healthOneCopy  = "one-copy"
	healthDown     = "down"
)

// summarize sets Health, Summary and Advice from the rest. These are the words that every command and page shows.
func (s *Status) summarize(report replica.Report, forbidSolo bool) {
	// A reason that only an operator can remove has its cure as a second sentence.
	cause, cure, _ := strings.Cut(s.Reason, ". ")
	if s.Copies == 0 {
		s.Health = healthDown
		s.Summary = s.describeOutage(cause, report)
	} else {
		s.Health = s.healthWhileServing()
		s.Summary = s.describeService(cause, forbidSolo)
	}
	s.Summary = append(s.Summary, s.describeMembers()...)
	s.Advice = s.advise(cure, report)
}

func (s *Status) healthWhileServing() string {
	switch {
	case s.FailoverReady:
		return healthReady
	case s.Copies == 1:
		return healthOneCopy
	default:
		return healthDegraded
	}
}

func (s *Status) describeService(cause string, forbidSolo bool) []string {
	needed := s.indispensable(forbidSolo)
	verdict := fmt.Sprintf("A failover might NOT work now: %s.", cause)
	switch {
	case s.FailoverReady && len(needed) == 0:
		verdict = "A failover would work now: any one member can be lost."
	case s.FailoverReady:
		verdict = "A failover would work now, but with solo forbidden a receipt needs both data nodes."
	}
	said := []string{verdict, describeLive(s.Live, s.Epoch, s.Copies)}
	if s.TookOverFrom != "" {
		said = append(said, fmt.Sprintf("It took over from %s at %s.", s.TookOverFrom, s.LiveSince.Format(time.DateTime+" MST")))
	}
	if full := s.fullDisk(); full != "" {
		said = slices.Insert(said, 0, fmt.Sprintf("Sends are refused: the disk of %s is full.", full))
		said = append(said, "Consumers are served.")
	} else {
		said = append(said, "Clients are served.")
	}
	if len(needed) > 0 {
		said = append(said, fmt.Sprintf("Losing %s would stop the service.", list(needed, "or")))
	}
	return said
}

// describeMembers tells of a change that is under way, and how far each remote member trails.
func (s *Status) describeMembers() (said []string) {
	if s.Change != "" {
		said = append(said, fmt.Sprintf("The members are changing: %s.", s.Change))
	}
	for _, m := range s.Members {
		switch {
		case m.Role != roleRemote:
		case m.State == "joining":
			said = append(said, fmt.Sprintf("The remote member %s has no copy yet.", m.Name))
		case m.State == stateUnreachable:
			said = append(said, fmt.Sprintf("The remote member %s cannot be reached, and is %.1f s behind.", m.Name, m.LagSeconds))
		case m.Name == s.Node && s.Copies == 0:
			said = append(said, fmt.Sprintf("The remote member %s may be %.1f s behind.", m.Name, m.LagSeconds))
		default:
			said = append(said, fmt.Sprintf("The remote member %s is %.1f s behind.", m.Name, m.LagSeconds))
		}
	}
	return said
}

func describeLive(name string, epoch uint64, copies int) string {
	if copies == 0 {
		return fmt.Sprintf("%s is live in epoch %d, but can give no receipt.", name, epoch)
	}
	return fmt.Sprintf("%s is live in epoch %d, and the next receipt means %s.", name, epoch, inCopies(copies))
}

func (s *Status) describeOutage(cause string, report replica.Report) []string {
	said := []string{s.outageFor(cause) + "."}
	seen := report.Sees
	switch {
	case s.CutOff && seen.Copies > 0:
		return append(said, describeLive(seen.Live, seen.Epoch, seen.Copies), fmt.Sprintf("Clients of %s are served, and none through %s.", seen.Live, s.Node))
	case seen != nil && seen.Copies == 0:
		said = append(said, describeLive(seen.Live, seen.Epoch, 0))
	case seen == nil && s.Live != "":
		said = append(said, fmt.Sprintf("%s was live in epoch %d when it was last heard.", s.Live, s.Epoch))
	}
	behind := slices.IndexFunc(s.Members, func(m MemberStatus) bool { return m.Role == "backup" && m.State == "ok" && m.Lag > 0 })
	if report.Stale && behind >= 0 {
		m := s.Members[behind]
		said = append(said, fmt.Sprintf("%s lacks %s, so no takeover will come.", m.Name, inEntries(m.Lag)))
	}
	if s.isAlone() { // the others may be serving without it
		return append(said, fmt.Sprintf("No client is served through %s.", s.Node))
	}
	return append(said, "No client is served.")
}

// outage says why no receipt can be had. It names the member that says so, which may itself be cut off.
func (s *Status) outage() string { return s.outageFor(s.Reason) }

func (s *Status) outageFor(reason string) string {
	if s.CutOff {
		return fmt.Sprintf("%s is cut off: %s", s.Node, reason)
	}
	return fmt.Sprintf("The cluster is down, as %s sees it: %s", s.Node, reason)
}

// fullDisk names a data node whose disk is full, if there is one.
func (s *Status) fullDisk() string {
	full := slices.IndexFunc(s.Members, func(m MemberStatus) bool { return m.State == stateDiskFull && m.votes() && m.Role != roleWitness })
	if full < 0 {
		return ""
	}
	return s.Members[full].Name
}

// list joins names as in "a, b or c".
func list(names []string, conjunction string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return fmt.Sprintf("%s %s %s", strings.Join(names[:last], ", "), conjunction, names[last])
}

func inEntries(n uint64) string {
	if n == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", n)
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
