package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/amqpconn"
	"github.com/stompd/stompd/internal/cli/outage"
)

// amqpConn is a conn that speaks AMQP 1.0.
//
// A producer of one queue has a link to it, and one of several uses the anonymous relay. Like Qpid JMS,
// it declares each transaction right behind the commit of the last, which saves a round trip. That
// works for one transaction at a time, which is all that a workload has.
type amqpConn struct {
	*amqpconn.Conn
	run        *run
	properties []byte // the caller's headers, as the keys and values of a map
	sources    map[*amqpconn.Link]string
	rabbit     *rabbitManager

	sender, coordinator *amqpconn.Link
	starts              [][]byte // for each queue, the sections before the application-properties
	idPrefix            string
	payload, id         []byte // scratch space
	txnID, nextTxnID    []byte
	answersDue          int // of a transaction: its sends, its commit and the next declare
}

func dialAMQP(ctx context.Context, r *run) (conn, error) {
	config := r.config
	opened, err := outage.DialAMQP(ctx, amqpconn.Options{
		Address: config.Address, TLS: config.TLS, VHost: config.VHost,
		Login: config.Login, Passcode: config.Passcode, Timeout: config.Patience,
	})
	if err != nil {
		return nil, err
	}
	c := &amqpConn{Conn: opened, run: r, sources: map[*amqpconn.Link]string{}, idPrefix: r.idPrefix()}
	for name, value := range config.Headers {
		c.properties = wire.AppendString(wire.AppendString(c.properties, name), value)
	}
	if opened.Broker.Product == amqpconn.RabbitMQ {
		c.rabbit = &rabbitManager{conn: opened, headers: config.Headers}
	}
	return c, nil
}

func (c *amqpConn) server() string { return c.Broker.Server }

func (c *amqpConn) hangUp() { hangUp(c.Conn.Conn) }

// disconnect ends the links from RabbitMQ first, which would else drop the acks that it has held back.
func (c *amqpConn) disconnect() error {
	if c.rabbit != nil {
		for link := range c.sources {
			if err := link.Detach(); err != nil {
				return err
			}
		}
	}
	return c.Leave()
}

func (c *amqpConn) flush() error {
	err := c.Flush()
	if err == nil || c.SetReadDeadline(time.Now().Add(time.Second)) != nil {
		return err
	}
	for {
		_, cause := c.Receive()
		if _, refused := errors.AsType[*wire.Error](cause); refused {
			return cause
		}
		if cause != nil {
			return err
		}
	}
}

func (c *amqpConn) prepare() error {
	r := c.run
	if c.rabbit != nil && r.load.transaction > 0 {
		return errors.New("RabbitMQ has no transactions over AMQP 1.0: choose another workload, or --protocol stomp")
	}
	target := r.queues[0]
	if len(r.queues) > 1 {
		if !c.Broker.Relays {
			return errors.New("the broker has no anonymous relay, which --queues needs over AMQP: use one queue")
		}
		target = ""
	}
	for _, queue := range r.queues {
		c.starts = append(c.starts, c.start(queue, target == ""))
		if c.rabbit != nil && !r.load.topic {
			if err := c.rabbit.declare(queue); err != nil {
				return err
			}
		}
	}
	var err error
	c.sender, err = c.attach(c.Broker.To(target))
	if err != nil || r.load.transaction == 0 {
		return err
	}
	return c.beginTransactions()
}

// attach waits for its link, so no other may have deliveries.
func (c *amqpConn) attach(a wire.Attach) (*amqpconn.Link, error) {
	link, err := c.Attach(a)
	if err != nil {
		return nil, err
	}
	_, err = c.Await(amqpconn.Attached)
	return link, err
}

func (c *amqpConn) beginTransactions() error {
	var err error
	c.coordinator, err = c.attach(amqpconn.Coordinator())
	if err != nil {
		return fmt.Errorf("the workload needs transactions: %w", err)
	}
	c.declare()
	answer, err := c.Await(amqpconn.Answered)
	if err != nil {
		return err
	}
	c.nextTxnID = append(c.nextTxnID, answer.Outcome.NewTxnID...)
	return answer.Failure()
}

func (c *amqpConn) declare() {
	c.payload = wire.Declare{}.Append(wire.DescValue.Append(c.payload[:0]))
	c.coordinator.Send(c.payload, nil)
}

