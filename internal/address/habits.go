package address

import "strings"

// Habits are the ways in which another broker reads names differently. Dialects set them.
type Habits struct {
	// Literal takes the meaning from every prefix but those of the settings and /reply-queue/.
	Literal bool
	// NotPrefixes are the built-in prefixes that are just the start of a name.
	NotPrefixes []string
	// EchoUsual writes a MESSAGE's destination with /queue/ or /topic/, however it was spelled.
	EchoUsual bool
	// VirtualTopics makes the queue Consumer.A.VirtualTopic.x the subscription A to VirtualTopic.x.
	VirtualTopics bool
	// Exchanges makes topics of /exchange/amq.topic/KEY and /exchange/amq.fanout.
	Exchanges bool
}

const (
	exchangePrefix = "/exchange/"
	topicExchange  = exchangePrefix + "amq.topic/"
	fanoutTopic    = "amq.fanout"
)

// exchange reads a name that starts with /exchange/.
func (h Habits) exchange(text string) (Route, error) {
	key, isTopic := strings.CutPrefix(text, topicExchange)
	name, _, _ := strings.Cut(text[len(exchangePrefix):], "/")
	switch {
	case h.Exchanges && isTopic && key != "":
		return Route{Address: Address{Topic, key}, Prefix: TopicPrefix, Echo: TopicPrefix + key}, nil
	case h.Exchanges && name == fanoutTopic: // which ignores the key
		return Route{Address: Address{Topic, fanoutTopic}, Prefix: exchangePrefix, Echo: text}, nil
	case h.Exchanges:
		return Route{}, &Error{Text: text, Cause: "but the only exchanges are /exchange/amq.topic/KEY and /exchange/amq.fanout",
			Cure: "For another exchange use a topic, such as /topic/EXCHANGE.KEY."}
	}
	return Route{}, noExchanges(text)
}

// virtual returns the route to a virtual topic's subscription if a queue's name spells one, and
// otherwise the queue's route.
func virtual(queue Route) Route {
	rest, isConsumer := strings.CutPrefix(queue.Name, "Consumer.")
	consumer, topic, _ := strings.Cut(rest, ".")
	if !isConsumer || consumer == "" || !strings.HasPrefix(topic, "VirtualTopic.") {
		return queue
	}
	return Route{
		Address: Address{Topic, topic},
		Prefix:  strings.TrimSuffix(queue.Echo, topic),
		Echo:    queue.Echo,
		Durable: SharedDurable(topic, consumer),
		Virtual: true,
	}
}
