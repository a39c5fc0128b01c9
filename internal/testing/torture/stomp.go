package main

import (
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/torture/history"
	"github.com/stompd/stompd/protocol"
)

// stompSpeaker asks for a receipt on the last frame of each op, since that answers for all.
type stompSpeaker struct {
	*conn
	wire       *stompconn.Conn
	cumulative bool
	body       []byte
}

func (c *conn) connectSTOMP(ctx context.Context, address string) error {
	socket, err := (&net.Dialer{Timeout: c.patience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	s := &stompSpeaker{conn: c, wire: stompconn.New(socket)}
	c.socket = s.wire
	c.speaker = s
	c.load.opened(c)
	c.start(new(history.Op))
	s.frame(protocol.Connect, "accept-version", "1.2", "want-position", "true")
	if err = c.await(); err != nil {
		c.close()
	}
	return err
}

// open begins a frame with names and values. An empty value leaves its header out.
func (s *stompSpeaker) open(command protocol.Command, header ...string) {
	s.wire.Begin(command)
	for i := 0; i < len(header); i += 2 {
		if header[i+1] != "" {
			s.wire.Add(header[i], header[i+1])
		}
	}
}

func (s *stompSpeaker) frame(command protocol.Command, header ...string) {
	s.open(command, header...)
	s.wire.End(nil)
}

func receiptOf(op *history.Op) string { return strconv.FormatInt(int64(op.Began), 10) }

func (s *stompSpeaker) subscribe(op *history.Op, cumulative bool) error {
	s.cumulative = cumulative
	mode := "client-individual"
	if cumulative {
		mode = "client"
	}
	s.frame(protocol.Subscribe, "destination", s.Queue.Name, "id", "s", "ack", mode, "prefetch-count", strconv.Itoa(prefetch),
		"activemq.exclusive", strconv.FormatBool(s.Queue.Ordered), "selector", selector(s.Skips), "receipt", receiptOf(op))
	return nil
}

func (s *stompSpeaker) begin() error {
	s.frame(protocol.Begin, "transaction", "t")
	return nil
}

func (s *stompSpeaker) write(op *history.Op, r request) {
	if s.cumulative && len(r.answers) > 0 {
		r.answers = r.answers[len(r.answers)-1:]
	}
	framesLeft := len(r.answers) + len(r.sends)
	transaction := ""
	if r.ending != noTransaction {
		transaction = "t"
		framesLeft++
	}
	receiptIfLast := func() string {
		framesLeft--
		if framesLeft > 0 {
			return ""
		}
		return receiptOf(op)
	}
	for _, a := range r.answers {
		command, requeue := protocol.Nack, ""
		switch a.verdict {
		case ack:
			command = protocol.Ack
		case reject:
			requeue = "false"
		}
		s.frame(command, "id", a.token, "requeue", requeue, "transaction", transaction, "receipt", receiptIfLast())
	}
	for _, m := range r.sends {
		s.send(m, transaction, receiptIfLast())
	}
	switch r.ending {
	case commit:
		s.frame(protocol.Commit, "transaction", transaction, "receipt", receiptIfLast())
	case rollBack:
		s.frame(protocol.Abort, "transaction", transaction, "redeliver", "true", "receipt", receiptIfLast())
	}
}

func (s *stompSpeaker) send(m message, transaction, receipt string) {
	s.open(protocol.Send, "destination", m.destination, "dedup-id", m.duplicateID(), "JMSXGroupID", m.groupID(),
		"transaction", transaction, "receipt", receipt)
	s.wire.AddNumber(laneProperty, uint64(m.Lane()))
	if m.marker {
		s.wire.AddNumber("priority", 0)
	}
	if m.delay() > 0 {
		s.wire.AddNumber("x-delay", uint64(m.delay().Milliseconds()))
	}
	s.body = appendBody(s.body[:0], m.Key)
	s.wire.AddNumber("content-length", uint64(len(s.body)))
	s.wire.End(s.body)
}

func (s *stompSpeaker) leave() error {
	s.Leaving = true
	s.frame(protocol.Disconnect, "receipt", receiptOf(s.start(new(history.Op))))
	return s.await()
}

func (s *stompSpeaker) read() error {
	for {
		f, err := s.wire.Frames.Next() // an ERROR is needed whole
		if err != nil {
			return s.complain("a frame that does not parse: %v", err)
		}
		if f == nil {
			return nil
		}
		if err := s.handle(f); err != nil {
			return err
		}
	}
}

func (s *stompSpeaker) handle(f *protocol.Frame) error {
	switch f.Command {
	case protocol.Connected:
		s.wire.Agree(f)
		s.finish(s.pending[0], history.Confirmed, false, 0)
		return nil
	case protocol.Message:
		return s.message(f)
	case protocol.Receipt:
		return s.confirm(f, is(f, "duplicate", "true"))
	}
	if !is(f, "error-code", "duplicate-id") {
		return s.complain("an ERROR: %q", f.Body)
	}
	return errors.Join(s.confirm(f, true), errDuplicate)
}

func (s *stompSpeaker) confirm(f *protocol.Frame, duplicate bool) error {
	if len(s.pending) == 0 || !is(f, "receipt-id", receiptOf(s.pending[0])) {
		return s.complain("a receipt out of turn: %q", f.Headers)
	}
	s.finish(s.pending[0], history.Confirmed, duplicate, number(f, "journal-position"))
	return nil
}

func (s *stompSpeaker) message(f *protocol.Frame) error {
	token, _ := f.Get("ack")
	id, _ := f.Get("message-id")
	d := &history.Delivery{
		Count:         uint32(number(f, "delivery-count")),
		Redelivered:   is(f, "redelivered", "true"),
		AfterFailover: is(f, "after-failover", "true"),
		BackedOff:     number(f, "failure-count") > 1,
	}
	d.ID.Epoch, d.ID.Number = leadingNumbers(id)
	if d.ID.Epoch == 0 {
		return s.complain("a MESSAGE with no id: %q", f.Headers)
	}
	return s.hold(delivery{Delivery: d, token: string(token)}, token, f.Body)
}

func is(f *protocol.Frame, name, value string) bool {
	got, _ := f.Get(name)
	return string(got) == value
}

func number(f *protocol.Frame, name string) uint64 {
	text, _ := f.Get(name)
	n, _ := strconv.ParseUint(string(text), 10, 64) // 0, which the checker refuses
	return n
}
