package session

import (
	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/message"
)

// clientDurable returns the name that a frame gives in the style of Artemis and ActiveMQ, if any.
func (s *session) clientDurable(r *request) string {
	h := r.oneOf(message.SubscriptionName, message.SubscriberName, message.ActiveMQSubscriptionName)
	name := s.name(r, h)
	if len(name) == 0 {
		return ""
	}
	if s.clientID == "" {
		r.refuse(codeMissingHeader, "Add a header such as client-id:billing to CONNECT.",
			"%v has %v, but CONNECT had no client-id header", r.frame.Command, h)
	}
	return address.ClientDurable(s.clientID, string(name))
}

// saysDurable reports whether a frame has durable:true, or its synonym.
func saysDurable(r *request) bool { return r.flag(r.oneOf(message.Durable, message.Persistent), false) }

// rabbitDurable returns the name that a frame with durable:true gives in the style of RabbitMQ.
func (s *session) rabbitDurable(r *request, topic string) string {
	if name := s.name(r, message.QueueName); len(name) > 0 {
		return address.QueueDurable(string(name))
	}
	id := s.name(r, message.ID)
	if len(id) == 0 {
		r.missing(message.ID, "billing")
	}
	return address.TopicDurable(topic, string(id))
}

// durableToJoin returns the durable subscription that a SUBSCRIBE to a topic asks for, if any.
func (s *session) durableToJoin(r *request, from *route) string {
	if from.durable != "" {
		return from.durable
	}
	if name := s.clientDurable(r); name != "" {
		return name
	}
	if saysDurable(r) && !r.flag(message.AutoDelete, true) {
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
	if name := s.clientDurable(r); name != "" {
		return name
	}
	if !saysDurable(r) {
		return ""
	}
	if len(named) > 0 {
		return named[0].Durable
	}
	if len(r.text(message.QueueName)) > 0 {
		return s.rabbitDurable(r, "")
	}
	from := s.route(r, message.SubscriptionType)
	switch {
	case from == nil:
		return ""
	case from.durable != "":
		return from.durable
	}
	return s.rabbitDurable(r, from.address.Name)
}
