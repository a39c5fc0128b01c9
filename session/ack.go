package session

import (
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// acknowledge handles ACK and NACK.
func (s *session) acknowledge(r *request) {
	op := s.batch.add(queue.OpAck)
	if r.frame.Command == protocol.Nack {
		op.Kind = queue.OpNack
		op.DeadLetter = !r.flag(message.Requeue, !s.habits.NackRejects)
		op.Single = s.habits.NackIsSingle
	}
	usual, other := message.MessageID, message.ID
	if s.reader.Version == protocol.V12 {
		usual, other = message.ID, message.MessageID
	}
	ref, owner := r.oneOf(usual, other), message.Subscription
	// Some libraries put the subscription's id in id.
	if len(r.text(message.MessageID)) > 0 && s.subscriptions[string(r.text(message.ID))] != nil {
		ref = message.MessageID
		if !r.has(message.Subscription) {
			owner = message.ID
		}
	}
	op.Ref = r.text(ref)
	if len(op.Ref) == 0 {
		r.missing(usual, "a1-1-1, from the ack header of the MESSAGE")
	}
	op.ByMessageID = s.reader.Version == protocol.V12 || s.habits.StableMessageID
	if sub := s.subscriptions[string(r.text(owner))]; sub != nil {
		op.Subscription = &sub.Subscription
	}
	if tx := s.transactionOf(r); tx != nil && s.admit(r, tx, 0) {
		op.Tx = tx.number
	}
}
