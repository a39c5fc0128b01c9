package bench

import (
	"bytes"
	"strconv"
	"time"

	"github.com/stompd/stompd/protocol"
)

// flushBytes bounds a write, so that large bodies do not pile up in memory.
const flushBytes = 256 << 10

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
		c.begin(protocol.Send, "destination", queue, "persistent", "true", "content-length", strconv.Itoa(r.load.size))
		p.starts = append(p.starts, bytes.Clone(append(c.out, c.extra...)))
		c.out = c.out[:0]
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
	room, each := len(p.window)-int(p.written-p.answered), max(p.load.transaction, 1)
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
		number, left = number+uint64(n), left-n
		if len(p.conn.out) >= flushBytes {
			if err := p.conn.flush(); err != nil {
				return err
			}
		}
	}
	return p.conn.flush()
}

// appendSend appends a SEND whose given header holds the number of the request.
func (p *producer) appendSend(number uint64, header string, now time.Duration) {
	out := append(p.conn.out, p.starts[number%uint64(len(p.starts))]...)
	out = protocol.AppendNumber(out, header, p.written)
	if p.load.duplicateIDs {
		out = append(strconv.AppendUint(append(out, p.idPrefix...), number, 10), '\n')
	}
	p.conn.out = append(p.bodies.append(append(out, '\n'), number, now), 0)
}

func (p *producer) appendTransaction(first uint64, n int, now time.Duration) {
	c := p.conn
	c.begin(protocol.Begin)
	c.out = protocol.AppendBody(protocol.AppendNumber(c.out, "transaction", p.written), nil)
	for i := range uint64(n) {
		p.appendSend(first+i, "transaction", now)
	}
	c.begin(protocol.Commit)
	c.out = protocol.AppendNumber(c.out, "transaction", p.written)
	c.out = protocol.AppendBody(protocol.AppendNumber(c.out, "receipt", p.written), nil)
}

// readReceipts takes receipts to come in order. If they do not, only the latencies are off.
func (p *producer) readReceipts() error {
	if err := p.conn.fill(); err != nil {
		return err
	}
	now, confirmed := p.now(), 0
	for {
		f, err := p.conn.next()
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
