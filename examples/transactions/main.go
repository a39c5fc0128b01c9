// Transactions shows that a transaction with duplicate ids takes effect exactly once, wherever the
// live broker dies: a sender that got no receipt just sends it again.
//
// Start two brokers as examples/README.md says, then `go run ./examples/transactions`.
package main

import (
	"bytes"
	"flag"
	"net"
	"sync"
	"sync/atomic"

	"github.com/go-stomp/stomp/v3"

	"github.com/stompd/stompd/examples/internal/scene"
)

var transfer = []string{"debit", "credit", "fee"}

func main() {
	flag.Parse()
	dieBeforeCommit(scene.NewQueue("ledger"))
	dieBeforeReceipt(scene.NewQueue("ledger"))
}

// begin sends the transfer, with the same ids each time, and leaves its transaction open.
func begin(conn *stomp.Conn, queue string) *stomp.Transaction {
	tx := conn.Begin()
	for _, part := range transfer {
		scene.Must(tx.Send(queue, "text/plain", []byte(part), scene.ID("transfer-1-"+part), stomp.SendOpt.Receipt))
	}
	return tx
}

func dieBeforeCommit(queue string) {
	begin(scene.Connect(), queue)
	scene.KillLive()
	scene.Expect("nothing of an open transaction arrives", queue)

	conn := scene.Connect()
	scene.Must(begin(conn, queue).CommitWithReceipt())
	scene.Must(conn.Disconnect())
	scene.Expect("sent again with the same ids, it commits once", queue, transfer...)
}

func dieBeforeReceipt(queue string) {
	line := &failingLine{lost: make(chan struct{})}
	tx := begin(scene.ConnectThrough(line.around), queue)
	line.deaf.Store(true)
	outcome := make(chan error, 1)
	go func() { outcome <- tx.CommitWithReceipt() }()
	select {
	case <-line.lost:
	case err := <-outcome:
		scene.Must(err)
	}
	scene.KillLive()
	err := <-outcome
	scene.Check(err != nil, "the sender cannot tell whether it committed (%v)", err)

	code := scene.Code(begin(scene.Connect(), queue).CommitWithReceipt())
	scene.Check(code == "duplicate-id", "the retry is told that it had (%s)", code)
	scene.Expect("each message arrives once", queue, transfer...)
}

// failingLine holds open the moment between a commit and its receipt, which is too short to hit
// with kill. Once deaf it drops what the broker sends, and tells when that was a receipt.
type failingLine struct {
	net.Conn
	deaf atomic.Bool
	lost chan struct{}
	once sync.Once
}

func (l *failingLine) around(socket net.Conn) net.Conn {
	l.Conn = socket
	return l
}

func (l *failingLine) Read(p []byte) (int, error) {
	for {
		n, err := l.Conn.Read(p)
		if err != nil || !l.deaf.Load() {
			return n, err
		}
		if bytes.Contains(p[:n], []byte("RECEIPT")) {
			l.once.Do(func() { close(l.lost) })
		}
	}
}
