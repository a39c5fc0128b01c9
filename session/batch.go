package session

import (
	"sync"

	"github.com/stompd/stompd/internal/clock"
	"github.com/stompd/stompd/queue"
)

// batchOps bounds a batch, for when a large buffer is full of very small frames.
const batchOps = 4096

// batch is what one read asks of the engine. It is borrowed, so an idle connection has none.
type batch struct {
	ops     []queue.Op
	headers []byte         // the header blocks of its messages
	ended   []*transaction // those whose messages its ops point to
	now     int64          // epoch ms; 0 until asked for
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (s *session) openBatch() {
	if s.batch == nil {
		s.batch = batches.Get().(*batch)
	}
}

// add appends an operation. The pointer is good until the next add.
func (b *batch) add(kind queue.OpKind) *queue.Op {
	if len(b.ops) < cap(b.ops) {
		b.ops = b.ops[:len(b.ops)+1] // truncate has zeroed it
	} else {
		b.ops = append(b.ops, queue.Op{})
	}
	op := &b.ops[len(b.ops)-1]
	op.Kind = kind
	return op
}

func (b *batch) truncate(ops int) {
	clear(b.ops[ops:])
	b.ops = b.ops[:ops]
}

func (b *batch) time() int64 {
	if b.now == 0 {
		b.now = clock.Wall()
	}
	return b.now
}

// submit hands the batch to the engine, and reports whether the client is still open.
func (s *session) submit() bool {
	b := s.batch
	if b == nil {
		return true
	}
	open := len(b.ops) == 0 || s.client.Load().Do(b.ops)
	for _, tx := range b.ended {
		tx.recycle()
	}
	clear(b.ended)
	b.truncate(0)
	b.headers, b.ended, b.now = b.headers[:0], b.ended[:0], 0
	batches.Put(b)
	s.batch = nil
	return open
}
