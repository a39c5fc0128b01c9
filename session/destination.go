package session

import (
	"strings"
	"unicode/utf8"

	"github.com/stompd/stompd/queue"
)

// route is what a destination header means.
type route struct {
	spelled string // as the client wrote it
	prefix  string // the part of spelled that says what sort of destination it is
	address queue.Address
	durable string // the shared durable subscription of "topic::name"

	permitted [2]bool // by auth.Send and auth.Consume, once checked
}

var prefixes = []struct {
	text string
	kind queue.Kind
}{
	{"/queue/", queue.Queue},
	{"/amq/queue/", queue.Queue},
	{"jms.queue.", queue.Queue},
	{"/topic/", queue.Topic},
	{"jms.topic.", queue.Topic},
	{replyPrefix, queue.Temporary},
}

// routeCache spares a producer's usual destinations the parsing, and the copy of their names.
type routeCache struct {
	entries [8]struct {
		route
		bare queue.Kind
	}
	next int
}

// route reads the destination header. typeHeader may say what a name without a prefix is. The
// result is good until the next call, and is nil if the frame is refused.
func (s *session) route(r *request, typeHeader header) *route {
	spelled, bare := s.name(r, hDestination), s.bareKind(r, typeHeader)
	if len(spelled) == 0 {
		r.missing(hDestination, "/queue/orders")
	}
	if r.refusal != nil {
		return nil
	}
	cache := &s.routes
	for i := range cache.entries {
		if e := &cache.entries[i]; e.spelled == string(spelled) && e.bare == bare {
			return &e.route
		}
	}
	to := s.parseRoute(r, string(spelled), bare)
	if r.refusal != nil {
		return nil
	}
	e := &cache.entries[cache.next]
	e.route, e.bare, cache.next = to, bare, (cache.next+1)%len(cache.entries)
	return &e.route
}

func (s *session) bareKind(r *request, typeHeader header) queue.Kind {
	switch {
	case !r.has(typeHeader):
		return s.config.DefaultRouting
	case r.is(typeHeader, "MULTICAST"):
		return queue.Topic
	case !r.is(typeHeader, "ANYCAST"):
		r.invalid(typeHeader, "ANYCAST or MULTICAST")
	}
	return queue.Queue
}

func (s *session) parseRoute(r *request, spelled string, bare queue.Kind) route {
	if isPrivate(spelled) {
		return route{spelled: spelled, address: s.replyQueue(r, []byte(spelled)).address}
	}
	prefix, kind := s.config.prefixOf(spelled, bare)
	to := route{spelled: spelled, prefix: prefix, address: queue.Address{Kind: kind, Name: spelled[len(prefix):]}}
	address, queueName, qualified := strings.Cut(to.address.Name, "::")
	switch {
	case prefix == "" && strings.HasPrefix(spelled, "/exchange/"):
		r.fail(noExchanges(spelled))
	case !utf8.ValidString(spelled):
		r.invalid(hDestination, "a name in UTF-8")
	case address == "" || qualified && queueName == "":
		r.invalid(hDestination, "a whole name, such as /queue/orders")
	case qualified && kind == queue.Queue:
		to.address.Name = queueName
	case qualified && kind == queue.Topic:
		to.address.Name, to.durable = address, durableName("address", address, queueName)
	}
	return to
}

// prefixOf returns the prefix of a destination, which may be empty, and what it makes it.
func (c *Config) prefixOf(spelled string, bare queue.Kind) (prefix string, kind queue.Kind) {
	kind = bare
	consider := func(text string, itsKind queue.Kind) {
		if len(text) > len(prefix) && strings.HasPrefix(spelled, text) {
			prefix, kind = text, itsKind
		}
	}
	consider(c.AnycastPrefix, queue.Queue)
	consider(c.MulticastPrefix, queue.Topic)
	for _, p := range prefixes {
		consider(p.text, p.kind)
	}
	return prefix, kind
}

func noExchanges(spelled string) *queue.Error {
	advice := "Use /queue/NAME for one consumer a message, or /topic/NAME for all subscribers."
	if key, ok := strings.CutPrefix(spelled, "/exchange/amq.topic/"); ok {
		advice = "Use /topic/" + strings.Map(printable, key) + " instead: topics take the same wildcards."
	}
	return refuse(codeInvalidHeader, advice, "header destination is %.80q, but there are no exchanges: use /topic/ or /queue/", spelled)
}

func printable(c rune) rune {
	if c < ' ' || c >= 0x7f && c < 0xa0 {
		return utf8.RuneError
	}
	return c
}
