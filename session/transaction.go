package session

import (
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
)

func (s *session) begin(r *request) {
	name := s.name(r, message.Transaction)
	switch {
	case len(name) == 0:
		r.missing(message.Transaction, "tx1")
	case s.conn.Transactions.Find(name) != nil:
		r.refuse(codeTransactionConflict, "COMMIT or ABORT it first, or choose another name.", "transaction %.80q is already open", name)
	default:
		r.fail(s.conn.Transactions.Begin(name))
	}
}

func (s *session) commit(r *request) {
	tx := s.transactionToEnd(r)
	if tx == nil {
		return
	}
	op := s.conn.Transactions.Commit(tx, s.batch)
	for i := range op.Sends {
		s.noteSend(&op.Sends[i])
	}
}

func (s *session) abort(r *request) {
	if tx := s.transactionToEnd(r); tx != nil {
		op := s.conn.Transactions.Abort(tx, s.batch)
		op.Redeliver = r.flag(message.Redeliver, false)
	}
}

// transactionToEnd is transactionOf for a frame that must name one.
func (s *session) transactionToEnd(r *request) *frontend.Transaction {
	if !r.has(message.Transaction) {
		r.missing(message.Transaction, "tx1, as in the BEGIN")
	}
	return s.transactionOf(r)
}

// transactionOf returns the transaction that a frame names, or nil.
func (s *session) transactionOf(r *request) *frontend.Transaction {
	name := r.text(message.Transaction)
	if name == nil {
		return nil
	}
	tx := s.conn.Transactions.Find(name)
	if tx == nil {
		r.refuse(codeNoTransaction, "BEGIN it first. A transaction ends with its connection, so after a reconnect send all of it again.",
			"no open transaction %.80q on this connection", name)
	}
	return tx
}
