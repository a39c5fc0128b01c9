//go:build peers

package bench

import (
	"testing"

	"github.com/stompd/stompd/internal/testing/peers"
)

// Artemis is tried in package transfer, which has one running.
func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	rabbit := peers.RabbitMQ(t)
	passEveryWorkload(t, rabbit.AMQP, false)

	// So many keep a quorum queue busy, and RabbitMQ then holds the last acks back.
	quorum := overAMQP(rabbit.AMQP, "stream")
	quorum.Headers = map[string]string{"x-queue-type": "quorum"}
	quorum.Count = 5000
	mustPass(t, quorum, 5000, 5000)

	quorum.Protocol = "stomp"
	quorum.Address = rabbit.Addr
	quorum.Login = rabbit.Login
	quorum.Passcode = rabbit.Passcode
	mustPass(t, quorum, 5000, 5000)
}
