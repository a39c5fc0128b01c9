//go:build peers

package dialect_test

import (
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/peers"
)

func TestArtemisGivesItsAnswers(t *testing.T)  { probePeer(t, "artemis", peers.Artemis(t, "")) }
func TestActiveMQGivesItsAnswers(t *testing.T) { probePeer(t, "activemq", peers.ActiveMQ(t)) }
func TestRabbitMQGivesItsAnswers(t *testing.T) { probePeer(t, "rabbitmq", peers.RabbitMQ(t)) }

func probePeer(t *testing.T, name string, peer *peers.Peer) {
	runEach(t, expectations(t, name), func(t *testing.T, e expectation) {
		b := broker{t: t, address: peer.Addr, needsRouting: name == "artemis", silence: 500 * time.Millisecond}
		if peer.Login != "" {
			b.login = []string{"login:" + peer.Login, "passcode:" + peer.Passcode}
		}
		got := ask(b, e.question)
		if got != e.theirs {
			// A peer has no way to say that it has delivered all, and a busy one may need longer.
			b.silence = 3 * time.Second
			got = ask(b, e.question)
		}
		if got != e.theirs {
			t.Errorf("%s: got %q, want %q", e.question, got, e.theirs)
		}
	})
}
