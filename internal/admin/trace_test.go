package admin_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

// dial returns a connection that has said nothing, and its id.
func (b broker) dial() (conn *peer.Peer, id string) {
	conn, err := peer.Dial(b.t, b.Addr)
	check(b.t, err)
	process.Eventually(b.t, "the connection is listed", func() bool {
		for _, found := range call(b, api.ConnectionsRoute, api.ListConnections{Search: conn.LocalAddr().String()}).Items {
			id = found.ID
		}
		return id != ""
	})
	return conn, id
}

func expectTrace(b broker) {
	t := b.t
	conn, id := b.dial()
	response, err := api.TraceRoute.Open(b.ctx, b.api(), api.Trace{ID: id, BodyBytes: 2})
	check(t, err)
	defer response.Body.Close()
	equal(t, "a second trace", code(b, api.TraceRoute, api.Trace{ID: id}), api.CodeRefused)
	lines := json.NewDecoder(response.Body)
	expect := func(parts ...string) {
		var f api.Frame
		check(t, lines.Decode(&f))
		contains(t, fmt.Sprintf("%s %s %v %q of %d", f.Direction, f.Command, f.Headers, f.Body, f.BodySize), parts...)
	}
	fmt.Fprint(conn, "CONNECT\naccept-version:1.2\npasscode:hunter2\n\n\x00SEND\ndestination:traced\nreceipt:a\\cb\n\nnée\x00")
	expect("in CONNECT", "{passcode (hidden)}")
	expect() // the next two may come in either order
	expect()
	expect("out RECEIPT", "{receipt-id a:b}")
	fmt.Fprint(conn, "SUBSCRIBE\ndestination:traced\nid:1\n\n\x00")
	expect("in SUBSCRIBE")
	expect("out MESSAGE", `"n" of 4`)

	contains(t, b.run(true, "connections", "close", id, "--yes"), "Closed connection "+id)
	expect("out ERROR", "closed-by-operator")
	conn.Close()
	equal(t, "the end of the trace", lines.Decode(new(api.Frame)), io.EOF)
}

func TestATraceThatNobodyReadsHoldsNothingUp(t *testing.T) {
	t.Parallel()
	b := start(t)
	conn, id := b.dial()
	response, err := api.TraceRoute.Open(b.ctx, b.api(), api.Trace{ID: id})
	check(t, err)
	defer response.Body.Close()
	frame := "SEND\ndestination:/topic/none\npad:" + strings.Repeat("x", 3000) + "\n\n\x00"
	check(t, conn.LogIn())
	check(t, conn.Printf("%s", strings.Repeat(frame, 5000)))
	check(t, conn.Sync())
	for lines, f := json.NewDecoder(response.Body), (api.Frame{}); f.Missed == 0; {
		fmt.Fprint(conn, "SEND\ndestination:/topic/none\n\n\x00") // so that some frame follows the gap
		check(t, lines.Decode(&f))
	}
}
