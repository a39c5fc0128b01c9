package frontend

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/stompd/stompd/queue"
)

func begin(t *testing.T, all *Transactions, name string) *Transaction {
	t.Helper()
	wantCode(t, all.Begin([]byte(name)), "")
	return all.Find([]byte(name))
}

// By reflection, so that a field that queue.Message gains cannot be left pointing at the reader's buffer.
func TestAStagedMessageHasCopiesOfAllItsBytes(t *testing.T) {
	for _, size := range []int{1, maxChunkBytes / 4, maxChunkBytes} {
		all := Transactions{limits: TransactionLimits{Open: 1, Bytes: 1 << 20, Frames: 1}}
		tx := begin(t, &all, "t")
		buffer := bytes.Repeat([]byte("x"), size)
		var m queue.Message
		for _, field := range reflect.ValueOf(&m).Elem().Fields() {
			if field.Kind() == reflect.Slice {
				field.SetBytes(buffer)
			}
		}
		wantCode(t, all.AddSend(tx, &m), "")
		clear(buffer)
		for field, value := range reflect.ValueOf(all.Commit(tx, new(Batch)).Sends[0]).Fields() {
			if value.Kind() == reflect.Slice && bytes.Count(value.Bytes(), []byte("x")) != size {
				t.Errorf("%s of %d bytes was not copied", field.Name, size)
			}
		}
	}
}

func TestLimitsCoverAllOpenTransactionsAndEndingOneFreesItsPart(t *testing.T) {
	all := Transactions{limits: TransactionLimits{Open: 2, Bytes: 100, Frames: 3}}
	a := begin(t, &all, "a")
	b := begin(t, &all, "b")
	wantCode(t, all.Begin([]byte("c")), codeLimit)
	send := func(tx *Transaction, size int) *queue.Error {
		return all.AddSend(tx, &queue.Message{Body: make([]byte, size)})
	}
	var ack queue.Op
	wantCode(t, send(a, 60), "")
	wantCode(t, send(b, 41), codeLimit)
	wantCode(t, send(b, 40), "")
	wantCode(t, all.AddAck(a, &ack), "")
	wantCode(t, all.AddAck(b, new(queue.Op)), codeLimit)

	batch := new(Batch)
	if abort := all.Abort(a, batch); abort.Tx != ack.Tx || abort.Tx == 0 || len(abort.Sends) > 0 {
		t.Fatalf("the ack is in transaction %d, and the abort is %+v", ack.Tx, abort)
	}
	again := begin(t, &all, "a")
	wantCode(t, send(again, 60), "")
	if commit := all.Commit(again, batch); commit.Tx == ack.Tx || len(commit.Sends) != 1 {
		t.Fatalf("a new transaction of the same name commits %+v", commit)
	}
	if commit := all.Commit(b, batch); len(commit.Sends) != 1 || all.heldBytes() != 0 {
		t.Fatalf("%d messages are committed, and %d bytes still held", len(commit.Sends), all.heldBytes())
	}
}

func TestABatchKeepsNothingOfADroppedOperation(t *testing.T) {
	b := new(Batch)
	b.Add(queue.OpNothing)
	*b.Add(queue.OpSend) = queue.Op{WantReceipt: true, Blameless: true, Tx: 1}
	b.Truncate(1)
	if op := b.Add(queue.OpAck); !reflect.DeepEqual(*op, queue.Op{Kind: queue.OpAck}) || b.Len() != 2 {
		t.Fatalf("operation %d is %+v", b.Len(), op)
	}
}
