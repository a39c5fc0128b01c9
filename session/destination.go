package session

import (
	"errors"

	"github.com/stompd/stompd/internal/address"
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
	if address.IsPrivate(spelled) {
		return route{spelled: spelled, address: s.replyQueue(r, []byte(spelled)).address}
	}
	spelling := address.Spelling{Bare: address.Kind(bare), AnycastPrefix: s.config.AnycastPrefix, MulticastPrefix: s.config.MulticastPrefix}
	parsed, err := spelling.Parse(spelled)
	bad, failed := errors.AsType[*address.Error](err)
	if failed {
		r.fail(refuse(codeInvalidHeader, bad.Cure, "header destination of %v is %.80q, %s", r.frame.Command, spelled, bad.Cause))
	}
	return route{
		spelled: spelled,
		prefix:  parsed.Prefix,
		address: queue.Address{Kind: queue.Kind(parsed.Kind), Name: parsed.Name},
		durable: parsed.Durable,
	}
}
