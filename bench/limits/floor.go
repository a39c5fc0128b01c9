//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
)

// floor is group commit with no goroutine but the readers. The reader that adds the first message
// to a batch commits it: at once if no sync is running, else as soon as that one ends. The others
// go back to their sockets.
type floor struct {
	subscribers subscribers

	mu        sync.Mutex // guards gathering
	gathering *batch
	spare     chan *batch

	syncing sync.Mutex // guards log
	log     *log
}

// batch is what one sync makes durable, and what is owed for it.
type batch struct {
	messages   []byte // as MESSAGE frames
	deliveries []delivery
	receipts   []byte
	answers    []answer
}

// delivery is a stretch of a batch's messages, which ends where the next begins.
type delivery struct {
	destination string
	end         int
}

// answer is a stretch of a batch's receipts.
type answer struct {
	conn net.Conn
	end  int
}

// batches is how many are needed: one gathers, one is synced, and one is answered.
const batches = 3

func newFloor(l *log) *floor {
	f := &floor{log: l, spare: make(chan *batch, batches)}
	for range batches {
		f.spare <- &batch{messages: alignedBuffer(l.size)}
	}
	f.gathering = <-f.spare
	return f
}

func (f *floor) serve(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			r := reader{floor: f, conn: conn}
			if err := r.run(); err != nil {
				fmt.Fprintln(os.Stderr, "limits:", err)
			}
		}()
	}
}

// store sees to it that messages are synced, and that they and the receipts are then written.
func (f *floor) store(r *reader) error {
	f.mu.Lock()
	b := f.gathering
	if len(b.messages)+len(r.messages) > cap(b.messages) {
		f.mu.Unlock()
		return errors.New("more is unconfirmed than the log holds: send smaller bodies")
	}
	isFirst := len(b.messages) == 0
	b.add(r)
	f.mu.Unlock()
	if !isFirst {
		return nil
	}
	return f.commit(b)
}

func (b *batch) add(r *reader) {
	b.messages = append(b.messages, r.messages...)
	if last := len(b.deliveries) - 1; last >= 0 && b.deliveries[last].destination == r.destination {
		b.deliveries = b.deliveries[:last] // one write will do for both
	}
	b.deliveries = append(b.deliveries, delivery{r.destination, len(b.messages)})
	if len(r.receipts) > 0 {
		b.receipts = append(b.receipts, r.receipts...)
		b.answers = append(b.answers, answer{r.conn, len(b.receipts)})
	}
}

func (f *floor) commit(b *batch) error {
	f.syncing.Lock()
	next := <-f.spare
	f.mu.Lock()
	f.gathering = next
	f.mu.Unlock()
	err := f.log.write(b.messages)
	f.syncing.Unlock()
	if err == nil {
		f.answer(b)
	}
	*b = batch{b.messages[:0], b.deliveries[:0], b.receipts[:0], b.answers[:0]}
	f.spare <- b
	return err
}

func (f *floor) answer(b *batch) {
	start := 0
	for _, a := range b.answers {
		_, _ = a.conn.Write(b.receipts[start:a.end]) // its next read fails too
		start = a.end
	}
	start = 0
	for _, d := range b.deliveries {
		f.subscribers.deliver(d.destination, b.messages[start:d.end])
		start = d.end
	}
}
