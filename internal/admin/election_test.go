package admin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/testing/process"
)

func TestElectionIsToldFromAnOutage(t *testing.T) {
	t.Parallel()
	// pair is what b sees, when the members that are named cannot be reached.
	pair := func(lost, reason string) ha.Status {
		s := ha.Status{Node: "b", Role: "backup", Reason: reason}
		s.Members = []ha.MemberStatus{{Name: "a", Role: "backup"}, {Name: "b", Role: "backup"}, {Name: "w", Role: "witness"}}
		for i, m := range s.Members {
			if strings.Contains(lost, m.Name) {
				s.Members[i].State = "unreachable"
			}
		}
		return s
	}
	started := time.Now()
	e := admin.Election{Cluster: config.Cluster{FailureTimeout: time.Second, AllowSolo: true}, Started: started}
	expect := func(what string, second int, s ha.Status, electing bool) {
		t.Helper()
		equal(t, what, admin.IsElecting(e.Reword(s, started.Add(time.Duration(second)*time.Second))), electing)
	}
	expect("just started", 0, pair("aw", ""), true)
	expect("still alone", 2, pair("aw", ""), false)
	expect("with a majority", 3, pair("a", ""), true)
	expect("overdue", 7, pair("a", ""), false)
	expect("still overdue", 8, pair("a", ""), false)
	expect("serving", 60, ha.Status{Copies: 2}, false)
	expect("a takeover", 61, pair("a", ""), true)
	expect("stale", 62, pair("a", "a went on alone. Bring a back"), false)
	e.Cluster.AllowSolo = false
	expect("solo forbidden", 63, pair("a", ""), false)
	expect("a handover with solo forbidden", 64, pair("", ""), true)
}

func TestTakeoverIsNotCalledAnOutage(t *testing.T) {
	t.Parallel()
	a, b := process.StartPair(t).Roles()
	backup := reach(t, b, "")
	a.Pause()
	process.Eventually(t, "b serves", func() bool {
		now := call(backup, api.ConditionRoute, api.Nothing{})
		if now.Tone == api.Bad || strings.Contains(now.Summary[0], "is down") {
			t.Fatalf("b says %q: %q", now.Label, now.Summary)
		}
		return now.Role == "live" && now.Copies > 0
	})
}
