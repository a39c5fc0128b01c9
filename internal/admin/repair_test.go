package admin_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/process"
)

func TestAStuckMessageIsFoundAndSentBack(t *testing.T) {
	t.Parallel()
	b := startProcess(t, "--log-level=error")
	const orders = "/queue/eu/örders?&#+ %2F"
	b.send(orders, "first body", "region", "EU")
	b.send(orders, "second body")
	b.send(orders, "late body", "AMQ_SCHEDULED_DELAY", "3600000")
	sub, first := b.hold(orders)

	d := call(b, api.InspectRoute, at(orders))
	equal(t, "depths", []int64{d.Ready, d.InFlight, d.Delayed}, []int64{1, 1, 1})
	held := call(b, api.MessagesRoute, api.ListMessages{Named: at(orders), InFlight: true}).Items[0]
	conn := call(b, api.ConnectionsRoute, api.ListConnections{Search: held.Holder.Connection}).Items[0]
	equal(t, "the holder's subscriptions", conn.Subscriptions, 1)
	equal(t, "the holder", held.Holder.Peer, d.Subscribers[0].Peer)
	if held.Holder.HeldSeconds <= 0 || d.OldestReadySeconds <= 0 || d.OldestInFlightSeconds <= 0 {
		t.Errorf("an age is missing from %+v or %+v", held.Holder, d)
	}

	call(b, api.PauseRoute, at(orders))
	check(t, first.Reject(b.ctx))
	dead := call(b, api.MessagesRoute, api.ListMessages{Named: at("DLQ"), Selector: "region = 'EU'"}).Items[0]
	whole := call(b, api.MessageRoute, api.GetMessage{Named: at("DLQ"), Key: dead.Key})
	equal(t, "the dead letter", []string{whole.Body, whole.Header("original-destination")}, []string{"first body", orders})
	equal(t, "retried", call(b, api.RetryRoute, api.Selection{Named: at("DLQ"), Keys: []string{dead.Key}}),
		api.Outcome{Destination: "/queue/DLQ", Messages: 1})
	equal(t, "while paused", b.bodies(orders, 2), []string{"second body", "first body", "late body"})

	call(b, api.ResumeRoute, at(orders))
	next, err := sub.Receive(b.ctx)
	check(t, err)
	equal(t, "after the pause", string(next.Body), "second body")
	b.node.WaitLog("admin action", `"retry"`, `"anonymous"`, `"messages":1`)
	if strings.Contains(b.node.Log(), "first body") {
		t.Error("a body is in the log")
	}
}

func TestDuplicateCachesAreAskedAndCleared(t *testing.T) {
	t.Parallel()
	b := startProcess(t)
	known := func(id string) bool { return call(b, api.LookUpIDRoute, api.LookUpID{Named: at("q"), ID: id}).Known }
	b.send("q", "", "_AMQ_DUPL_ID", "7")
	equal(t, "dry run", call(b, api.ClearIDsRoute, api.Removal{Named: at("q"), DryRun: true}),
		api.Cleared{Destination: "/queue/q", IDs: 1, DryRun: true})
	equal(t, "before", []bool{known("7"), known("8"), b.send("q", "", "_AMQ_DUPL_ID", "7").Duplicate}, []bool{true, false, true})
	equal(t, "cleared", call(b, api.ClearIDsRoute, api.Removal{Named: at("q")}).IDs, 1)
	b.node.Restart()
	equal(t, "after", []bool{known("7"), b.send("q", "", "_AMQ_DUPL_ID", "7").Duplicate}, []bool{false, false})
}

func TestListsAreFilteredSortedAndPaged(t *testing.T) {
	t.Parallel()
	b := start(t)
	b.fill(2000, func(i int) client.Message { return client.Message{Destination: fmt.Sprintf("/queue/Q%04d", i)} })
	b.send("/topic/q", "")
	list := func(in api.ListDestinations) (names []string) {
		page := call(b, api.DestinationsRoute, in)
		for _, d := range page.Items {
			names = append(names, d.Destination)
		}
		return append(names, strconv.Itoa(page.Total))
	}
	equal(t, "search", list(api.ListDestinations{Search: "q12", Paging: api.Paging{Offset: 98}}), []string{"/queue/Q1298", "/queue/Q1299", "100"})
	equal(t, "kind", list(api.ListDestinations{Kind: "topic"}), []string{"/topic/q", "1"})
	equal(t, "past the end", list(api.ListDestinations{Paging: api.Paging{Offset: 5000}}), []string{"2001"})
	b.send("Q0700", "")
	equal(t, "deepest", list(api.ListDestinations{Sort: "ready", Paging: api.Paging{Limit: 2}}), []string{"/queue/Q0700", "/queue/Q0000", "2001"})
	process.Eventually(t, "the one busy queue has a rate", func() bool {
		b.send("Q0900", "")
		top := call(b, api.DestinationsRoute, api.ListDestinations{Search: "q09", Sort: "sent_rate", Reverse: true}).Items
		return top[99].Destination == "/queue/Q0900" && top[99].Rates.Sent > 0 && top[98].Rates.Sent == 0
	})
}

