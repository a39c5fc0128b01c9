package address

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// Spelling holds the settings that decide what a name means. Its zero value is a broker's default.
type Spelling struct {
	Bare            Kind   // what a name without a prefix is: Queue, which 0 means too, or Topic
	AnycastPrefix   string // one more prefix for queues
	MulticastPrefix string // one more prefix for topics
	// AMQP adds the prefixes that clients of AMQP use: queue://, topic://, and RabbitMQ's /queues/
	// and /exchanges/amq.topic/.
	AMQP bool
	Habits
}

// Route is what a client means by a destination.
type Route struct {
	Address        // the queue, topic or reply queue, which is what rights are checked on
	Durable string // the durable subscription to that topic that the text names, if it does
	Virtual bool   // that subscription was spelled as a queue
	// Echo is the destination header of its MESSAGEs. With wildcards that is Prefix and the
	// message's own topic. Prefix is empty if the name is bare.
	Echo, Prefix string
}

// Target returns where a message that is sent on the route is put.
func (r Route) Target() Address {
	if r.Durable != "" {
		return Address{Durable, r.Durable}
	}
	return r.Address
}

type prefix struct {
	text string
	kind Kind
}

var builtIn = []prefix{
	{QueuePrefix, Queue},
	{"/amq/queue/", Queue},
	{"jms.queue.", Queue},
	{TopicPrefix, Topic},
	{"jms.topic.", Topic},
	{ReplyPrefix, Temporary},
	// Apache.NMS.Stomp takes a reply-to that it does not know for the name of a queue.
	{QueuePrefix + ReplyPrefix, Temporary},
}

// After these two the name is percent-encoded.
const (
	queuesPrefix    = "/queues/"
	topicExchanges  = exchangesPrefix + "amq.topic/"
	exchangesPrefix = "/exchanges/"
)

var builtInForAMQP = []prefix{{"queue://", Queue}, {"topic://", Topic}, {queuesPrefix, Queue}, {topicExchanges, Topic}}

// IsPrivate reports whether text is a connection's own name for one of its reply queues. Only
// that connection can tell which queue it is, so Parse refuses it.
func (s Spelling) IsPrivate(text []byte) bool {
	const length = len("/temp-queue/")
	if s.Literal || len(text) <= length {
		return false
	}
	return string(text[:length]) == "/temp-queue/" || string(text[:length]) == "/temp-topic/"
}

// trim takes off what STOMP takes off a header that the broker reads.
func trim(text string) string { return strings.Trim(text, " \t") }

// Parse reads a destination as a client spells it. Spaces and tabs at either end do not count.
// The error is an *Error.
func (s Spelling) Parse(text string) (Route, error) {
	text = trim(text)
	err := checkText(text)
	if err != nil {
		return Route{}, err
	}
	if s.IsPrivate([]byte(text)) {
		return Route{}, &Error{Text: text, Cause: "which has a meaning only on the connection that made it",
			Cure: "Use the /reply-queue/ name from the reply-to header of the request."}
	}
	p := s.prefixOf(text)
	if p.text == "" && s.AMQP && strings.HasPrefix(text, exchangesPrefix) {
		return Route{}, noExchanges(text)
	}
	if p.text == "" && !s.Literal && strings.HasPrefix(text, exchangePrefix) {
		return s.exchange(text)
	}
	route := Route{Address: Address{p.kind, text[len(p.text):]}, Prefix: p.text, Echo: text}
	if p.text == queuesPrefix || p.text == topicExchanges {
		route.Name, err = url.PathUnescape(route.Name)
		if err != nil || checkText(route.Name) != nil {
			return Route{}, isNot(text, "a name in UTF-8, with % only before two hex digits")
		}
	}
	if s.EchoUsual {
		route.Prefix = p.kind.Prefix()
		route.Echo = route.String()
	}
	left, right, qualified := strings.Cut(route.Name, "::")
	switch {
	case left == "" || qualified && right == "":
		return Route{}, notWhole(text)
	case qualified && route.Kind == Queue:
		route.Name = right
	case qualified && route.Kind == Topic:
		route.Name = left
		route.Durable = SharedDurable(left, right)
	case s.VirtualTopics && route.Kind == Queue:
		route = virtual(route)
	}
	return route, nil
}

// Resolve reads a destination as an operator spells it: in any way that a client may, or as
// /subscription/NAME. The error is an *Error.
func (s Spelling) Resolve(text string) (Address, error) {
	text = trim(text)
	name, found := strings.CutPrefix(text, DurablePrefix)
	if !found {
		route, err := s.Parse(text)
		return route.Target(), err
	}
	if name == "" {
		return Address{}, notWhole(text)
	}
	err := checkText(text)
	if err != nil {
		return Address{}, err
	}
	return Address{Durable, name}, nil
}

func checkText(text string) error {
	switch {
	case !utf8.ValidString(text):
		return isNot(text, "a name in UTF-8")
	case strings.ContainsRune(text, 0):
		return isNot(text, "a name without a NUL byte")
	}
	return nil
}

// prefixOf returns the longest prefix of text. That of a bare name is empty.
func (s Spelling) prefixOf(text string) prefix {
	longest := prefix{kind: cmp.Or(s.Bare, Queue)}
	if IsTemporaryTopic(text) {
		longest.kind = Topic
	}
	consider := func(p prefix) {
		if len(p.text) > len(longest.text) && strings.HasPrefix(text, p.text) {
			longest = p
		}
	}
	consider(prefix{s.AnycastPrefix, Queue})
	consider(prefix{s.MulticastPrefix, Topic})
	for _, p := range builtIn {
		takenLiterally := s.Literal && p.kind != Temporary
		if !takenLiterally && !slices.Contains(s.NotPrefixes, p.text) {
			consider(p)
		}
	}
	if s.AMQP {
		for _, p := range builtInForAMQP {
			consider(p)
		}
	}
	return longest
}
