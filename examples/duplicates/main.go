// Duplicates shows that a message sent twice with one _AMQ_DUPL_ID is stored once.
//
// Start `stompd serve`, then `go run ./examples/duplicates`. If the broker has --id-cache-size or
// --persist-id-cache, give this program the same.
package main

import (
	"flag"
	"strconv"

	"github.com/go-stomp/stomp/v3"

	"github.com/stompd/stompd/examples/internal/scene"
)

func main() {
	cacheSize := flag.Int("id-cache-size", 20000, "as on the broker; at least 2")
	persisted := flag.Bool("persist-id-cache", true, "as on the broker")
	flag.Parse()

	queue := scene.NewQueue("orders")
	sendTwice(queue)
	repeatInTransaction(queue)
	repeatAfterCrash(queue, *persisted)
	overflowCache(scene.NewQueue("orders"), *cacheSize)
}

func send(conn *stomp.Conn, queue, id, body string) {
	scene.Must(conn.Send(queue, "text/plain", []byte(body), scene.ID(id), stomp.SendOpt.Receipt))
}

// Both sends get a receipt, so a sender that is unsure can simply send again.
func sendTwice(queue string) {
	conn := scene.Connect()
	send(conn, queue, "order-1", "first")
	send(conn, queue, "order-1", "second")
	scene.Must(conn.Disconnect())
	scene.Expect("of two sends with one id, one arrives", queue, "first")
}

func repeatInTransaction(queue string) {
	tx := scene.Connect().Begin()
	scene.Must(tx.Send(queue, "text/plain", []byte("new"), scene.ID("order-2")))
	scene.Must(tx.Send(queue, "text/plain", []byte("third"), scene.ID("order-1")))
	code := scene.Code(tx.CommitWithReceipt()) // an ERROR also ends the connection
	scene.Check(code == "partial-duplicate", "with that id in a transaction, COMMIT fails (%s)", code)
	scene.Expect("none of its messages arrive", queue)
}

func repeatAfterCrash(queue string, persisted bool) {
	scene.KillLive()
	conn := scene.Connect()
	send(conn, queue, "order-1", "fourth")
	scene.Must(conn.Disconnect())
	if persisted {
		scene.Expect("the id is still known after the crash", queue)
	} else {
		scene.Expect("the id is forgotten after the crash", queue, "fourth")
	}
}

func overflowCache(queue string, size int) {
	conn := scene.Connect()
	for id := 1; id <= size+1; id++ {
		scene.Must(conn.Send(queue, "text/plain", nil, scene.ID(strconv.Itoa(id))))
	}
	scene.Must(conn.Disconnect()) // its receipt covers every send before it
	arrived := len(scene.Drain(queue))
	scene.Check(arrived == size+1, "%d messages with different ids arrive (received %d)", size+1, arrived)

	conn = scene.Connect()
	send(conn, queue, "2", "second id again")
	send(conn, queue, "1", "first id again")
	scene.Must(conn.Disconnect())
	scene.Expect("the last of them pushed out the first id, and no other", queue, "first id again")
}
