package session

import (
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// acknowledge handles ACK and NACK.
func (s *session) acknowledge(r *request) {
	op := s.batch.add(queue.OpAck)
	if r.frame.Command == protocol.Nack {
		op.Kind, op.DeadLetter = queue.OpNack, !r.flag(hRequeue, true)
	}
	usual, other := hMessageID, hID
	if op.ByMessageID = s.reader.Version == protocol.V12; op.ByMessageID {
		usual, other = hID, hMessageID
	}
	if op.Ref = r.text(r.oneOf(usual, other)); len(op.Ref) == 0 {
		r.missing(usual, "a1-1-1, from the ack header of the MESSAGE")
	}
	if id := r.text(hSubscription); id != nil {
		if sub := s.subscriptions[string(id)]; sub != nil {
			op.Subscription = &sub.Subscription
		}
	}
	if tx := s.transactionOf(r); tx != nil && s.admit(r, tx, 0) {
		op.Tx = tx.number
	}
}
