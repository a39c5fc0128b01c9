package session

import (
	"bytes"
	"slices"
	"sync"

	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/queue"
)

// transactions are the open ones of a connection. Their messages wait here until COMMIT; their
// acks go to the engine at once, which reserves the deliveries.
type transactions struct {
	open          []*transaction
	begun         uint64
	bytes, frames int // of all that are open
}

type transaction struct {
	name          []byte
	number        uint64
	sends         []queue.Message
	chunk         []byte // where the latest copies lie
	bytes, frames int
}

const (
	frameOverheadBytes = 200 // about what remembering a frame costs, beyond its own bytes
	maxChunkBytes      = 64 << 10
	pooledSends        = 256
)

var spareTransactions = sync.Pool{New: func() any { return new(transaction) }}

func (t *transactions) heldBytes() int {
	held := t.bytes + t.frames*frameOverheadBytes
	for _, tx := range t.open {
		held += len(tx.name) + cap(tx.chunk) - len(tx.chunk) + (cap(tx.sends)-len(tx.sends))*frameOverheadBytes
	}
	return held
}

func (t *transactions) find(name []byte) *transaction {
	for _, tx := range t.open {
		if bytes.Equal(tx.name, name) {
			return tx
		}
	}
	return nil
}

func (s *session) begin(r *request) {
	t, name := &s.transactions, s.name(r, message.Transaction)
	switch {
	case len(name) == 0:
		r.missing(message.Transaction, "tx1")
	case t.find(name) != nil:
		r.fail(refuse(codeTransactionConflict, "COMMIT or ABORT it first, or choose another name.", "transaction %.80q is already open", name))
	case len(t.open) >= s.config.Transactions:
		r.fail(overLimit("open transactions on this connection", len(t.open)+1, s.config.Transactions, "max-transactions", "Commit or abort some"))
	default:
		t.begun++
		tx := spareTransactions.Get().(*transaction)
		tx.name, tx.number = append(tx.name, name...), t.begun
		t.open = append(t.open, tx)
	}
}

func (s *session) commit(r *request) {
	if tx := s.endTransaction(r); tx != nil {
		op := s.batch.add(queue.OpCommit)
		op.Tx, op.Sends = tx.number, tx.sends
	}
}

func (s *session) abort(r *request) {
	if tx := s.endTransaction(r); tx != nil {
		op := s.batch.add(queue.OpAbort)
		op.Tx, op.Redeliver = tx.number, r.flag(message.Redeliver, false)
	}
}

func (s *session) endTransaction(r *request) *transaction {
	if !r.has(message.Transaction) {
		r.missing(message.Transaction, "tx1, as in the BEGIN")
	}
	tx := s.transactionOf(r)
	if tx != nil {
		t := &s.transactions
		t.open = slices.DeleteFunc(t.open, func(other *transaction) bool { return other == tx })
		t.bytes, t.frames = t.bytes-tx.bytes, t.frames-tx.frames
		s.batch.ended = append(s.batch.ended, tx)
	}
	return tx
}

// transactionOf returns the transaction that a frame names, or nil.
func (s *session) transactionOf(r *request) *transaction {
	name := r.text(message.Transaction)
	if name == nil {
		return nil
	}
	tx := s.transactions.find(name)
	if tx == nil {
		r.fail(refuse(codeNoTransaction, "BEGIN it first. A transaction ends with its connection, so after a reconnect send all of it again.",
			"no open transaction %.80q on this connection", name))
	}
	return tx
}

// admit counts a frame of some size into a transaction, and reports whether to go on with it.
func (s *session) admit(r *request, tx *transaction, size int) bool {
	t := &s.transactions
	tx.bytes, tx.frames = tx.bytes+size, tx.frames+1
	t.bytes, t.frames = t.bytes+size, t.frames+1
	if limit := s.config.TransactionBytes; t.bytes > limit {
		r.fail(overLimit("bytes in this connection's open transactions", t.bytes, limit, "max-transaction-size", "Commit sooner"))
	}
	if limit := s.config.TransactionFrames; t.frames > limit {
		r.fail(overLimit("frames in this connection's open transactions", t.frames, limit, "max-transaction-frames", "Commit sooner"))
	}
	return r.refusal == nil
}

// keep adds a message, with copies of the bytes that it borrows from the read buffer.
func (tx *transaction) keep(m *queue.Message) {
	m.Headers, m.Body = tx.copy(m.Headers), tx.copy(m.Body)
	m.DuplicateID, m.Group, m.LastValueKey = tx.copy(m.DuplicateID), tx.copy(m.Group), tx.copy(m.LastValueKey)
	m.CopyOf = tx.copy(m.CopyOf)
	tx.sends = append(tx.sends, *m)
}

func (tx *transaction) copy(b []byte) []byte {
	switch {
	case len(b) == 0:
		return nil
	case len(b) > maxChunkBytes/4:
		return bytes.Clone(b)
	case len(b) > cap(tx.chunk)-len(tx.chunk):
		tx.chunk = make([]byte, 0, min(2*(cap(tx.chunk)+len(b)), maxChunkBytes))
	}
	start := len(tx.chunk)
	tx.chunk = append(tx.chunk, b...)
	return slices.Clip(tx.chunk[start:])
}

// recycle gives up a transaction that the engine has finished with.
func (tx *transaction) recycle() {
	if len(tx.sends) <= pooledSends {
		clear(tx.sends)
		*tx = transaction{name: tx.name[:0], sends: tx.sends[:0], chunk: tx.chunk[:0]}
		spareTransactions.Put(tx)
	}
}
