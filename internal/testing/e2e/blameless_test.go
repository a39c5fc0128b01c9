package e2e

import (
	"encoding/json"
	"net"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/process"
)

// fate waits until the one message of a queue, which a lost consumer held, is back in it or among
// the dead letters, and returns which.
func fate(t *testing.T, n *process.Node, queue string) string {
	t.Helper()
	p := dial(t, n.Addr)
	check(t, p.confirm(subscribe(queue, "1"), subscribe("/queue/DLQ", "1")))
	f, err := p.next()
	check(t, err)
	check(t, p.confirm(ack(f), frame.New(frame.DISCONNECT)))
	return f.Header.Get(frame.Destination)
}

func TestOnlyAClientsOwnEndIsTheFailureOfARelayedMessage(t *testing.T) {
	t.Parallel()
	c := process.StartPair(t, "--max-delivery-attempts", "1")
	a, b := c.Node("a"), c.Node("b")
	for _, end := range []struct {
		name     string
		happen   func(consumer *peer)
		wantDead bool
	}{
		{"closed", func(p *peer) { check(t, p.Close()) }, true},
		{"reset", func(p *peer) {
			check(t, p.Conn.(*net.TCPConn).SetLinger(0))
			check(t, p.Close())
		}, true},
		{"backup-stopped", func(*peer) { b.Stop() }, false},
		{"backup-killed", func(*peer) { b.Kill() }, false},
		{"closed-by-operator", func(p *peer) {
			expectOutput(t, process.Run(t, "", "connections", "close", "--yes", connectionID(t, a, p), "--http", a.HTTP), true, "losed")
		}, false},
	} {
		makeLive(t, c.Start(), a)
		queue := "/queue/" + end.name
		consumer := dial(t, b.Addr)
		check(t, consumer.confirm(send(queue, "payment")))
		consumer.receive(t, queue)
		end.happen(consumer)
		if got := fate(t, a, queue); (got != queue) != end.wantDead {
			t.Errorf("%s: the message went to %s", end.name, got)
		}
	}
}

// The client's heart-beats stop reaching the live node, but the silence is the backup's.
func TestASilentBackupIsNoFailureOfARelayedMessage(t *testing.T) {
	t.Parallel()
	c := process.StartPair(t, "--max-delivery-attempts", "1")
	a, b := c.Node("a"), c.Node("b")
	makeLive(t, c, a)
	sendOrders(t, a, 0, 1)
	conn, err := net.Dial("tcp", b.Addr)
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(process.Patience)))
	consumer := &peer{Conn: conn, in: frame.NewReader(conn), out: frame.NewWriter(conn)}
	check(t, consumer.out.Write(frame.New(frame.CONNECT, frame.AcceptVersion, "1.2", frame.HeartBeat, "1000,0")))
	check(t, consumer.await(frame.CONNECTED))
	consumer.receive(t, orders)
	b.Pause()
	if got := fate(t, a, orders); got != orders {
		t.Errorf("the message went to %s", got)
	}
}

func connectionID(t *testing.T, n *process.Node, p *peer) string {
	var page api.Connections
	_, text := n.Get("/api/v1/connections")
	check(t, json.Unmarshal([]byte(text), &page))
	for _, c := range page.Items {
		if c.Remote == p.LocalAddr().String() {
			return c.ID
		}
	}
	t.Fatalf("%s is not among %s", p.LocalAddr(), text)
	return ""
}
