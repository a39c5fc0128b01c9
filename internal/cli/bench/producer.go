package bench

import (
	"bytes"
	"strconv"
	"time"

	"github.com/stompd/stompd/protocol"
)

// producer keeps its window of unconfirmed requests full. A request is a send or a transaction.
type producer struct {
	*run
	conn     *conn
	starts   [][]byte // for each queue, the part of a SEND that never changes
	idPrefix []byte
	window   []pending // by request number, round and round
	written  uint64
	answered uint64
	latency  histogram
}

type pending struct {
	sent     time.Duration
	messages int
}

func newProducer(r *run, c *conn) *producer {
	p := &producer{run: r, conn: c, window: make([]pending, r.load.unconfirmed)}
	p.idPrefix = []byte("_AMQ_DUPL_ID:" + strconv.FormatUint(r.id, 36) + "-")
	for _, queue := range r.queues {
		c.Begin(protocol.Send, "destination", queue, "persistent", "true", "content-length", strconv.Itoa(r.load.size))
		c.Add(c.extra...)
		p.starts = append(p.starts, bytes.Clone(c.Out))
		c.Out = c.Out[:0]
	}
	return p
}

func (p *producer) produce() error {
	for {
		if err := p.fillWindow(); err != nil {
			return err
		}
		if p.written == p.answered {
			return p.conn.disconnect()
		}
		if err := p.readReceipts(); err != nil {
			return err
		}
	}
}

func (p *producer) fillWindow() error {
	room := len(p.window) - int(p.written-p.answered)
	each := max(p.load.transaction, 1)
	number, left := p.ledger.issue(room * each)
	now := p.now()
	for left > 0 {
		n := min(left, each)
		if p.load.transaction > 0 {
			p.appendTransaction(number, n, now)
		} else {
			p.appendSend(number, "receipt", now)
		}
		p.window[p.written%uint64(len(p.window))] = pending{now, n}
		p.written++
		number += uint64(n)
		left -= n
		if p.conn.Full() {
			if err := p.conn.flush(); err != nil {
				return err
			}
		}
	}
	return p.conn.flush()
}

// appendSend appends a SEND whose given header holds the number of the request.
func (p *producer) appendSend(number uint64, header string, now time.Duration) {
	out := append(p.conn.Out, p.starts[number%uint64(len(p.starts))]...)
	out = protocol.AppendNumber(out, header, p.written)
	if p.load.duplicateIDs {
		out = append(out, p.idPrefix...)
		out = strconv.AppendUint(out, number, 10)
		out = append(out, '\n')
	}
	out = append(out, '\n')
	out = p.bodies.append(out, number, now)
	p.conn.Out = append(out, 0)
}

func (p *producer) appendTransaction(first uint64, n int, now time.Duration) {
	c := p.conn
	c.Begin(protocol.Begin)
	c.AddNumber("transaction", p.written)
	c.End(nil)
	for i := range uint64(n) {
		p.appendSend(first+i, "transaction", now)
	}
	c.Begin(protocol.Commit)
	c.AddNumber("transaction", p.written)
	c.AddNumber("receipt", p.written)
	c.End(nil)
}

// readReceipts takes receipts to come in order. If they do not, only the latencies are off.
func (p *producer) readReceipts() error {
	if err := p.conn.Fill(); err != nil {
		return err
	}
	now := p.now()
	confirmed := 0
	for {
		f, err := p.conn.Next()
		if f == nil {
			p.ledger.confirmed.Add(uint64(confirmed))
			return err
		}
		if f.Command == protocol.Receipt && p.answered < p.written {
			request := p.window[p.answered%uint64(len(p.window))]
			p.answered++
			confirmed += request.messages
			p.latency.add(now - request.sent)
		}
	}
}
