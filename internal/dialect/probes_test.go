package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stompd/stompd/protocol"
)

// A probe does what an application might, and says in a few words what came of it. Each line of
// testdata/answers.txt names one by its first word, and gives it the other words as arguments.
type probe func(b *broker, args []string) string

var probes = map[string]probe{
	"server":      serverName,
	"kind":        kindOfName,
	"route":       routeBetween,
	"send":        sendTwiceWith,
	"order":       orderByPriority,
	"group":       groupBy,
	"subscribe":   subscribeWith,
	"browse":      browseThenConsume,
	"window":      defaultWindow,
	"own":         ownMessages,
	"exclusive":   exclusiveConsumers,
	"header":      headerOfMessage,
	"message-id":  messageIDAtRedelivery,
	"nack":        nackTheSecond,
	"ack-unknown": ackUnknown,
	"ack-aborted": ackInAbortedTransaction,
	"receipt":     receiptWithSpaces,
	"no-id":       subscriptionWithoutID,
	"durable":     durableBy,
	"changed":     changedDurable,
	"second":      secondDurableConsumer,
	"virtual":     virtualTopic,
	"reply":       replyBeforeSubscribing,
}

func newQueue() string { return "/queue/" + unique() }
func newTopic() string { return "/topic/" + unique() }

// serverName gives the product that CONNECTED names first.
func serverName(b *broker, _ []string) string {
	name, _, _ := strings.Cut(b.connect().Connected.Header("server"), "/")
	return name
}

// kindOfName has two subscribers to a name, in which X is unique, and sends two messages to it.
func kindOfName(b *broker, args []string) string {
	to := "destination:" + strings.ReplaceAll(args[0], "X", unique())
	first, second := b.connect().do("SUBSCRIBE", "", to, "id:1"), b.connect().do("SUBSCRIBE", "", to, "id:1")
	if first.refused {
		return "refused"
	}
	b.connect().do("SEND", "1", to).do("SEND", "2", to)
	return [...]string{"nothing", "one message", "queue", "three messages", "topic"}[len(first.take())+len(second.take())]
}

// routeBetween subscribes to one name and sends to another, and gives the MESSAGE's destination.
// Headers for either frame follow its name, after semicolons.
func routeBetween(b *broker, args []string) string {
	name := unique()
	headers := func(arg string) []string {
		return strings.Split("destination:"+strings.ReplaceAll(arg, "X", name), ";")
	}
	consumer := b.connect().do("SUBSCRIBE", "", append(headers(args[0]), "id:1")...)
	producer := b.connect().do("SEND", "x", headers(args[1])...)
	messages := consumer.take()
	switch {
	case consumer.refused || producer.refused:
		return "refused"
	case len(messages) == 0:
		return "nothing"
	}
	return strings.ReplaceAll(headerOf(messages[0], "destination"), name, "X")
}

// sendTwiceWith sends two messages with a header, and gives those that a consumer then finds.
func sendTwiceWith(b *broker, args []string) string {
	now := time.Now()
	header := strings.NewReplacer(
		"PAST", fmt.Sprint(now.Add(-time.Hour).UnixMilli()),
		"FUTURE", fmt.Sprint(now.Add(time.Hour).UnixMilli())).Replace(args[0])
	queue := newQueue()
	if b.connect().send(queue, "1 2", header).refused {
		return "refused"
	}
	time.Sleep(10 * time.Millisecond) // longer than the time to live of expiration:1
	found := strings.Fields(b.connect().subscribe(queue).bodies())
	slices.Sort(found) // Artemis reverses messages that were due at the same time
	return strings.Join(found, " ")
}

func orderByPriority(b *broker, _ []string) string {
	c, queue := b.connect(), newQueue()
	for _, priority := range []string{"1", "9", "5"} {
		c.send(queue, priority, "priority:"+priority)
	}
	return c.subscribe(queue).bodies()
}

// whoGets says whether two consumers share some messages.
func whoGets(first, second *client) string {
	shares := []int{len(first.take()), len(second.take())}
	switch {
	case first.refused || second.refused:
		return fmt.Sprintf("one is refused, one gets %d", slices.Max(shares))
	case slices.Min(shares) == 0:
		return fmt.Sprintf("one gets %d", slices.Max(shares))
	}
	return fmt.Sprintf("they share %d", shares[0]+shares[1])
}

