package ha

import (
	"slices"
	"strings"
	"testing"

	"github.com/stompd/stompd/ha/internal/replica"
)

// seenByA returns the status on a, the live node. Each name is one letter, and w is the witness.
func seenByA(names string, copies int, away string, cut ...string) Status {
	s := Status{Node: "a", Live: "a", Copies: copies, FailoverReady: away == "" && len(cut) == 0}
	roles := map[string]string{"a": "live", "w": roleWitness}
	for name := range strings.SplitSeq(names, "") {
		m := MemberStatus{Name: name, Role: "backup", State: "ok"}
		if roles[name] != "" {
			m.Role = roles[name]
		}
		if strings.Contains(away, name) {
			m.State = stateUnreachable
		}
		s.Members = append(s.Members, m)
		for to := range strings.SplitSeq(strings.Replace(names, name, "", 1), "") {
			l := LinkStatus{From: name, To: to, State: "up"}
			if strings.ContainsAny(away, name+to) || slices.Contains(cut, name+to) {
				l.State = "down"
			}
			s.Links = append(s.Links, l)
		}
	}
	return s
}

func TestSummaryNamesTheLossThatWouldStopTheService(t *testing.T) {
	for name, c := range map[string]struct {
		status       Status
		forbidSolo   bool
		loss, advice string
	}{
		"a whole pair":        {status: seenByA("abw", 2, "")},
		"no solo":             {seenByA("abw", 2, ""), true, "a or b", ""},
		"no backup":           {seenByA("abw", 1, "b"), false, "a or w", "Start b, or mend the network."},
		"no witness":          {seenByA("abw", 2, "w"), false, "a or b", "Start w, or mend the network."},
		"w does not hear b":   {seenByA("abw", 2, "", "bw"), false, "a", "Mend the network between b and w."},
		"two of three":        {seenByA("abc", 2, "c"), false, "a or b", "Start c, or mend the network."},
		"four of five":        {seenByA("abcde", 3, "e"), false, "", "Start e, or mend the network."},
		"three of five":       {seenByA("abcde", 3, "de"), false, "a, b or c", "Start d and e, or mend the network."},
		"after force-promote": {seenByA("abc", 1, "bc"), false, "a", "Start b and c, or mend the network."},
	} {
		s := c.status
		s.summarize(replica.Report{}, c.forbidSolo)
		_, loss, _ := strings.Cut(strings.Join(s.Summary, " "), "Losing ")
		loss = strings.TrimSuffix(loss, " would stop the service.")
		if loss != c.loss || s.Advice != c.advice {
			t.Errorf("%s: got %q and %q, want the loss of %q and %q", name, s.Summary, s.Advice, c.loss, c.advice)
		}
	}
}

func TestSummaryOpensWithRefusedSends(t *testing.T) {
	for _, away := range []string{"", "w"} {
		s := seenByA("abw", 2, away)
		s.Members[1].State = stateDiskFull
		s.summarize(replica.Report{}, false)
		if s.Summary[0] != "Sends are refused: the disk of b is full." || !strings.HasPrefix(s.Summary[1], "A failover") {
			t.Errorf("with %q away, the summary is %q", away, s.Summary)
		}
	}
}
