package admin

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
)

const (
	// takeoverNotice is how long every page tells of a takeover.
	takeoverNotice = 5 * time.Minute
	// certificateNotice is how long before a certificate expires every page warns of that.
	certificateNotice = 14 * 24 * time.Hour
)

func (a *API) condition(user *auth.User, _ api.Nothing) (api.Condition, error) {
	c := a.conditionFor(user)
	if c.Cluster != nil {
		c.Cluster.Warnings = a.comparison.latest(a.Node.Compare)
	}
	return c, nil
}

// conditionFor takes all that it says of the cluster from one status, so its parts cannot disagree.
func (a *API) conditionFor(user *auth.User) api.Condition {
	s := a.Node.Status()
	resources := a.resources()
	c := api.Condition{
		Status: api.Status{Role: s.Role, Epoch: s.Epoch, FailoverReady: s.FailoverReady, Version: a.Node.Version, Format: s.Format},
		Time:   time.Now().UTC(),
		Viewer: api.Viewer{
			User: user.Name(), MonitorsSome: user.MonitorsSome(), MonitorsAll: user.MonitorsAll(),
			AdministersSome: user.AdministersSome(), AdministersAll: user.IsAdmin(),
		},
		MaxBodyBytes:    a.Config.Session.Limits.BodyBytes,
		MaxRequestBytes: maxRequestBytes,
	}
	switch {
	case !a.Config.IsMember():
		a.judgeLone(&c, resources)
	case user.MonitorsAll():
		judgeCluster(&c, s)
		c.Node = s.Node
		c.Cluster = &s
	default:
		judgeCluster(&c, s)
		leaveOutNames(&c)
	}
	c.Notices = append([]api.Notice{}, roleNotices[s.Role]...)
	c.Notices = append(c.Notices, noticeTakeover(s, user)...)
	if user.MonitorsAll() {
		c.Resources = resources
		c.Notices = append(c.Notices, noticeRemotes(s)...)
		c.Notices = append(c.Notices, a.noticeCertificates()...)
	}
	return c
}

const (
	labelDiskFull = "disk full"
	labelCutOff   = "cut off"
	labelElection = "election"
)

func (a *API) judgeLone(c *api.Condition, r *api.Resources) {
	if a.Engine() == nil {
		c.Health = "down"
		c.Tone = api.Warn
		c.Label = "not serving"
		c.Summary = []string{"This node serves no client now.", "It is a standby that waits for the data directory, or it is starting or stopping."}
		c.Advice = "Open the console of the live node. This page carries on if this node becomes live."
		return
	}
	c.Health = "one-copy"
	c.Copies = 1
	if r.DiskSizeBytes > 0 && r.DiskFreeBytes < r.DiskMinFreeBytes {
		c.Tone = api.Bad
		c.Label = labelDiskFull
		c.Summary = []string{"Sends are refused: the disk has less free than min-free-disk.", "Consumers are served."}
		c.Advice = "Free space on the disk, or consume or purge messages."
		return
	}
	c.Tone = api.Info
	c.Label = "one copy"
	c.Summary = []string{"This node is in no cluster, so a receipt means one copy.", "Clients are served.", "Losing its disk would lose the messages."}
	c.Advice = "For a second copy, run it with a backup and a witness."
}

func judgeCluster(c *api.Condition, s ha.Status) {
	c.Health = s.Health
	c.Copies = s.Copies
	c.Summary = s.Summary
	c.Advice = s.Advice
	diskFull := slices.ContainsFunc(s.Members, func(m ha.MemberStatus) bool {
		return m.State == "disk-full" && (m.Role == "live" || m.Role == "backup")
	})
	judge := func(tone, label string) {
		c.Tone = tone
		c.Label = label
	}
	switch {
	case s.CutOff:
		judge(api.Bad, labelCutOff)
	case IsElecting(s):
		judge(api.Warn, labelElection)
	case s.Health == "down" && s.Role == "remote": // which cannot tell an outage from a cut link
		judge(api.Bad, "no live node heard")
	case s.Health == "down":
		judge(api.Bad, "cluster down")
	case diskFull:
		judge(api.Bad, labelDiskFull)
	case s.Health == "one-copy":
		judge(api.Warn, "one copy")
	case s.Health == "degraded":
		judge(api.Warn, "no failover")
	default:
		judge(api.Good, "failover ready")
	}
}

// leaveOutNames words the verdict for a user who may not know the members.
func leaveOutNames(c *api.Condition) {
	if c.Label == labelElection { // whose words have no names
		return
	}
	receipt := fmt.Sprintf("The next receipt means %d copies.", c.Copies)
	if c.Copies == 1 {
		receipt = "The next receipt means one copy."
	}
	c.Advice = "Tell whoever runs the broker."
	switch {
	case c.Label == labelCutOff:
		c.Summary = []string{"This node is cut off from the live node.", "No client is served through it."}
	case c.Copies == 0:
		c.Summary = []string{"The cluster is down, as this node sees it.", "No client is served through it."}
	case c.Label == labelDiskFull:
		c.Summary = []string{"Sends are refused: a disk is full.", "Consumers are served."}
	case !c.FailoverReady:
		c.Summary = []string{"A failover might NOT work now.", receipt, "Clients are served."}
	default:
		c.Summary = []string{"A failover would work now.", receipt, "Clients are served."}
		c.Advice = ""
	}
}

var roleNotices = map[string][]api.Notice{
	"witness": {{Tone: api.Info, Title: "This node is the witness.", Text: "It holds no messages. Open the console of a data node to see them."}},
	"remote":  {{Tone: api.Info, Title: "This node is a remote member.", Text: "It keeps a copy, and takes no part in elections or receipts. The figures are those of the main site."}},
}

func noticeTakeover(s ha.Status, user *auth.User) []api.Notice {
	if s.TookOverFrom == "" || time.Since(s.LiveSince) > takeoverNotice {
		return nil
	}
	who := "Another node took over"
	if user.MonitorsAll() {
		who = fmt.Sprintf("%s took over from %s", s.Live, s.TookOverFrom)
	}
	return []api.Notice{{
		Tone:  api.Info,
		Title: fmt.Sprintf("%s at %s.", who, s.LiveSince.Format(time.DateTime+" MST")),
		Text:  "Unacked messages returned to their queues, and counters started again from zero.",
	}}
}

// noticeRemotes warns of each remote member that is away. The verdict stays green then, since no failover needs one.
func noticeRemotes(s ha.Status) (notices []api.Notice) {
	for _, m := range s.Members {
		if m.Role == "remote" && m.State == "unreachable" && s.Copies > 0 {
			notices = append(notices, api.Notice{
				Tone:  api.Warn,
				Title: fmt.Sprintf("The remote member %s cannot be reached.", m.Name),
				Text:  "What is confirmed meanwhile does not reach its site. Start it, or mend the network.",
			})
		}
	}
	return notices
}

func (a *API) noticeCertificates() (notices []api.Notice) {
	expiries := a.Node.Certificates()
	for _, file := range slices.Sorted(maps.Keys(expiries)) {
		if time.Until(expiries[file]) < certificateNotice {
			notices = append(notices, api.Notice{
				Tone:  api.Warn,
				Title: fmt.Sprintf("A certificate of this node is valid only until %s.", expiries[file].UTC().Format(time.DateTime+" MST")),
				Text:  fmt.Sprintf("Renew %s.", file),
			})
		}
	}
	return notices
}