func TestBadRequestsNameTheirCauseAndChangeNothing(t *testing.T) {
	t.Parallel()
	b := start(t)
	b.send("q", "kept")
	for _, c := range []struct {
		path, body string
		status     int
		cause      string
	}{
		{"messages/purge", `{"destination":"q","dryrun":true}`, 400, "dryrun"},
		{"messages/purge?dry_run=true", `{"destination":"q"}`, 400, "takes no query"},
		{"messages/purge", `{"destination":"q"} {}`, 400, "one JSON object"},
		{"messages/purge", `{"destination":"q","keys":[]}`, 400, "keys is empty"},
		{"messages/purge", `{"destination":"q","keys":["x"]}`, 400, "not a message key"},
		{"messages/purge", `{"destination":"q","limit":-1}`, 400, "limit is -1"},
		{"messages/purge", `{"destination":"q","selector":"a ="}`, 400, "selector"},
		{"messages/purge", `{}`, 400, "not a destination"},
		{"messages/move", `{"destination":"q","to":"/topic/t"}`, 400, "another queue"},
		{"messages/move", `{"destination":"q","to":"/subscription/none"}`, 404, "/subscription/none"},
		{"messages/send", `{"destination":"q","headers":[{"name":"priority","value":"high"}]}`, 409, "priority"},
		{"messages/send", `{"destination":"q","headers":[{"name":"destination","value":"x"}]}`, 400, "cannot be named"},
		{"messages/send", `{"destination":"q","headers":[{"name":"expires","value":"2027"}]}`, 409, "before the year 2000"},
		{"messages/purge", `{"destination":"q","seen":"x"}`, 400, "not what a dry run gave"},
		{"duplicates/clear", `{"destination":"q","seen":"x"}`, 400, "for a delete"},
		{"settings", `{"pattern":"q","set":{"id-cache-sise":"1"}}`, 400, "id-cache-size"},
		{"settings", `{"pattern":"q","set":{"max-length":"many"}}`, 400, "whole number"},
		{"settings", `{"pattern":"q","set":{"data":"/"}}`, 400, "cannot differ"},
		{"settings", `{"pattern":"q","unset":["max-length"]}`, 404, "not stored"},
		{"connections/close", `{"id":"x"}`, 404, "no connection"},
		{"destinations?sort=age", "", 400, "sent_rate"},
		{"destinations?serch=a", "", 400, "search"},
		{"messages?destination=q&limit=1001", "", 400, "0 to 1000"},
		{"messages?destination=none", "", 404, "/queue/none"},
		{"messages/inspect?destination=q&key=9-9-9", "", 404, "consumed or moved"},
	} {
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[c.body == ""]
		request, err := http.NewRequestWithContext(b.ctx, method, "http://"+b.HTTP+"/api/v1/"+c.path, strings.NewReader(c.body))
		check(t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		text, err := io.ReadAll(response.Body)
		response.Body.Close()
		check(t, err)
		equal(t, c.path+" "+c.body, response.StatusCode, c.status)
		contains(t, string(text), c.cause)
	}
	equal(t, "the queue", b.bodies("q", 0), []string{"kept"})
}

func TestAKilledMoveLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	b := startProcess(t)
	const n = 8000
	var want []string
	b.fill(n, func(i int) client.Message {
		want = append(want, fmt.Sprintf("%016d", i))
		return client.Message{Destination: "/queue/left", Body: []byte(want[i] + strings.Repeat("x", 1000))}
	})
	call(b, api.MoveRoute, api.Move{Selection: api.Selection{Named: at("left"), Limit: 1}, To: "right"})

	// A move may be over before the kill lands. Then they all go back the other way.
	for from, to, split := "left", "right", false; !split; from, to = to, from {
		c, ended := b.api(), make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = api.MoveRoute.Call(b.ctx, c, api.Move{Selection: all(from), To: to}) // the queues tell how far it came
		}()
		for call(b, api.DeleteRoute, api.Removal{Named: at(to), DryRun: true}).Messages <= 1 {
			continue
		}
		b.node.Kill()
		<-ended
		b.node.Restart()
		moved, left := b.bodies(to, 1000), b.bodies(from, 1000)
		if split = len(moved) > 1 && len(left) > 0; !slices.Equal(slices.Concat(moved, left), want) {
			t.Fatalf("%d moved and %d left are not the %d messages in order", len(moved), len(left), n)
		}
		t.Logf("killed with %d moved and %d left", len(moved), len(left))
		equal(t, "the rest", call(b, api.MoveRoute, api.Move{Selection: all(from), To: to}).Messages, int64(len(left)))
		if !slices.Equal(b.bodies(to, 1000), want) {
			t.Fatal("moving the rest did not give every message once and in order")
		}
	}
}
