package ha

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stompd/stompd/ha/internal/link"
	"github.com/stompd/stompd/ha/internal/replica"
)

// Status is the cluster as one member sees it.
type Status struct {
	Node  string `json:"node"`
	Role  string `json:"role"` // live, backup or witness
	Epoch uint64 `json:"epoch"`
	// Live names the live node, if one is known.
	Live string `json:"live,omitempty"`
	// Mode is how a pair would commit the next entry: paired, solo or rejoining.
	Mode string `json:"mode,omitempty"`
	// Copies is on how many data nodes the next receipt would be synced, at the least. It is 0 if none can be given.
	Copies int `json:"copies"`
	// Health is ready (for a failover), degraded, one-copy or down.
	Health string `json:"health"`
	// Summary says in whole sentences how the cluster is, the verdict first.
	Summary []string `json:"summary"`
	// Serving says that a client of this node would be served.
	Serving bool `json:"serving"`
	// FailoverReady is true only when losing any one node now would be survived. Else Reason says why not.
	FailoverReady bool   `json:"failover_ready"`
	Reason        string `json:"reason,omitempty"`
	// Format is the data format in use.
	Format int `json:"format,omitempty"`
	// Warnings are about settings that differ between members.
	Warnings []string       `json:"warnings,omitempty"`
	Members  []MemberStatus `json:"members"`
	Links    []LinkStatus   `json:"links"`
}

// MemberStatus is one member.
type MemberStatus struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// State is ok, joining, stopping, disk-full or unreachable. The numbers of an unreachable member are old.
	State     string `json:"state"`
	LastEntry uint64 `json:"last_entry"`
	// Lag is how many committed entries it lacks.
	Lag uint64 `json:"lag"`
	// ReadsFormat is the newest data format that it reads, as it last said. It is absent if it has not been heard.
	ReadsFormat int `json:"reads_format,omitempty"`
}

// LinkStatus says whether one member's messages reach another.
type LinkStatus struct {
	From string `json:"from"`
	To   string `json:"to"`
	// State is up, down, or unknown if this node cannot reach the member that would know.
	State string `json:"state"`
	// Error is known only for the links from this node.
	Error string `json:"error,omitempty"`
}

// Status describes the cluster.
func (n *Node) Status() Status {
	status, err := ask(n, func() (Status, error) { return n.status(n.replica.Report()), nil })
	if err != nil {
		status = Status{Node: n.cfg.Node, Role: n.role(n.cfg.Node, ""), Reason: err.Error()}
		status.summarize()
	}
	return status
}

// outage is the error for a request that found no live node.
func (n *Node) outage() error {
	status := n.Status()
	if status.Copies > 0 {
		return errLiveChanged
	}
	return errors.New(status.outage())
}

func (n *Node) status(report replica.Report) Status {
	route := n.route.Load()
	s := Status{
		Node: n.cfg.Node, Role: n.role(n.cfg.Node, route.live), Epoch: report.Term, Live: route.live, Mode: string(report.Mode),
		Reason: report.Obstacle, Format: max(report.Format, n.disk.store.Format()),
	}
	if route.live != "" {
		s.Copies = report.Copies
	}
	s.Serving = s.Copies > 0 && !n.isWitness()
	if s.Copies == 1 && n.cfg.Witness != "" {
		s.Mode = string(replica.Solo)
	}
	if s.Reason == "" && s.Copies == 0 {
		s.Reason = "the live node is changing"
	}
	if report.Blocked {
		s.Reason += ", and with solo forbidden nothing is confirmed meanwhile"
	}
	for _, m := range report.Members {
		s.Members = append(s.Members, MemberStatus{
			Name: m.Name, Role: n.role(m.Name, route.live), State: memberState(m), LastEntry: m.Last, Lag: m.Lag,
			ReadsFormat: n.mesh.Reads(m.Name),
		})
		if l := n.linkTo(m.Name); isMismatch(l.err) {
			s.Reason = fmt.Sprintf("%s cannot link to %s: %v", n.cfg.Node, m.Name, l.err)
		} else if m.Heard && l.disagreement != "" {
			s.Warnings = append(s.Warnings, l.disagreement)
		}
		for _, to := range report.Members {
			if to.Name != m.Name {
				s.Links = append(s.Links, n.linkStatus(m.Name, to))
			}
		}
	}
	s.FailoverReady = s.Reason == ""
	s.summarize()
	return s
}

func (n *Node) role(name, live string) string {
	switch name {
	case n.cfg.Witness:
		return roleWitness
	case live:
		return "live"
	default:
		return "backup"
	}
}

const (
	roleWitness      = "witness"
	stateUnreachable = "unreachable"
	stateDiskFull    = "disk-full"
)

func memberState(m replica.MemberReport) string {
	switch {
	case !m.Heard:
		return stateUnreachable
	case m.Leaving:
		return "stopping"
	case m.Full:
		return stateDiskFull
	case !m.Votes:
		return "joining"
	default:
		return "ok"
	}
}

func (n *Node) linkStatus(from string, to replica.MemberReport) LinkStatus {
	s := LinkStatus{From: from, To: to.Name, State: "down"}
	switch {
	case from == n.cfg.Node && n.linkTo(to.Name).err != nil:
		s.Error = n.linkTo(to.Name).err.Error()
	case !to.Heard:
		s.State = "unknown"
	case slices.Contains(to.Hears, from):
		s.State = "up"
	}
	return s
}

func isMismatch(err error) bool { return errors.As(err, new(link.Mismatch)) }
