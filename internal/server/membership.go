package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/config"
)

// maxReplicatedBytes leaves ample room in the largest entry that a link carries. An entry beyond that
// stops the live node, and its resend would stop the next.
const maxReplicatedBytes = 512 << 20

func checkCluster(cfg *config.Config) error {
	c := cfg.Cluster
	switch {
	case !cfg.IsMember():
		return nil
	case cfg.Standby:
		return errors.New("--standby shares one data directory, and --cluster gives each member its own: leave one of them out")
	case max(cfg.Session.Limits.BodyBytes, cfg.Session.TransactionBytes) > maxReplicatedBytes:
		return errors.New("a cluster replicates messages and transactions of up to 512MiB: lower max-body-size and max-transaction-size to that")
	default:
		return ha.Config{
			Node: c.Node, Members: c.Members, Witness: c.Witness, Remote: c.Remote,
			Secret: c.Secret, AlsoSecret: c.AlsoSecret, FailureTimeout: c.FailureTimeout,
		}.Check()
	}
}

// notServing is what /readyz says. Anyone may ask that, so it names no member.
func notServing(s ha.Status) error {
	if admin.IsElecting(s) {
		return fmt.Errorf("not serving clients (role: %s): the members are choosing a live node", s.Role)
	}
	if len(s.Members) > 0 && s.Copies == 0 {
		return fmt.Errorf("not serving clients (role: %s): the cluster is down, and stompd cluster status says why", s.Role)
	}
	return fmt.Errorf("not serving clients (role: %s)", s.Role)
}

func (m *member) profile() []byte {
	text, _ := json.Marshal(m.cfg.Profile(m.version, m.access.Load().accounts)) // it holds only strings
	return text
}

// comparedStatus is the cluster's status, with a warning for each setting or user that differs.
func (m *member) comparedStatus(ctx context.Context) ha.Status {
	s := m.status()
	profiles := map[string]config.Profile{}
	texts := m.node().Profiles(ctx, s)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		var p config.Profile
		if json.Unmarshal(texts[name], &p) == nil {
			profiles[name] = p
		} else {
			s.Warnings = append(s.Warnings, name+" did not tell its settings and users in time, so they were not compared")
		}
	}
	s.Warnings = append(s.Warnings, config.Differences(profiles)...)
	return s
}

func (m *member) changeMembers(out http.ResponseWriter, in *http.Request) {
	if in.Header.Get("Origin") != "" || in.Header.Get("Sec-Fetch-Site") != "" {
		admin.Refuse(out, &api.Error{Code: api.CodeForbidden, Message: "a web page may not change the members: use stompd cluster add or remove"})
		return
	}
	change, err := admin.Decode[ha.MemberChange](out, in)
	if err != nil {
		admin.Refuse(out, err)
		return
	}
	if err := change.Check(); err != nil {
		admin.Refuse(out, &api.Error{Code: api.CodeInvalid, Message: err.Error()})
		return
	}
	result, err := m.node().ChangeMembers(in.Context(), change)
	admin.Audit(m.log, "change-members", auth.FromContext(in.Context()).Name(), in.RemoteAddr).
		Interface("change", change).Bool("done", result.Done).Err(err).Msg(admin.AuditMessage)
	if err != nil {
		admin.Refuse(out, err)
	} else {
		admin.Answer(out, http.StatusOK, result)
	}
}
