// Failover shows what a consumer sees when the live broker dies with messages unacknowledged.
//
// Start two brokers as examples/README.md says, then `go run ./examples/failover`. If they have
// --persist-delivery-count-before-delivery, give this program the same.
package main

import (
	"flag"
	"strconv"
	"time"

	"github.com/go-stomp/stomp/v3"

	"github.com/stompd/stompd/examples/internal/scene"
)

func main() {
	counted := flag.Bool("persist-delivery-count-before-delivery", false, "as on the brokers")
	flag.Parse()

	queue := scene.NewQueue("payments")
	conn := scene.Connect()
	for n := 1; n <= 10; n++ {
		scene.Must(conn.Send(queue, "text/plain", []byte(strconv.Itoa(n)), stomp.SendOpt.Receipt))
	}
	sub, err := conn.Subscribe(queue, stomp.AckClient)
	scene.Must(err)

	scene.Must(conn.Ack(receiveUpTo(sub, 1, 5)))
	// go-stomp cannot ask for an ACK's receipt, but any later receipt covers it.
	scene.Must(conn.Begin().CommitWithReceipt())
	tenth := receiveUpTo(sub, 6, 10)

	scene.KillLive()
	err = ackUntilItFails(conn, tenth)
	scene.Check(err != nil, "acking the tenth on the old connection fails (%v)", err)
	code := ackOnNewConnection(tenth)
	scene.Check(code == "stale-ack", "the broker that took over refuses that ack (%s)", code)

	for _, message := range scene.Expect("it delivers the last five, in order", queue, "6", "7", "8", "9", "10") {
		redelivered, afterFailover := message.Header.Get("redelivered"), message.Header.Get("after-failover")
		scene.Check(redelivered == strconv.FormatBool(*counted) && afterFailover == "true",
			"message %s has redelivered:%s and after-failover:%s", message.Body, redelivered, afterFailover)
	}
}

func receiveUpTo(sub *stomp.Subscription, first, last int) (message *stomp.Message) {
	for n := first; n <= last; n++ {
		message = scene.Next(sub)
		scene.Must(message.Err)
		scene.Check(string(message.Body) == strconv.Itoa(n), "received message %d", n)
	}
	return message
}

// Ack waits for no answer, so it fails only once go-stomp has noticed that the connection is gone.
func ackUntilItFails(conn *stomp.Conn, message *stomp.Message) (err error) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if err = conn.Ack(message); err != nil {
			break
		}
	}
	return err
}

// A stale ack is ignored unless it has a receipt or a transaction, so this one goes in a transaction.
func ackOnNewConnection(message *stomp.Message) (code string) {
	conn := scene.Connect()
	// go-stomp shows an ERROR only to those who wait for something.
	idle, err := conn.Subscribe(scene.NewQueue("idle"), stomp.AckAuto)
	scene.Must(err)
	scene.Must(conn.Begin().Ack(message))
	return scene.Code(scene.Next(idle).Err)
}
