//go:build released

package compat

import (
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

func TestARollingUpgradeAndThenAMQP(t *testing.T) {
	t.Parallel()
	pair := released.startPair(t)
	a, b, w := pair.Node("a"), pair.Node("b"), pair.Node(process.Witness)
	l := startLoad(t, pair.Addrs())
	become := func(v version, members ...*process.Node) {
		t.Helper()
		for _, n := range members {
			n.Stop()
			n.Binary = v.binary(t)
			pair.Start()
			l.progresses()
		}
	}
	order := amqp.Message{ApplicationProperties: map[string]any{"amount": int32(3)}, Value: map[string]any{"tea": 2.5}}
	send := func() error { return peer.ConnectAMQP(t, pair.Live().Addr).TrySend("/queue/orders", order) }
	wantBehind := func(name string) {
		t.Helper()
		if err := send(); err == nil || !strings.Contains(err.Error(), "upgrade "+name) {
			t.Fatalf("with %s behind, a send gives %v", name, err)
		}
	}

	l.progresses()
	become(today, a, b)
	wantBehind("w")
	// An AMQP consumer needs no new format, and nor does remembering a SEND's length.
	early := peer.Connect(t, pair.Live().Addr)
	for _, body := range []string{"first", "second"} {
		early.Do(peer.Send("/queue/early", body))
	}
	if m := peer.ConnectAMQP(t, pair.Live().Addr).Consume("/queue/early"); string(m.GetData()) != "first" {
		t.Fatalf("an AMQP consumer got %+v", m)
	}
	become(today, w)

	become(released, a, b, w) // which shows that the refused send left nothing
	if m := peer.Connect(t, pair.Live().Addr).Take("/queue/early"); string(m.Body) != "second" {
		t.Fatalf("the release gave %v", m)
	}
	become(today, w, b, a)

	check(t, send())
	l.progresses()
	for range 2 {
		victim, successor := pair.Roles()
		victim.Kill()
		successor.WaitRole("live")
		wantRefused(t, victim)
		pair.Start()
		l.progresses()
	}
	m := peer.ConnectAMQP(t, pair.Live().Addr).Consume("/queue/orders")
	if m.ApplicationProperties["amount"] != int32(3) || m.Value.(map[string]any)["tea"] != 2.5 || m.Annotations["x-opt-after-failover"] != true {
		t.Errorf("the order came as %+v", m)
	}
	l.finish()
}
