package session

import "strings"

// The engine knows a durable subscription by one name, which is stored and shown to operators:
//
//	client/CLIENT-ID/NAME   client-id with durable-subscription-name, or a synonym
//	queue/NAME              durable:true with x-queue-name
//	topic/TOPIC/ID          durable:true without it
//	address/TOPIC/NAME      the destination TOPIC::NAME
//
// The middle part has % and / escaped, so that no two subscriptions get the same name.
func durableName(scheme, owner, name string) string {
	return scheme + "/" + ownerEscaper.Replace(owner) + "/" + name
}

var ownerEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// clientDurable returns the name that a frame gives in the style of Artemis and ActiveMQ, if any.
func (s *session) clientDurable(r *request) string {
	h := r.oneOf(hSubscriptionName, hSubscriberName, hActiveMQSubscriptionName)
	name := s.name(r, h)
	if len(name) == 0 {
		return ""
	}
	if s.clientID == "" {
		r.fail(refuse(codeMissingHeader, "Add a header such as client-id:billing to CONNECT.",
			"%v has %v, but CONNECT had no client-id header", r.frame.Command, h))
	}
	return durableName("client", s.clientID, string(name))
}

// rabbitDurable returns the name that a frame with durable:true gives in the style of RabbitMQ.
func (s *session) rabbitDurable(r *request, topic string) string {
	if name := s.name(r, hQueueName); len(name) > 0 {
		return "queue/" + string(name)
	}
	id := s.name(r, hID)
	if len(id) == 0 {
		r.missing(hID, "billing")
	}
	return durableName("topic", topic, string(id))
}

// durableToJoin returns the durable subscription that a SUBSCRIBE to a topic asks for, if any.
func (s *session) durableToJoin(r *request, from *route) string {
	if from.durable != "" {
		return from.durable
	}
	if name := s.clientDurable(r); name != "" {
		return name
	}
	if r.flag(r.oneOf(hDurable, hPersistent), false) && !r.flag(hAutoDelete, true) {
		return s.rabbitDurable(r, from.address.Name)
	}
	return ""
}

// durableToDelete returns the durable subscription that an UNSUBSCRIBE asks to delete, if any.
// named are the open subscriptions that it names.
func (s *session) durableToDelete(r *request, named []*subscription) string {
	if len(named) > 0 && named[0].Durable == "" {
		return "" // clients repeat the headers of SUBSCRIBE, which on a queue meant nothing
	}
	if name := s.clientDurable(r); name != "" || !r.flag(r.oneOf(hDurable, hPersistent), false) {
		return name
	}
	if len(named) > 0 {
		return named[0].Durable
	}
	if len(r.text(hQueueName)) > 0 {
		return s.rabbitDurable(r, "")
	}
	from := s.route(r, hSubscriptionType)
	switch {
	case from == nil:
		return ""
	case from.durable != "":
		return from.durable
	}
	return s.rabbitDurable(r, from.address.Name)
}
