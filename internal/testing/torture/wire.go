package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/torture/history"
	"github.com/stompd/stompd/protocol"
)

// pollTime is the longest that a read blocks.
const pollTime = 100 * time.Millisecond

var errNoAnswer = errors.New("no answer in time")

// conn is a STOMP connection that records all that it asks and is told.
type conn struct {
	*history.Conn
	load     *load
	wire     *stompconn.Conn
	patience time.Duration // with a broker that owes an answer, while faults are in force
	heard    time.Duration
	pending  []*history.Op // that await their receipts
	held     []delivery    // that await an answer
	greeted  bool
}

type delivery struct {
	*history.Delivery
	token string
}

func (l *load) dial(n *node, patience time.Duration) (*conn, error) {
	socket, err := net.DialTimeout("tcp", n.stomp, patience)
	if err != nil {
		return nil, err
	}
	c := &conn{
		Conn: &history.Conn{Node: n.name, Opened: l.now(), Ending: history.Abandoned}, load: l,
		wire: stompconn.New(socket), patience: patience, heard: l.now(),
	}
	l.opened(c)
	c.frame(protocol.Connect, "accept-version", "1.2", "want-position", "true")
	for err == nil && !c.greeted {
		err = c.pump()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) close() {
	c.wire.Close()
	c.Ended = c.load.now()
	c.load.closed(c)
}

func (c *conn) begin(command protocol.Command, header []string) {
	c.wire.Begin(command)
	for i := 0; i < len(header); i += 2 {
		if header[i+1] != "" {
			c.wire.Add(header[i], header[i+1])
		}
	}
}

// frame adds a frame with names and values. An empty value leaves its header out.
func (c *conn) frame(command protocol.Command, header ...string) {
	c.begin(command, header)
	c.wire.End(nil)
}

func (c *conn) send(key history.Key, header ...string) {
	c.begin(protocol.Send, header)
	var room [64]byte
	body := binary.BigEndian.AppendUint32(room[:0], key.Stream)
	body = binary.BigEndian.AppendUint32(body, key.Seq)
	body = append(body, padding(key)...)
	c.wire.AddNumber("content-length", uint64(len(body)))
	c.wire.End(body)
}

var noise = func() []byte {
	b := make([]byte, 512<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
}()

// padding is the rest of a message's body: mostly short, and now and then longer than an entry.
func padding(key history.Key) []byte {
	h := rand.NewPCG(uint64(key.Stream), uint64(key.Seq)).Uint64()
	size := h >> 16 % 48
	from := h >> 48
	if h%40_000 == 0 {
		size = 300 << 10
	} else if h%500 == 0 {
		size = h >> 16 % (8 << 10)
	}
	return noise[from : from+size]
}

// start records an op. Its last frame must carry the receipt header returned.
func (c *conn) start(op *history.Op) (receipt string) {
	op.Conn = c.Conn
	op.Began = c.load.now()
	op.Outcome = history.Unknown
	if len(c.pending) == 0 {
		c.heard = op.Began
	}
	c.pending = append(c.pending, op)
	c.load.record(op)
	return receiptOf(op)
}

func receiptOf(op *history.Op) string { return strconv.FormatInt(int64(op.Began), 10) }

// await returns once every op has had its receipt.
func (c *conn) await() (err error) {
	for err == nil && len(c.pending) > 0 {
		err = c.pump()
	}
	return err
}

func (c *conn) disconnect() error {
	c.frame(protocol.Disconnect, "receipt", c.start(new(history.Op)))
	err := c.await()
	c.Ending = history.Abandoned
	if len(c.pending) == 0 { // even if dropped: the broker may have read the frame
		c.Ending = history.Disconnected
	}
	return err
}

// limit is how long to wait for the broker. Giving up on one that is only busy would make it busier.
func (c *conn) limit() time.Duration {
	if c.load.troubled.Load() {
		return c.patience
	}
	return patience
}

// pump writes what has gathered, and reads once.
func (c *conn) pump() error {
	if len(c.wire.Out) > 0 {
		_ = c.wire.SetWriteDeadline(time.Now().Add(c.limit()))
		if err := c.wire.Flush(); errors.Is(err, os.ErrDeadlineExceeded) {
			return err // after any other failure there may be receipts left to read
		}
	}
	_ = c.wire.SetReadDeadline(time.Now().Add(pollTime))
	err := c.wire.Fill()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		if (len(c.pending) > 0 || !c.greeted) && c.load.now()-c.heard > c.limit() {
			return errNoAnswer
		}
		return nil
	case errors.Is(err, net.ErrClosed):
		return err
	case err != nil:
		c.Ending = history.Dropped
		return err
	}
	c.heard = c.load.now()
	fresh := len(c.held)
	defer func() { c.load.received(c.held[fresh:]) }()
	for {
		f, err := c.wire.Frames.Next() // an ERROR is needed whole
		if err != nil {
			return c.complain("a frame that does not parse: %v", err)
		}
		if f == nil {
			return nil
		}
		if err := c.handle(f); err != nil {
			return err
		}
	}
}

func (c *conn) complain(format string, args ...any) error {
	err := fmt.Errorf("connection %d to %s got %s", c.Number, c.Node, fmt.Sprintf(format, args...))
	c.load.fail(err)
	return err
}

var errDuplicate = errors.New("the transaction had committed before")

func (c *conn) handle(f *protocol.Frame) error {
	switch f.Command {
	case protocol.Connected:
		c.wire.Agree(f)
		c.greeted = true
		return nil
	case protocol.Message:
		return c.message(f)
	case protocol.Receipt:
		return c.confirm(f, is(f, "duplicate", "true"))
	}
	if !is(f, "error-code", "duplicate-id") {
		return c.complain("an ERROR: %q", f.Body)
	}
	return errors.Join(c.confirm(f, true), errDuplicate)
}

func (c *conn) confirm(f *protocol.Frame, duplicate bool) error {
	if len(c.pending) == 0 || !is(f, "receipt-id", receiptOf(c.pending[0])) {
		return c.complain("a receipt out of turn: %q", f.Headers)
	}
	op := c.pending[0]
	c.pending = c.pending[1:]
	op.Outcome = history.Confirmed
	op.Ended = c.heard
	op.Duplicate = duplicate
	op.Position = number(f, "journal-position")
	return nil
}

func (c *conn) message(f *protocol.Frame) error {
	token, _ := f.Get("ack")
	id, _ := f.Get("message-id")
	delivered, _ := leadingNumbers(token)
	if c.Queue == nil || len(f.Body) < 8 || delivered == 0 || c.Epoch != 0 && c.Epoch != delivered {
		return c.complain("a MESSAGE that it cannot have: %q %.40q", f.Headers, f.Body)
	}
	c.Epoch = delivered
	d := &history.Delivery{
		Conn: c.Conn, At: c.heard, Key: history.Key{Stream: binary.BigEndian.Uint32(f.Body), Seq: binary.BigEndian.Uint32(f.Body[4:])},
		Count: uint32(number(f, "delivery-count")), Redelivered: is(f, "redelivered", "true"), AfterFailover: is(f, "after-failover", "true"),
	}
	d.ID.Epoch, d.ID.Number = leadingNumbers(id)
	d.Damaged = !bytes.Equal(f.Body[8:], padding(d.Key))
	c.held = append(c.held, delivery{d, string(token)})
	return nil
}

// leadingNumbers looks inside a message id or an ack token, as no other client may. Both start
// with an epoch.
func leadingNumbers(text []byte) (first, second uint64) {
	at := &first
	for _, b := range text {
		switch {
		case '0' <= b && b <= '9':
			*at = *at*10 + uint64(b-'0')
		case at == &second:
			return first, second
		case first != 0:
			at = &second
		}
	}
	return first, second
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
