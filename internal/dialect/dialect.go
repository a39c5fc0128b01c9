// Package dialect is the table of where other STOMP brokers disagree with each other and with
// stompd, in ways that their clients have come to rely on. The dialect setting chooses a row.
//
// The tests put the same probes to each of those brokers and to stompd in its dialect.
package dialect

import (
	"net"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/message"
)

// Dialect says how to treat a client. Each field's zero value is stompd's own behaviour.
type Dialect struct {
	Name string
	// Server goes before stompd's own name in CONNECTED. Libraries choose their habits by it.
	Server string

	// Bare is what a name without a prefix is, unless the default-routing-type setting is given.
	// A name that is a topic only for this reason still means a queue of that name, if there is one.
	Bare  address.Kind
	Names address.Habits

	// PlainHeaders mean nothing to that broker, so an application may use them for its own ends.
	// _AMQ_DUPL_ID and browser are never among them: nobody sends those by accident, and to
	// ignore them would double a message or consume it.
	PlainHeaders []message.Name

	// TextHasNoLength lists the versions of STOMP in which a MESSAGE has content-length only if
	// its SEND did. That is how clients tell bytes from text.
	TextHasNoLength []string
	// RedeliveredOnlyIfTrue leaves out redelivered:false.
	RedeliveredOnlyIfTrue bool
	// StableMessageID keeps the delivery's token out of message-id on STOMP 1.0 and 1.1.
	StableMessageID bool

	// PrefetchSizeInBytes makes activemq.prefetchSize a synonym of consumer-window-size.
	PrefetchSizeInBytes bool
	// NoDefaultPrefetch gives no limit to a subscription that asks for none.
	NoDefaultPrefetch bool

	// RepliesWait keeps replies in a reply queue until its maker subscribes, instead of sending them unasked.
	RepliesWait bool

	// NackRejects makes requeue:false the default of a NACK.
	NackRejects bool
	// NackIsSingle keeps a NACK from covering earlier deliveries with ack:client.
	NackIsSingle bool
	// UnsharedDurables allows one consumer of a client's durable subscription, and empties the
	// subscription when its topic or selector changes.
	UnsharedDurables bool
}

// None is the name of stompd's own behaviour.
const None = "none"

var table = []Dialect{
	{Name: None},
	{
		Name:   "artemis",
		Server: "ActiveMQ-Artemis/2.40.0",
		Bare:   address.Topic,
		Names:  address.Habits{Literal: true},
		PlainHeaders: []message.Name{
			message.Expiration, message.Delay, message.ArtemisScheduledTime, message.ScheduledCron,
			message.ScheduledRepeat, message.DedupID, message.HornetQDuplicateID, message.PrefetchCount,
			message.Exclusive, message.Durable, message.Persistent,
		},
		TextHasNoLength:     []string{"1.0"},
		PrefetchSizeInBytes: true,
		NackRejects:         true,
	},
	{
		Name:   "activemq",
		Server: "ActiveMQ/5.17.2",
		Names: address.Habits{
			NotPrefixes:   []string{"jms.queue.", "jms.topic.", "/amq/queue/"},
			EchoUsual:     true,
			VirtualTopics: true,
		},
		PlainHeaders: []message.Name{
			message.Expiration, message.Delay, message.ArtemisScheduledTime, message.ScheduledTime, message.DedupID,
			message.HornetQDuplicateID, message.AMQGroup, message.DestinationType, message.SubscriptionType,
			message.PrefetchCount, message.WindowSize, message.NoLocal, message.SubscriptionName,
			message.SubscriberName, message.Durable, message.Persistent,
		},
		TextHasNoLength:       []string{"1.0", "1.1", "1.2"},
		RedeliveredOnlyIfTrue: true,
		StableMessageID:       true,
		RepliesWait:           true,
		NackRejects:           true,
		NackIsSingle:          true,
		UnsharedDurables:      true,
	},
	{
		Name:   "rabbitmq",
		Server: "RabbitMQ/4.2.5",
		Names: address.Habits{
			NotPrefixes: []string{"jms.queue.", "jms.topic."},
			EchoUsual:   true,
			Exchanges:   true,
		},
		PlainHeaders: []message.Name{
			message.Expires, message.Delay, message.ArtemisScheduledTime, message.ScheduledTime,
			message.ScheduledDelay, message.ScheduledCron, message.ScheduledRepeat, message.DedupID,
			message.HornetQDuplicateID, message.JMSGroup, message.AMQGroup, message.DestinationType,
			message.SubscriptionType, message.Selector, message.PrefetchSize, message.WindowSize, message.Exclusive,
			message.NoLocal, message.ActiveMQNoLocal, message.SubscriptionName, message.SubscriberName,
			message.ActiveMQSubscriptionName,
		},
		NoDefaultPrefetch: true,
	},
}

// Names lists the dialects, None first.
func Names() (names []string) {
	for i := range table {
		names = append(names, table[i].Name)
	}
	return names
}

// Named returns a dialect, which must not be changed. A name that it does not know is None.
func Named(name string) *Dialect {
	for i := range table {
		if table[i].Name == name {
			return &table[i]
		}
	}
	return &table[0]
}

// Of returns the name of the dialect that a connection's listener has. The connection tells it by
// a method Dialect() string, and without one it is empty.
func Of(conn net.Conn) string {
	speaker, ok := conn.(interface{ Dialect() string })
	if !ok {
		return ""
	}
	return speaker.Dialect()
}
