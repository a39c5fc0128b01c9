package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/stompd/stompd/internal/testing/torture/history"
)

// This file lists the destinations and their clients. An Ordered queue has STOMP consumers alone, since
// an ordinary AMQP link cannot be exclusive. The messages of any other that is read need duplicate ids,
// or an AMQP consumer could not tell its epoch.

const (
	newsTopic = "/topic/news"
	wideTopic = "/topic/wide"
	// wideCount is how many durable subscriptions wideTopic has.
	wideCount = 48
)

// The names are also the destinations that reach each queue alone.
var (
	plain      = &history.Queue{Name: "/queue/plain", Ordered: true}
	identified = &history.Queue{Name: "/queue/identified", Ordered: true}
	ledger     = &history.Queue{Name: "/queue/ledger", Ordered: true}
	inputs     = &history.Queue{Name: "/queue/inputs"}
	outputs    = &history.Queue{Name: "/queue/outputs", Ordered: true}
	nacked     = &history.Queue{Name: "/queue/nacked"}
	sorted     = &history.Queue{Name: "/queue/sorted", Unread: 0b1000}
	grouped    = &history.Queue{Name: "/queue/grouped", Grouped: true}
	delayed    = &history.Queue{Name: "/queue/delayed", Delay: 200 * time.Millisecond}
	dead       = &history.Queue{Name: "/queue/DLQ", Unread: history.AllLanes}
	pioneered  = &history.Queue{Name: "/queue/pioneered", Unread: history.AllLanes}
	// backlog gives snapshots and restarts much to carry.
	backlog = &history.Queue{Name: "/queue/backlog", Ordered: true, Unread: history.AllLanes}

	news = []*history.Queue{{Name: newsTopic + "::one", Ordered: true}, {Name: newsTopic + "::two"}}
	wide = wideSubscriptions()

	durables = slices.Concat(news, wide)
	queues   = slices.Concat(durables, []*history.Queue{
		plain, identified, ledger, inputs, outputs, nacked, sorted, grouped, delayed, dead, pioneered, backlog,
	})
)

// wideSubscriptions returns subscriptions with every selector but the one that takes nothing. Only
// the last has a consumer.
func wideSubscriptions() (all []*history.Queue) {
	for i := range history.Lanes(wideCount) {
		name := fmt.Sprint(wideTopic, "::", i)
		all = append(all, &history.Queue{Name: name, Skips: i % history.AllLanes, Unread: history.AllLanes})
	}
	all[wideCount-1].Unread = 0
	return all
}

// producers leaves a tenth of the load to the consumers that move messages.
func producers() []*producer {
	assorted := []route{to(nacked), to(sorted), to(grouped), to(delayed), {newsTopic, news}}
	return []*producer{
		{routes: []route{to(plain)}, permille: 330},
		{routes: []route{to(identified)}, permille: 160, ids: true, resends: true},
		{routes: []route{to(ledger), to(inputs)}, permille: 200, ids: true, resends: true, transacted: true},
		{routes: assorted, permille: 180, ids: true},
		{routes: []route{to(backlog)}, permille: 29, transacted: true},
		{routes: []route{{wideTopic, wide}}, permille: 1, ids: true},
	}
}

var consumers = []consumer{
	{queue: plain, answer: ackAll, cumulative: true},
	{queue: identified, answer: ackAll},
	{queue: ledger, answer: ackAll, cumulative: true},
	{queue: inputs, answer: move, produces: true},
	{queue: inputs, answer: move, produces: true},
	{queue: outputs, answer: ackAll, cumulative: true},
	{queue: nacked, answer: rejectSome},
	{queue: nacked, answer: returnSome},
	{queue: sorted, answer: ackAll, skips: 0b1100},
	{queue: sorted, answer: returnSome, skips: 0b1001},
	{queue: grouped, answer: ackAll},
	{queue: grouped, answer: ackAll},
	{queue: delayed, answer: returnSome},
	{queue: news[0], answer: ackAll, cumulative: true},
	{queue: news[1], answer: returnSome},
	{queue: wide[wideCount-1], answer: ackAll},
}
