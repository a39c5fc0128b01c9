package bench

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stompd/stompd/internal/cli/outage"
	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/protocol"
)

// stompConn is a conn that speaks STOMP.
type stompConn struct {
	*stompconn.Conn
	run           *run
	serverName    string
	extra         []string // the caller's headers, for each SEND and SUBSCRIBE
	starts        [][]byte // for each queue, the part of a SEND that never changes
	idPrefix      []byte
	subscriptions int
}

func dialSTOMP(ctx context.Context, r *run) (conn, error) {
	config := r.config
	opened, connected, err := outage.Dial(ctx, stompconn.Options{
		Address: config.Address, TLS: config.TLS, VHost: config.VHost,
		Login: config.Login, Passcode: config.Passcode, Timeout: config.Patience,
	})
	if err != nil {
		return nil, err
	}
	c := &stompConn{Conn: opened, run: r, serverName: stompconn.Header(connected, "server")}
	for name, value := range config.Headers {
		c.extra = append(c.extra, name, value)
	}
	return c, nil
}

func (c *stompConn) server() string { return c.serverName }

func (c *stompConn) hangUp() { hangUp(c.Conn.Conn) }

func (c *stompConn) flush() error {
	err := c.Flush()
	if err != nil && c.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, cause := c.Await(protocol.Error)
		if _, refused := errors.AsType[*stompconn.Refusal](cause); refused {
			return cause
		}
	}
	return err
}

// disconnect ends the subscriptions first, since a DISCONNECT alone does not confirm acks everywhere.
// RabbitMQ drops those that it has held back for a busy queue, and delivers their messages again.
// Artemis may hang up before it has written the receipt.
func (c *stompConn) disconnect() error {
	defer c.Close()
	for id := range c.subscriptions {
		c.Frame(protocol.Unsubscribe, "id", strconv.Itoa(id), "receipt", "unsubscribed")
	}
	if err := c.awaitReceipts(c.subscriptions); err != nil {
		return err
	}
	c.Frame(protocol.Disconnect, "receipt", "goodbye")
	err := c.awaitReceipts(1)
	if errors.Is(err, stompconn.ErrClosed) {
		return nil // every send and ack has had its confirmation already
	}
	return err
}

func (c *stompConn) awaitReceipts(n int) error {
	if err := c.flush(); err != nil {
		return err
	}
	for range n {
		if _, err := c.Await(protocol.Receipt); err != nil {
			return err
		}
	}
	return nil
}

func (c *stompConn) prepare() error {
	c.idPrefix = []byte("_AMQ_DUPL_ID:" + c.run.idPrefix())
	for _, queue := range c.run.queues {
		c.Begin(protocol.Send, "destination", queue, "persistent", "true", "content-length", strconv.Itoa(c.run.load.size))
		c.Add(c.extra...)
		c.starts = append(c.starts, bytes.Clone(c.Out))
		c.Out = c.Out[:0]
	}
	return nil
}

func (c *stompConn) appendRequest(request, first uint64, n int, now time.Duration) {
	if c.run.load.transaction == 0 {
		c.appendSend(first, "receipt", request, now)
		return
	}
	c.Begin(protocol.Begin)
	c.AddNumber("transaction", request)
	c.End(nil)
	for i := range uint64(n) {
		c.appendSend(first+i, "transaction", request, now)
	}
	c.Begin(protocol.Commit)
	c.AddNumber("transaction", request)
	c.AddNumber("receipt", request)
	c.End(nil)
}

// appendSend appends a SEND whose given header holds the number of the request.
func (c *stompConn) appendSend(number uint64, header string, request uint64, now time.Duration) {
	out := append(c.Out, c.starts[number%uint64(len(c.starts))]...)
	out = protocol.AppendNumber(out, header, request)
	if c.run.load.duplicateIDs {
		out = append(out, c.idPrefix...)
		out = strconv.AppendUint(out, number, 10)
		out = append(out, '\n')
	}
	out = append(out, '\n')
	out = c.run.bodies.append(out, number, now)
	c.Out = append(out, 0)
}

func (c *stompConn) confirmations() (int, error) {
	receipts := 0
	for {
		f, err := c.Next()
		if f == nil {
			return receipts, err
		}
		if f.Command == protocol.Receipt {
			receipts++
		}
	}
}

func (c *stompConn) subscribe(queue string) error {
	id := strconv.Itoa(c.subscriptions)
	c.subscriptions++
	c.Begin(protocol.Subscribe, "destination", queue, "id", id, "receipt", id, "ack", "client-individual")
	c.Add(c.windowHeaders()...)
	c.Add(c.extra...)
	c.End(nil)
	return nil
}

// windowHeaders ask for the prefetch. Artemis counts bytes, and would take activemq.prefetchSize for those.
func (c *stompConn) windowHeaders() []string {
	if strings.HasPrefix(c.serverName, "ActiveMQ-Artemis") {
		const headerBytes = 400 // a little more than it writes with each message
		window := min(prefetch*int64(c.run.load.size+headerBytes), math.MaxInt32)
		return []string{"consumer-window-size", strconv.FormatInt(window, 10)}
	}
	window := strconv.Itoa(prefetch)
	return []string{"prefetch-count", window, "activemq.prefetchSize", window}
}

func (c *stompConn) sendMarker(queue string) error {
	c.Begin(protocol.Send, "destination", queue, "persistent", "true")
	c.Add(c.extra...)
	c.End([]byte(c.run.marker))
	return nil
}

func (c *stompConn) deliveries(to *consumer) error {
	for {
		f, err := c.Next()
		switch {
		case f == nil:
			return err
		case f.Command == protocol.Receipt:
			to.subscriptionsDue--
		case f.Command == protocol.Message:
			if !to.take(f.Body) {
				return strangeMessage(stompconn.Header(f, "destination"))
			}
			c.Settle(protocol.Ack, f)
		}
	}
}
