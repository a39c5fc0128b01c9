package session

import (
	"errors"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/queue"
)

// route is what a destination header means.
type route struct {
	spelled      string // as the client wrote it
	echo, prefix string // see address.Route
	address      queue.Address
	durable      string // the shared durable subscription that it names, as "topic::name" does
	virtual      bool   // that subscription was spelled as a queue
	guessed      bool   // it is a topic only because the dialect takes bare names for topics

	permitted [2]bool // by auth.Send and auth.Consume, once checked
}

// routeCache spares a producer's usual destinations the parsing, and the copy of their names.
type routeCache struct {
	entries [8]cachedRoute
	next    int // the entry to replace
}

type cachedRoute struct {
	route
	asked queue.Kind // see askedKind
}

func (c *routeCache) find(spelled []byte, asked queue.Kind) *route {
	for i := range c.entries {
		e := &c.entries[i]
		if e.spelled == string(spelled) && e.asked == asked {
			return &e.route
		}
	}
	return nil
}

func (c *routeCache) add(to route, asked queue.Kind) *route {
	e := &c.entries[c.next]
	*e = cachedRoute{to, asked}
	c.next = (c.next + 1) % len(c.entries)
	return &e.route
}

// route reads the destination header. typeHeader may say what a name without a prefix is. The
// result is good until the next call, and is nil if the frame is refused.
func (s *session) route(r *request, typeHeader message.Name) *route {
	spelled := s.name(r, message.Destination)
	asked := askedKind(r, typeHeader)
	if len(spelled) == 0 {
		r.missing(message.Destination, "/queue/orders")
	}
	if r.refusal != nil {
		return nil
	}
	if known := s.routes.find(spelled, asked); known != nil {
		return known
	}
	to := s.parseRoute(r, spelled, asked)
	if r.refusal != nil {
		return nil
	}
	s.hintAtName(&to)
	return s.routes.add(to, asked)
}

// askedKind returns what a frame says that a bare name is, or 0 if it does not say.
func askedKind(r *request, typeHeader message.Name) queue.Kind {
	switch {
	case !r.has(typeHeader):
		return 0
	case r.is(typeHeader, "MULTICAST"):
		return queue.Topic
	case !r.is(typeHeader, "ANYCAST"):
		r.invalid(typeHeader, "ANYCAST or MULTICAST")
	}
	return queue.Queue
}

func (s *session) spelling() address.Spelling {
	return address.Spelling{
		Bare:            address.Kind(s.config.DefaultRouting),
		AnycastPrefix:   s.config.AnycastPrefix,
		MulticastPrefix: s.config.MulticastPrefix,
		Habits:          s.habits.Names,
	}
}

func (s *session) parseRoute(r *request, text []byte, asked queue.Kind) route {
	spelled := string(text)
	spelling := s.spelling()
	if spelling.IsPrivate(text) {
		return route{spelled: spelled, echo: spelled, address: s.replyQueue(r, text).address}
	}
	byDialect := asked == 0 && s.habits.Bare != 0 && !s.config.RoutingOverridesDialect
	if byDialect {
		spelling.Bare = s.habits.Bare
	} else if asked != 0 {
		spelling.Bare = address.Kind(asked)
	}
	parsed, err := spelling.Parse(spelled)
	bad, failed := errors.AsType[*address.Error](err)
	if failed {
		r.refuse(codeInvalidHeader, bad.Cure, "header destination of %v is %.80q, %s", r.frame.Command, spelled, bad.Cause)
	}
	return route{
		spelled: spelled,
		echo:    parsed.Echo,
		prefix:  parsed.Prefix,
		address: queue.Address{Kind: queue.Kind(parsed.Kind), Name: parsed.Name},
		durable: parsed.Durable,
		virtual: parsed.Virtual,
		guessed: byDialect && parsed.Prefix == "" && parsed.Durable == "",
	}
}

// permittedRoute is route for a frame that needs a right.
func (s *session) permittedRoute(r *request, typeHeader message.Name, right auth.Right) *route {
	to := s.route(r, typeHeader)
	if to == nil {
		return nil
	}
	if to.guessed {
		to = s.narrowToRight(to, right)
	}
	if to.permitted[right] {
		return to
	}
	if refusal := s.conn.Permit(right, to.address); refusal != nil {
		r.fail(refusal)
		return nil
	}
	to.permitted[right] = true
	return to
}

// narrowToRight decides whether a guessed name is a topic or a queue, if the user has a right on only one.
func (s *session) narrowToRight(to *route, right auth.Right) *route {
	asQueue := queue.Address{Kind: queue.Queue, Name: to.address.Name}
	mayTopic := s.conn.User().May(right, to.address)
	mayQueue := s.conn.User().May(right, asQueue)
	if mayTopic == mayQueue {
		return to
	}
	decided := *to
	decided.guessed = false
	if mayQueue {
		decided.address = asQueue
	}
	return &decided
}
