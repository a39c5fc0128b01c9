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
	entries [8]struct {
		route
		asked queue.Kind
	}
	next int
}

// route reads the destination header. typeHeader may say what a name without a prefix is. The
// result is good until the next call, and is nil if the frame is refused.
func (s *session) route(r *request, typeHeader message.Name) *route {
	spelled, asked := s.name(r, message.Destination), askedKind(r, typeHeader)
	if len(spelled) == 0 {
		r.missing(message.Destination, "/queue/orders")
	}
	if r.refusal != nil {
		return nil
	}
	cache := &s.routes
	for i := range cache.entries {
		if e := &cache.entries[i]; e.spelled == string(spelled) && e.asked == asked {
			return &e.route
		}
	}
	to := s.parseRoute(r, spelled, asked)
	if r.refusal != nil {
		return nil
	}
	s.hintAtName(&to)
	e := &cache.entries[cache.next]
	e.route, e.asked = to, asked
	cache.next = (cache.next + 1) % len(cache.entries)
	return &e.route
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
	spelled, spelling := string(text), s.spelling()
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
		r.fail(refuse(codeInvalidHeader, bad.Cure, "header destination of %v is %.80q, %s", r.frame.Command, spelled, bad.Cause))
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
	if to != nil && to.guessed {
		to = s.narrowToRight(to, right)
	}
	s.permit(r, right, to)
	if r.refusal != nil {
		return nil
	}
	return to
}

// narrowToRight settles a name that may be a topic or a queue, if the user has a right on only one.
func (s *session) narrowToRight(to *route, right auth.Right) *route {
	namesake := queue.Address{Kind: queue.Queue, Name: to.address.Name}
	mayTopic, mayQueue := s.user.May(right, to.address), s.user.May(right, namesake)
	if mayTopic == mayQueue {
		return to
	}
	settled := *to
	settled.guessed = false
	if mayQueue {
		settled.address = namesake
	}
	return &settled
}
