package admin_test

import (
	"strconv"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/queue"
)

func (b broker) listed(kind string) (names []string) {
	for _, d := range call(b, api.DestinationsRoute, api.ListDestinations{Kind: kind}).Items {
		names = append(names, d.Destination)
	}
	return names
}

func TestSendAndMoveReadNamesAsClientsDo(t *testing.T) {
	t.Parallel()
	b := start(t, "anycast-prefix=any.")
	var want []string
	for _, name := range []string{"jms.queue.orders", "/amq/queue/orders", "/queue/a::orders", "a::orders", " orders", "/queue/orders ", "any.orders"} {
		equal(t, "sent to "+name, b.send(name, "sent").Destination, "/queue/orders")
		b.send("parked", "moved")
		equal(t, "moved to "+name, call(b, api.MoveRoute, api.Move{Selection: all("parked"), To: name}).To, "/queue/orders")
		want = append(want, "sent", "moved")
	}
	equal(t, "the queue", b.bodies("jms.queue.orders", 0), want)
	for _, name := range []string{"a\x00b", "/queue/a\x00b", "/exchange/amq.topic/k", " ", "/queue/a::"} {
		equal(t, "a send to "+strconv.Quote(name), code(b, api.SendRoute, api.Send{Named: at(name)}), api.CodeInvalid)
		equal(t, "a move to "+strconv.Quote(name), code(b, api.MoveRoute, api.Move{Selection: all("orders"), To: name}), api.CodeInvalid)
	}
	equal(t, "all queues", b.listed("queue"), []string{"/queue/orders", "/queue/parked"})
	contains(t, b.run(true, "messages", "move", "jms.queue.orders", "/amq/queue/parked", "--dry-run"), "from /queue/orders to /queue/parked")

	_, err := b.connect().Subscribe(b.ctx, "/topic/news::desk", client.SubscribeOptions{})
	check(t, err)
	equal(t, "a shared subscription", []string{b.send("/topic/news::desk", "").Destination}, b.listed("subscription"))
}

func TestNoQueueIsMadeWhereClientsMeanAnotherDestination(t *testing.T) {
	t.Parallel()
	for setting, name := range map[string]string{
		"default-routing-type=multicast": "news",
		"dialect=artemis":                "jms.queue.orders",
		"dialect=activemq":               "/queue/Consumer.A.VirtualTopic.x",
	} {
		b := start(t, setting)
		b.send("/queue/q", "first")
		b.send("q", "to a queue that exists")
		equal(t, "a send with "+setting, code(b, api.SendRoute, api.Send{Named: at(name)}), api.CodeInvalid)
		if name != "news" { // a move is never to a topic
			equal(t, "a move with "+setting, code(b, api.MoveRoute, api.Move{Selection: all("q"), To: name}), api.CodeInvalid)
		}
		equal(t, "destinations with "+setting, b.listed(""), []string{"/queue/q"})
	}
}

// startWithQueues starts a broker whose directory has queues of any names, with a message in each.
func startWithQueues(t *testing.T, names ...string) broker {
	n, state := process.New(t), queue.NewState()
	store, err := journal.Open(journal.Options{Dir: n.Dir, Machine: state})
	check(t, err)
	log, err := store.Standalone()
	check(t, err)
	engine, err := queue.Start(state, log, queue.DefaultConfig())
	check(t, err)
	sender := engine.Connect("")
	for i, name := range names {
		m := queue.Message{To: queue.Address{Kind: queue.Queue, Name: name}, Body: []byte(strconv.Itoa(i))}
		sender.Do([]queue.Op{{Kind: queue.OpSend, Message: m}})
	}
	sender.Release()
	check(t, engine.Stop())
	check(t, store.Close())
	n.Restart()
	return reach(t, n, "")
}

func TestEveryListedNameCanBeEmptiedAndDeleted(t *testing.T) {
	t.Parallel()
	odd := []string{"jms.queue.b", "/amq/queue/b", "a::b", " b", "b ", "b\x00", "/reply-queue/b"}
	b := startWithQueues(t, append(odd, "b")...)
	contains(t, b.run(false, "destinations", "delete", "jms.queue.b", "--yes"), `could mean "/queue/b" or "/queue/jms.queue.b"`)
	contains(t, b.run(true, "destinations", "list"), `"/queue/b "`)
	for _, name := range b.listed("") {
		if name == "/queue/b" {
			continue
		}
		moved := call(b, api.MoveRoute, api.Move{Selection: all(name), To: "rescued"})
		equal(t, "moved", moved, api.Outcome{Destination: name, To: "/queue/rescued", Messages: 1})
		call(b, api.DeleteRoute, api.Removal{Named: at(name)})
		equal(t, "a second delete of "+name, code(b, api.DeleteRoute, api.Removal{Named: at(name)}), api.CodeNotFound)
		equal(t, "a purge after it", code(b, api.PurgeRoute, all(name)), api.CodeNotFound)
	}
	equal(t, "what is left", b.listed(""), []string{"/queue/b", "/queue/rescued"})
	equal(t, "the queue with the plain name", b.bodies("b", 0), []string{strconv.Itoa(len(odd))})
	equal(t, "rescued", len(b.bodies("rescued", 0)), len(odd))
}

func TestAReplyQueueIsReachedByItsListedNameUntilItEnds(t *testing.T) {
	t.Parallel()
	b := start(t)
	owner := b.connect()
	replies, err := owner.Subscribe(b.ctx, "/temp-queue/mine", client.SubscribeOptions{})
	check(t, err)
	listed := call(b, api.DestinationsRoute, api.ListDestinations{}).Items[0]
	equal(t, "by its listed kind", b.listed(listed.Kind), []string{listed.Destination})
	equal(t, "consumers", call(b, api.InspectRoute, at(listed.Destination)).Consumers, 1)
	b.send(listed.Destination, "answer")
	reply, err := replies.Receive(b.ctx)
	check(t, err)
	equal(t, "the reply", string(reply.Body), "answer")
	check(t, owner.Close(b.ctx))
	process.Eventually(t, "the reply queue is gone", func() bool { return len(b.listed("")) == 0 })
	equal(t, "a late reply", code(b, api.SendRoute, api.Send{Named: at(listed.Destination)}), api.CodeNotFound)
}

func TestAListedMessageIDCanBeGivenBack(t *testing.T) {
	t.Parallel()
	b := start(t)
	b.send("q", "first")
	b.send("q", "second")
	id := call(b, api.MessagesRoute, api.ListMessages{Named: at("q")}).Items[1].ID
	b.run(true, "messages", "move", "q", "other", "--key", id, "--yes")
	equal(t, "its body", b.run(true, "messages", "inspect", "other", id, "--body"), "second")
	equal(t, "what is left", b.bodies("q", 0), []string{"first"})
}

func TestARetryLeavesWhatNoConsumerCouldRead(t *testing.T) {
	t.Parallel()
	b := startWithQueues(t, "a::b")
	sub, d := b.hold("/queue/x::a::b")
	check(t, d.Reject(b.ctx))
	check(t, sub.Close(b.ctx))
	equal(t, "skipped", call(b, api.RetryRoute, all("DLQ")).Skipped, 1)
}
