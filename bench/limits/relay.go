package main

import (
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/stompd/stompd/protocol"
)

// relay is just enough of a broker for `stompd bench`: it confirms at once, and ignores acks,
// windows and transactions. What it reads in one go it writes in one go.
type relay struct {
	mu          sync.Mutex
	subscribers map[string][]net.Conn
	turn        int
}

func serveRelay(listener net.Listener) error {
	r := &relay{subscribers: map[string][]net.Conn{}}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go r.serve(conn)
	}
}

// batch is what one read gave.
type batch struct {
	destination       string
	messages, answers []byte
}

func (r *relay) serve(conn net.Conn) {
	defer conn.Close()
	frames := protocol.NewReader(conn, protocol.FromClient, protocol.DefaultLimits())
	frames.Version = protocol.V12
	var b batch
	for frames.Fill() == nil {
		f, err := frames.Next()
		for ; f != nil; f, err = frames.Next() {
			r.handle(conn, f, &b)
		}
		if err != nil {
			return
		}
		if len(b.answers) > 0 {
			_, _ = conn.Write(b.answers) // the next read fails too
			b.answers = b.answers[:0]
		}
		r.pass(&b)
	}
}

func (r *relay) handle(conn net.Conn, f *protocol.Frame, b *batch) {
	destination, _ := f.Get("destination")
	switch f.Command {
	case protocol.Connect:
		b.answers = append(b.answers, "CONNECTED\nversion:1.2\nserver:relay\n\n\x00"...)
	case protocol.Subscribe:
		r.mu.Lock()
		r.subscribers[string(destination)] = append(r.subscribers[string(destination)], conn)
		r.mu.Unlock()
	case protocol.Disconnect:
		r.leave(conn)
	case protocol.Send:
		if b.destination != string(destination) {
			r.pass(b)
			b.destination = string(destination)
		}
		head := protocol.AppendNumber(append(b.messages, "MESSAGE\nack:1\n"...), "content-length", uint64(len(f.Body)))
		b.messages = protocol.AppendBody(head, f.Body)
	}
	if id, ok := f.Get("receipt"); ok {
		head := protocol.AppendHeader(protocol.AppendCommand(b.answers, protocol.Receipt), protocol.V12, "receipt-id", id)
		b.answers = protocol.AppendBody(head, nil)
	}
}

func (r *relay) leave(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for destination, conns := range r.subscribers {
		r.subscribers[destination] = slices.DeleteFunc(slices.Clone(conns), func(c net.Conn) bool { return c == conn })
	}
}

// pass writes a batch's messages to a queue's next consumer, or to all of a topic's.
func (r *relay) pass(b *batch) {
	if len(b.messages) == 0 {
		return
	}
	r.mu.Lock()
	to := r.subscribers[b.destination]
	if r.turn++; len(to) > 0 && !strings.HasPrefix(b.destination, "/topic/") {
		to = to[r.turn%len(to):][:1]
	}
	r.mu.Unlock()
	for _, conn := range to {
		_, _ = conn.Write(b.messages) // the bench notices a loss
	}
	b.messages = b.messages[:0]
}
