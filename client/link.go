package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
)

const (
	headerPosition    = "journal-position"
	headerResentSince = "resent-since"
	headerReplaces    = "replaces-session"
	bufferBytes       = 64 << 10
	// idleInterval is how often an idle client shows that it lives and asks for the journal's
	// position. With an old position, the outcome of its next send could be needlessly unknown.
	idleInterval = time.Second
)

var errSilent = errors.New("the broker was silent")

// link is one connection to one node.
type link struct {
	conn         net.Conn
	addressIndex int
	frames       *frame.Reader
	timeout      time.Duration // of silence; 0 for none
	position     string        // the journal's, at CONNECTED
	session      string        // the broker's name for this connection
	wake         chan struct{}
	answered     bool // the broker confirmed or refused some work
}

func newLink(conn net.Conn, addressIndex int) *link {
	l := &link{conn: conn, addressIndex: addressIndex, wake: make(chan struct{}, 1)}
	l.frames = frame.NewReaderSize(l, bufferBytes)
	return l
}

// Read reads from the connection, for no longer than the broker may be silent.
func (l *link) Read(p []byte) (int, error) {
	if l.timeout > 0 {
		if err := l.conn.SetReadDeadline(time.Now().Add(l.timeout)); err != nil {
			return 0, err
		}
	}
	return l.conn.Read(p)
}

// next returns the next frame, or an ERROR frame as an *Error.
func (l *link) next() (*frame.Frame, error) {
	for {
		f, err := l.frames.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil, errors.New("the connection was closed")
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, fmt.Errorf("%w for %v", errSilent, l.timeout)
		case errors.Is(err, frame.ErrInvalidCommand):
			return nil, errors.New("the reply is not STOMP, so this may be the wrong port")
		case err != nil:
			return nil, err
		case f == nil: // a heart-beat
		case f.Command == frame.ERROR:
			return nil, newError(f)
		default:
			return f, nil
		}
	}
}

func (l *link) wakeWriter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// serve reads and writes until the connection ends, and returns why it did.
func (c *Client) serve(ctx context.Context, l *link) error {
	ctx, cancel := context.WithCancel(ctx)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer cancel()
	context.AfterFunc(ctx, func() { l.conn.Close() })
	// A failed write ends only the writer: there may be receipts, and an ERROR, still to read.
	writer.Go(func() { _ = c.write(ctx, l) })
	for {
		f, err := l.next()
		if err != nil {
			if refusal, ok := errors.AsType[*Error](err); ok && refusal.receipt != "" {
				l.answered = true
			}
			return err
		}
		switch f.Command {
		case frame.RECEIPT:
			c.confirm(l, f.Header)
		case frame.MESSAGE:
			c.deliver(ctx, l, f)
		}
	}
}

func (c *Client) confirm(l *link, h *frame.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if position, ok := h.Contains(headerPosition); ok {
		c.outbox.position = position
	}
	r := c.outbox.confirm(h.Get(frame.ReceiptId), h.Get("duplicate") == "true")
	l.answered = l.answered || r != nil && r.kind != kindSubscribe
	if c.outbox.holdsBack() {
		l.wakeWriter()
	}
}

func (c *Client) write(ctx context.Context, l *link) error {
	buffer := bufio.NewWriterSize(l.conn, bufferBytes)
	// frame.Writer flushes after each frame. Hiding the buffer's type keeps that from the socket.
	frames := frame.NewWriter(struct{ io.Writer }{buffer})
	idle := time.NewTicker(idleInterval)
	defer idle.Stop()
	var batch []attempt
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.wake:
		case <-idle.C:
			c.askForPosition()
			if err := frames.Write(nil); err != nil {
				return err
			}
		}
		c.mu.Lock()
		batch = c.outbox.take(batch[:0])
		c.mu.Unlock()
		for _, a := range batch {
			if err := a.write(frames); err != nil {
				return err
			}
		}
		clear(batch)
		if err := buffer.Flush(); err != nil {
			return err
		}
	}
}

// askForPosition sends an empty transaction for the sake of its receipt, unless one is due anyway.
func (c *Client) askForPosition() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && c.outbox.position != "" && c.outbox.last() == nil {
		c.outbox.push(newRequest(kindControl,
			frame.New(frame.BEGIN, frame.Transaction, "idle"), frame.New(frame.ABORT, frame.Transaction, "idle")))
	}
}
