package session

import (
	"crypto/rand"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/queue"
)

// replyQueue is a queue that is private to this connection, which calls it /temp-queue/NAME.
type replyQueue struct {
	private   string
	public    string // cannot be guessed, so only those who got a request can answer it
	address   queue.Address
	consumers int
	implicit  *subscription // made by a reply-to while there were no consumers
}

// replyQueue returns the queue with a private name, and makes it on first use.
func (s *session) replyQueue(r *request, private []byte) *replyQueue {
	if q := s.replyQueues[string(private)]; q != nil {
		return q
	}
	if s.replyQueues == nil {
		s.replyQueues = map[string]*replyQueue{}
	}
	// Each is listed under both of its names.
	if count := len(s.replyQueues)/2 + 1; count > s.config.Subscriptions {
		r.fail(frontend.OverLimit("reply queues on this connection", count, s.config.Subscriptions, "max-subscriptions",
			"Use one reply queue and tell replies apart by correlation-id"))
	}
	q := &replyQueue{private: string(private), address: queue.Address{Kind: queue.Temporary, Name: rand.Text()}}
	q.public = q.address.String()
	s.replyQueues[q.private] = q
	s.replyQueues[q.public] = q
	op := s.batch.Add(queue.OpMakeTemporary)
	op.Name = q.address.Name
	return q
}

// expectReply returns the public name for a private reply-to, or "" for any other. Clients of
// RabbitMQ never subscribe to a reply queue, so one without consumers is given one.
func (s *session) expectReply(r *request) string {
	if !r.has(message.ReplyTo) || !s.spelling().IsPrivate(r.text(message.ReplyTo)) {
		return ""
	}
	q := s.replyQueue(r, s.name(r, message.ReplyTo))
	if q.consumers == 0 && !s.habits.RepliesWait {
		q.implicit = s.newSubscription(q.private, &route{spelled: q.private, echo: q.private, address: q.address})
		s.attach(r, q.implicit)
	}
	return q.public
}