func groupBy(b *broker, args []string) string {
	queue := newQueue()
	first, second := b.connect().subscribe(queue, "ack:client"), b.connect().subscribe(queue, "ack:client")
	b.connect().send(queue, "1 2 3 4", args[0]+":g")
	return whoGets(first, second)
}

func exclusiveConsumers(b *broker, _ []string) string {
	queue := newQueue()
	first, second := b.connect().subscribe(queue, "activemq.exclusive:true"), b.connect().subscribe(queue, "activemq.exclusive:true")
	b.connect().send(queue, "1 2 3 4")
	return whoGets(first, second)
}

// subscribeWith gives what a subscription with a header gets of three messages, without acking.
// Each has its body in the header k too.
func subscribeWith(b *broker, args []string) string {
	c, queue := b.connect(), newQueue()
	for _, body := range []string{"1", "2", "3"} {
		c.send(queue, body, "k:"+body)
	}
	return c.subscribe(queue, "ack:client-individual", strings.Join(args, " ")).bodies()
}

// browseThenConsume gives what a browser sees of a message, and what is left once it has gone.
func browseThenConsume(b *broker, _ []string) string {
	queue := newQueue()
	browser := b.connect().send(queue, "1").subscribe(queue, "browser:true")
	seen := browser.bodies()
	browser.leave()
	return seen + ", then " + b.connect().subscribe(queue).bodies()
}

// defaultWindow says whether a consumer that never acks gets all of 1,100 messages.
func defaultWindow(b *broker, _ []string) string {
	const count = 1100
	c, queue := b.connect(), newQueue()
	for range count - 1 {
		c.write("SEND", "x", c.routed("destination-type", queue, nil)...)
	}
	c.send(queue, "x").subscribe(queue, "ack:client")
	if len(c.take()) < count {
		return "limited"
	}
	return "unlimited"
}

// ownMessages gives what a subscriber with a header gets of its own messages.
func ownMessages(b *broker, args []string) string {
	topic := newTopic()
	return b.connect().subscribe(topic, args[0]).send(topic, "own").bodies()
}

// headerOfMessage takes a version of STOMP, a header of MESSAGE, and the headers of the SEND.
func headerOfMessage(b *broker, args []string) string {
	queue := newQueue()
	c := b.connectAs(args[0]).subscribe(queue).send(queue, "text", args[2:]...)
	return headerOf(c.takeExactly(1)[0], args[1])
}

// messageIDAtRedelivery also acks the second delivery, to see that its message-id will do for that.
func messageIDAtRedelivery(b *broker, args []string) string {
	queue := newQueue()
	c := b.connectAs(args[0]).send(queue, "x").subscribe(queue, "ack:client")
	first := c.takeExactly(1)[0]
	c.leave()
	c = b.connectAs(args[0]).subscribe(queue, "ack:client")
	again := c.takeExactly(1)[0]
	if headerOf(again, "redelivered") != "true" {
		return "not marked"
	}
	if c.Version() != protocol.V10 { // which has no escapes, unlike settle
		c.settle("ACK", again).leave()
		if b.connect().subscribe(queue).bodies() != "nothing" {
			return "cannot be acked"
		}
	}
	if headerOf(first, "message-id") == headerOf(again, "message-id") {
		return "same"
	}
	return "changes"
}

// nackTheSecond takes an ack mode and headers for a NACK of the second of three messages. It gives
// what the consumer gets again, and what is left once it has gone.
func nackTheSecond(b *broker, args []string) string {
	queue := newQueue()
	c := b.connect().send(queue, "1 2 3").subscribe(queue, "ack:"+args[0])
	again := c.settle("NACK", c.takeExactly(3)[1], args[1:]...).bodies()
	c.leave()
	return again + ", then " + b.connect().subscribe(queue).bodies()
}

func ackUnknown(b *broker, _ []string) string {
	c := b.connect()
	c.write("ACK", "", "id:77")
	return c.bodies()
}

func ackInAbortedTransaction(b *broker, _ []string) string {
	queue := newQueue()
	c := b.connect().send(queue, "kept").subscribe(queue, "ack:client").do("BEGIN", "", "transaction:t")
	c.settle("ACK", c.takeExactly(1)[0], "transaction:t").do("ABORT", "", "transaction:t").leave()
	return b.connect().subscribe(queue).bodies()
}