// start returns the first sections of a durable message. For the relay they name its queue.
func (c *amqpConn) start(queue string, relayed bool) []byte {
	b := wire.Header{Durable: true}.Append(nil)
	if !relayed {
		return b
	}
	const jmsQueue = 0
	kind := wire.Map{}.With(wire.NewSymbol("x-opt-jms-dest"), wire.ValueOf(wire.AppendByte(nil, jmsQueue)))
	b = kind.Append(wire.DescMessageAnnotations.Append(b))
	return wire.Properties{To: []byte(c.Broker.Address(queue))}.Append(b)
}

// appendProperties appends the caller's headers and a duplicate id, if there is either.
func (c *amqpConn) appendProperties(b, duplicateID []byte) []byte {
	pairs := len(c.run.config.Headers)
	if pairs == 0 && duplicateID == nil {
		return b
	}
	b = wire.DescApplicationProperties.Append(b)
	start := len(b)
	b = append(b, c.properties...)
	if duplicateID != nil {
		b = wire.AppendString(wire.AppendString(b, "_AMQ_DUPL_ID"), duplicateID)
		pairs++
	}
	return wire.WrapMap(b, start, pairs)
}

func (c *amqpConn) appendRequest(_, first uint64, n int, now time.Duration) {
	if c.coordinator == nil {
		c.send(first, nil, now)
		return
	}
	c.txnID = append(c.txnID[:0], c.nextTxnID...)
	for i := range uint64(n) {
		c.send(first+i, c.txnID, now)
	}
	c.payload = wire.Discharge{TxnID: c.txnID}.Append(wire.DescValue.Append(c.payload[:0]))
	c.coordinator.Send(c.payload, nil)
	c.declare()
	c.answersDue = n + 2
}

func (c *amqpConn) send(number uint64, txnID []byte, now time.Duration) {
	if c.run.load.duplicateIDs {
		c.id = strconv.AppendUint(append(c.id[:0], c.idPrefix...), number, 10)
	}
	b := append(c.payload[:0], c.starts[number%uint64(len(c.starts))]...)
	b = c.appendProperties(b, c.id)
	b = wire.AppendBinaryHead(wire.DescData.Append(b), c.run.load.size)
	c.payload = c.run.bodies.append(b, number, now)
	c.sender.Send(c.payload, txnID)
}

func (c *amqpConn) confirmations() (int, error) {
	confirmed := 0
	for {
		e, err := c.Next()
		if e == nil {
			return confirmed, err
		}
		if e.Kind != amqpconn.Answered {
			continue
		}
		if err := e.Failure(); err != nil {
			return confirmed, err
		}
		if e.Outcome.Kind == wire.Declared {
			c.nextTxnID = append(c.nextTxnID[:0], e.Outcome.NewTxnID...)
		}
		c.answersDue = max(c.answersDue-1, 0)
		if c.answersDue == 0 {
			confirmed++
		}
	}
}

func (c *amqpConn) subscribe(queue string) error {
	source := queue
	if c.rabbit != nil && c.run.load.topic {
		var err error
		source, err = c.rabbit.subscribe(queue)
		if err != nil {
			return err
		}
	}
	link, err := c.Attach(c.Broker.From(source))
	if err != nil {
		return err
	}
	link.Prefetch(prefetch)
	c.sources[link] = queue
	return nil
}

func (c *amqpConn) sendMarker(queue string) error {
	relayed := len(c.run.queues) > 1 && c.Broker.Relays
	if c.sender == nil || !relayed {
		target := queue
		if relayed {
			target = ""
		}
		var err error
		c.sender, err = c.Attach(c.Broker.To(target))
		if err != nil {
			return err
		}
	}
	b := c.appendProperties(c.start(queue, relayed), nil)
	c.sender.Send(wire.AppendBinary(wire.DescData.Append(b), []byte(c.run.marker)), nil)
	return nil
}

func (c *amqpConn) deliveries(to *consumer) error {
	for {
		e, err := c.Next()
		switch {
		case e == nil:
			return err
		case e.Kind == amqpconn.Delivered:
			if !to.take(bodyOf(e.Payload)) {
				return strangeMessage(c.sources[e.Link])
			}
			e.Link.Accept(e.ID)
		case e.Kind == amqpconn.Attached && c.sources[e.Link] != "":
			to.subscriptionsDue--
		case e.Kind == amqpconn.Answered && e.Failure() != nil: // a marker
			return e.Failure()
		}
	}
}

// bodyOf returns the content of the first section of a message's body, or nil if it has none.
func bodyOf(payload []byte) []byte {
	for sections := wire.NewCursor(payload); sections.More(); {
		kind, content := sections.Next().Descriptor()
		if kind == wire.DescData || kind == wire.DescValue {
			return content.Bytes()
		}
	}
	return nil
}
