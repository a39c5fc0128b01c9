//go:build peers

package transfer

import (
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/peers"
	"github.com/stompd/stompd/stompdtest"
)

func TestActiveMQ(t *testing.T) {
	t.Parallel()
	p := peers.ActiveMQ(t)
	t.Run("killed half-way", func(t *testing.T) { killAndRunAgain(t, p.Addr, 1000) })
	t.Run("JMS bodies", func(t *testing.T) {
		jmsBodies(t, p, "/queue/", []string{"openwire"}, []string{"map", "object", "stream"})
	})
}

func TestArtemis(t *testing.T) {
	t.Parallel()
	p := peers.Artemis(t, "")
	t.Run("killed half-way", func(t *testing.T) { killAndRunAgain(t, p.Addr, 20_000) })
	t.Run("JMS bodies", func(t *testing.T) {
		jmsBodies(t, p, "", []string{"core", "openwire", "amqp"}, []string{"map", "widemap", "object"})
	})
	n := stompdtest.New(t).Addr()

	t.Run("refusals do not dead-letter", func(t *testing.T) {
		want := fill(t, p.Addr, "refused", 1, false)
		tr := Transfer{From: Broker{Address: p.Addr, Queue: "refused"}, To: Broker{Address: n, Queue: "a"}, IDHeader: "absent"}
		for range 11 {
			mustFail(t, tr, "--id-header")
		}
		expect(t, p.Addr, "refused", want)
	})
	t.Run("a target that hides duplicates", func(t *testing.T) {
		want := fill(t, p.Addr, "home", 1, true)
		expect(t, p.Addr, "home", want)
		fill(t, n, "away", 1, true)
		tr := Transfer{From: Broker{Address: n, Queue: "away"}, To: Broker{Address: p.Addr, Queue: "home"}}
		mustFail(t, tr, "--new-ids")
		tr.NewIDs = true
		mustMove(t, tr, 1, 0)
		expect(t, p.Addr, "home", want)
	})
}

// jmsBodies has each JMS client send text, bytes and the kinds that STOMP cannot carry, each
// between two texts in a queue of its own.
func jmsBodies(t *testing.T, p *peers.Peer, prefix string, clients, spoiledKinds []string) {
	whole := map[string]string{"text": "12 €", "bytes": "\x00a\x00", "large": strings.Repeat("x", 300_000)}
	var queues []string
	for _, client := range clients {
		for kind := range whole {
			queues = append(queues, client+"."+kind)
		}
		for _, kind := range spoiledKinds {
			queues = append(queues, client+"."+kind)
		}
	}
	args := []string{"-cp", peers.ArtemisClassPath(t), "testdata/Produce.java", p.OpenWire}
	if out, err := peers.Java(t, append(args, queues...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	target := stompdtest.New(t).Addr()
	for _, queue := range queues {
		t.Run(queue, func(t *testing.T) {
			tr := Transfer{From: Broker{Address: p.Addr, Queue: prefix + queue}, To: Broker{Address: target, Queue: queue}}
			_, kind, _ := strings.Cut(queue, ".")
			if body, ok := whole[kind]; ok {
				mustMove(t, tr, 3, 0)
				expect(t, target, queue, []string{"before", body, "after"})
				return
			}
			dry := tr
			dry.DryRun = true
			mustFail(t, dry, "would refuse 1 message")
			expect(t, target, queue, nil)

			mustFail(t, tr, "STOMP cannot carry")
			expect(t, target, queue, []string{"before"})

			tr.AnyBody = true
			mustMove(t, tr, 2, 0) // so the source had kept both
			if got, _ := drain(t, target, queue); len(got) != 2 || got[1] != "after" {
				t.Errorf("with --any-body the target got %q", got)
			}
		})
	}
}