func receiptWithSpaces(b *broker, _ []string) string {
	c := b.connect()
	c.write("BEGIN", "", "transaction:t", "receipt: r ")
	return fmt.Sprintf("%q", headerOf(c.await(protocol.Receipt), "receipt-id"))
}

// subscriptionWithoutID says whether a MESSAGE of 1.0 names a subscription that had no id.
func subscriptionWithoutID(b *broker, _ []string) string {
	c, topic := b.connectAs("1.0"), newTopic()
	c.do("SUBSCRIBE", "", "destination:"+topic).send(topic, "x")
	if headerOf(c.takeExactly(1)[0], "subscription") == "absent" {
		return "absent"
	}
	return "invented"
}

// durableBy gives what a subscription with some headers keeps while its consumer is away.
func durableBy(b *broker, headers []string) string {
	topic, owner := newTopic(), "client-id:"+unique()
	b.connect(owner).subscribe(topic, headers...).leave()
	b.connect().send(topic, "kept", "persistent:true")
	return b.connect(owner).subscribe(topic, headers...).bodies()
}

// durableEverywhere returns headers that name one durable subscription on any of the brokers.
func durableEverywhere() []string {
	return []string{"activemq.subscriptionName:s", "durable:true", "auto-delete:false", "x-queue-name:" + unique()}
}

// changedDurable comes back to a durable subscription that holds "old", with another topic or
// selector. Then "new" is sent to match it, and "stale" to match only what it was before.
func changedDurable(b *broker, args []string) string {
	topic, owner, durable := newTopic(), "client-id:"+unique(), durableEverywhere()
	b.connect(owner).subscribe(topic, durable...).leave()
	producer := b.connect().send(topic, "old", "persistent:true", "k:1")
	changed := topic
	if args[0] == "topic" {
		changed = newTopic()
	} else {
		durable = append(durable, "selector:k = '1'")
	}
	c := b.connect(owner).subscribe(changed, durable...)
	producer.send(changed, "new", "k:1").send(topic, "stale", "k:2")
	return c.bodies()
}

func secondDurableConsumer(b *broker, _ []string) string {
	topic, owner, durable := newTopic(), "client-id:"+unique(), durableEverywhere()
	first := b.connect(owner).subscribe(topic, durable...)
	second := b.connect(owner).subscribe(topic, durable...)
	b.connect().send(topic, "1 2 3 4")
	return whoGets(first, second)
}

// virtualTopic looks at the consumers of a virtual topic in one of several ways.
func virtualTopic(b *broker, args []string) string {
	name := "VirtualTopic." + unique()
	topic, queue := "/topic/"+name, "/queue/Consumer.A."+name
	producer := b.connect()
	switch args[0] {
	case "shared":
		first, second := b.connect().subscribe(queue), b.connect().subscribe(queue)
		producer.send(topic, "1 2 3 4")
		return whoGets(first, second)
	case "selector": // what one consumer does not select is left for the next
		picky := b.connect().subscribe(queue, "selector:k = '1'")
		producer.send(topic, "1", "k:1").send(topic, "2", "k:2")
		return picky.bodies() + ", then " + b.connect().subscribe(queue).bodies()
	case "away":
		b.connect().subscribe(queue).leave()
		producer.send(topic, "published").send(queue, "direct")
	case "unborn":
		if producer.send(queue, "direct").refused {
			return "refused"
		}
	}
	return b.connect().subscribe(queue).bodies()
}

// replyBeforeSubscribing says when a requester gets a reply that is sent before it has subscribed.
func replyBeforeSubscribing(b *broker, _ []string) string {
	queue, private := newQueue(), "/temp-queue/"+unique()
	responder := b.connect().subscribe(queue)
	requester := b.connect().send(queue, "request", "reply-to:"+private)
	responder.send(escaped(headerOf(responder.takeExactly(1)[0], "reply-to")), "reply")
	switch {
	case requester.bodies() == "reply":
		return "unasked"
	case requester.subscribe(private).bodies() == "reply":
		return "once subscribed"
	}
	return "never"
}
