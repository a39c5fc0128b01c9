//go:build linux

package main

import (
	"errors"
	"net"

	"github.com/stompd/stompd/protocol"
)

// reader serves one connection. It gathers what one read gives.
type reader struct {
	floor       *floor
	conn        net.Conn
	destination string
	messages    []byte
	receipts    []byte
}

func (r *reader) run() error {
	defer r.floor.subscribers.remove(r.conn)
	frames := protocol.NewReader(r.conn, protocol.FromClient, protocol.DefaultLimits())
	frames.Version = protocol.V12
	for frames.Fill() == nil {
		frame, err := frames.Next()
		for ; frame != nil; frame, err = frames.Next() {
			if err := r.handle(frame); err != nil {
				return err
			}
		}
		if err := errors.Join(err, r.flush()); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) handle(frame *protocol.Frame) error {
	destination, _ := frame.Get("destination")
	switch frame.Command {
	case protocol.Connect:
		r.receipts = append(r.receipts, "CONNECTED\nversion:1.2\nserver:floor\n\n\x00"...)
	case protocol.Subscribe:
		r.floor.subscribers.add(string(destination), r.conn)
	case protocol.Disconnect:
		r.floor.subscribers.remove(r.conn)
	case protocol.Send:
		if r.destination != string(destination) {
			if err := r.flush(); err != nil {
				return err
			}
			r.destination = string(destination)
		}
		head := append(r.messages, "MESSAGE\nack:1\n"...)
		head = protocol.AppendNumber(head, "content-length", uint64(len(frame.Body)))
		r.messages = protocol.AppendBody(head, frame.Body)
	}
	if id, ok := frame.Get("receipt"); ok {
		head := protocol.AppendCommand(r.receipts, protocol.Receipt)
		head = protocol.AppendHeader(head, protocol.V12, "receipt-id", id)
		r.receipts = protocol.AppendBody(head, nil)
	}
	return nil
}

// flush passes on what has gathered. No subscription to a topic is durable, so its messages need no disk.
func (r *reader) flush() (err error) {
	if len(r.messages) > 0 && !isTopic(r.destination) {
		err = r.floor.store(r)
	} else {
		if len(r.receipts) > 0 {
			_, _ = r.conn.Write(r.receipts) // the next read fails too
		}
		r.floor.subscribers.deliver(r.destination, r.messages)
	}
	r.messages = r.messages[:0]
	r.receipts = r.receipts[:0]
	return err
}
