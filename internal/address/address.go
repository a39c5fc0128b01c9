// Package address reads the names of destinations, however they are spelled, and makes the names
// of durable subscriptions. It is the only place that knows a prefix.
//
// A name reaches the broker in four ways:
//
//	Spelling.Parse    from a client, in a destination header
//	Spelling.Resolve  from an operator, who may also name a durable subscription
//	Listed            from an operator who repeats, letter for letter, what the broker listed
//	CutPattern        from a setting or a right, as a pattern
package address

import "strings"

// Kind is a sort of destination. It converts to and from queue.Kind.
type Kind uint8

// The sorts of destination. Each has names of its own.
const (
	Queue     Kind = 1
	Topic     Kind = 2
	Temporary Kind = 3 // a reply queue, under its public name
	Durable   Kind = 4 // what a durable subscription keeps, under the subscription's name
)

// The usual prefix of each kind, which is the one that the broker writes.
const (
	QueuePrefix   = "/queue/"
	TopicPrefix   = "/topic/"
	ReplyPrefix   = "/reply-queue/"
	DurablePrefix = "/subscription/"
)

// Prefix returns the usual prefix of the kind.
func (k Kind) Prefix() string {
	switch k {
	case Topic:
		return TopicPrefix
	case Temporary:
		return ReplyPrefix
	case Durable:
		return DurablePrefix
	default:
		return QueuePrefix
	}
}

// temporaryTopicStart starts the name of each temporary topic. Such a name needs no prefix.
const temporaryTopicStart = "$temporary-topic-"

// TemporaryTopic returns the name of the temporary topic with an id.
func TemporaryTopic(id string) string { return temporaryTopicStart + id }

// IsTemporaryTopic reports whether a topic's name is one of TemporaryTopic.
func IsTemporaryTopic(name string) bool { return strings.HasPrefix(name, temporaryTopicStart) }

// Address names a destination, with its prefix taken off.
type Address struct {
	Kind Kind
	Name string
}

// String returns the address as the broker lists it.
func (a Address) String() string { return a.Kind.Prefix() + a.Name }

// Listed is the inverse of Address.String. It trims nothing and gives "::" no meaning, so it can
// name a destination that exists although Resolve would read its name as another's: a queue that
// is called "a::b", say. Use it only to find a destination, never to make one.
func Listed(text string) (Address, bool) {
	for _, kind := range []Kind{Queue, Topic, Temporary, Durable} {
		name, found := strings.CutPrefix(text, kind.Prefix())
		if found && name != "" {
			return Address{kind, name}, true
		}
	}
	return Address{}, false
}

// CutPattern takes /queue/ or /topic/ off a pattern. The kind is 0 if it has neither, and so
// stands for both.
func CutPattern(text string) (kind Kind, pattern string) {
	for _, kind := range []Kind{Queue, Topic} {
		pattern, found := strings.CutPrefix(text, kind.Prefix())
		if found {
			return kind, pattern
		}
	}
	return 0, text
}
