package session

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

const defaultPrefetch = 1000

type subscription struct {
	queue.Subscription
	spelled string      // its destination
	reply   *replyQueue // if that is one of this connection's
}

func (s *session) subscribe(r *request) {
	from := s.permittedRoute(r, message.SubscriptionType, auth.Consume)
	if r.refusal != nil {
		return
	}
	id := string(s.name(r, message.ID))
	sub := s.newSubscription(id, from)
	sub.Mode = ackMode(r)
	sub.WindowMessages, sub.WindowBytes = s.window(r)
	sub.Selector = string(r.bounded(message.Selector, r.text(message.Selector), s.config.SelectorBytes, "max-selector-size"))
	sub.Browse = r.flag(message.Browser, false)
	sub.Exclusive = r.flag(message.Exclusive, false)
	sub.NoLocal = r.flag(r.oneOf(message.NoLocal, message.ActiveMQNoLocal), false)
	if from.address.Kind == queue.Topic {
		sub.Durable = s.durableToJoin(r, from)
		sub.Guard = s.conn.GuardDurable
		sub.QueueFirst = from.guessed && sub.Durable == ""
		sub.AsQueue = from.virtual
		sub.Unshared = s.habits.UnsharedDurables && sub.Durable != "" && from.durable == ""
	}
	if sub.reply != nil && sub.reply.implicit != nil {
		s.detach(sub.reply.implicit)
	}
	s.attach(r, sub)
	if r.refusal == nil {
		s.hintAtSubscription(r, sub)
	}
}

// newSubscription makes the Label, which is the subscription and destination lines of each
// MESSAGE. With wildcards the destination differs between messages, so in place of that line the
// Label has a NUL and then the prefix to put before the topic. id may be empty.
func (s *session) newSubscription(id string, from *route) *subscription {
	sub := &subscription{spelled: from.spelled}
	sub.ID = cmp.Or(id, from.spelled)
	sub.From = from.address
	// A client of 1.0 that gave no id would not know the one that it was told.
	if id != "" || s.reader.Version != protocol.V10 {
		sub.Label = protocol.AppendHeader(nil, s.reader.Version, message.Subscription.String(), sub.ID)
	}
	if from.address.Kind == queue.Topic && strings.ContainsAny(from.address.Name, "*#>") {
		sub.Label = append(sub.Label, 0)
		sub.Label = append(sub.Label, from.prefix...)
	} else {
		sub.Label = protocol.AppendHeader(sub.Label, s.reader.Version, message.Destination.String(), from.echo)
	}
	if from.address.Kind == queue.Temporary {
		sub.reply = s.replyQueues[from.address.String()]
	}
	return sub
}

func ackMode(r *request) queue.AckMode {
	switch {
	case r.is(message.Ack, "client"):
		return queue.AckCumulative
	case r.is(message.Ack, "client-individual"):
		return queue.AckIndividual
	case r.has(message.Ack) && !r.is(message.Ack, "auto"):
		r.invalid(message.Ack, "auto, client or client-individual")
	}
	return queue.AckAuto
}

// window returns the limits on unsettled deliveries, where 0 is none.
func (s *session) window(r *request) (messages, bytes int) {
	inMessages := r.oneOf(message.PrefetchCount, message.PrefetchSize)
	inBytes := message.WindowSize
	if s.habits.PrefetchSizeInBytes {
		inMessages = message.PrefetchCount
		inBytes = r.oneOf(message.WindowSize, message.PrefetchSize)
	}
	count, hasCount := r.number(inMessages, 0, math.MaxInt32, "a number of messages, or 0 for no limit")
	size, hasSize := r.number(inBytes, -1, math.MaxInt32, "a number of bytes, 0 for one message at a time, or -1 for no limit")
	switch {
	case !hasCount && !hasSize && !s.habits.NoDefaultPrefetch:
		return defaultPrefetch, 0
	case hasSize && size == 0:
		return 1, 0
	}
	return int(count), int(max(size, 0))
}

func (s *session) attach(r *request, sub *subscription) {
	if s.subscriptions[sub.ID] != nil {
		r.refuse(codeConflict, "Give each SUBSCRIBE an id of its own, or UNSUBSCRIBE first.",
			"subscription id %.80q is in use on this connection", sub.ID)
	}
	if count := len(s.subscriptions) + 1; count > s.config.Subscriptions {
		r.fail(frontend.OverLimit("subscriptions on this connection", count, s.config.Subscriptions, "max-subscriptions", "Unsubscribe from some"))
	}
	if s.subscriptions == nil {
		s.subscriptions = map[string]*subscription{}
	}
	s.subscriptions[sub.ID] = sub
	if sub.reply != nil {
		sub.reply.consumers++
	}
	op := s.batch.Add(queue.OpSubscribe)
	op.Subscription = &sub.Subscription
}

func (s *session) detach(sub *subscription) {
	delete(s.subscriptions, sub.ID)
	if sub.reply != nil {
		sub.reply.consumers--
		sub.reply.implicit = nil // an implicit subscription never has company, so none is left
	}
	op := s.batch.Add(queue.OpUnsubscribe)
	op.Subscription = &sub.Subscription
}

func (s *session) unsubscribe(r *request) {
	by := r.oneOf(message.ID, message.Destination)
	name := string(r.text(by))
	var named []*subscription
	if by == message.Destination {
		named = s.findSubscriptions(func(sub *subscription) bool { return sub.spelled == name })
	} else if sub := s.subscriptions[name]; sub != nil {
		named = append(named, sub)
	}
	durable := s.durableToDelete(r, named)
	for _, sub := range named {
		s.detach(sub)
	}
	switch {
	case durable != "":
		for _, sub := range s.findSubscriptions(func(sub *subscription) bool { return sub.Durable == durable }) {
			s.detach(sub)
		}
		op := s.batch.Add(queue.OpDeleteDurable)
		op.Name = durable
		op.Guard = s.conn.GuardDurable
	case name == "":
		r.missing(message.ID, "1, as in the SUBSCRIBE")
	case len(named) == 0:
		r.refuse(codeNoSubscription, "Repeat the "+by.String()+" header of an open SUBSCRIBE.",
			"no subscription with %v %.80q on this connection", by, name)
	}
}

// findSubscriptions returns those that match, in order of id.
func (s *session) findSubscriptions(match func(*subscription) bool) (found []*subscription) {
	for _, sub := range s.subscriptions {
		if match(sub) {
			found = append(found, sub)
		}
	}
	slices.SortFunc(found, func(a, b *subscription) int { return strings.Compare(a.ID, b.ID) })
	return found
}
