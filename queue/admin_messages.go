package queue

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stompd/stompd/internal/headers"
	"github.com/stompd/stompd/queue/internal/record"
)

// MessageReport describes a message in a destination. Times are epoch ms, and 0 for none.
type MessageReport struct {
	Key       string // names it in this destination, for Selection and Message
	ID        string
	Timestamp int64
	Priority  uint8
	Topic     string
	Headers   headers.Block
	Body      []byte // perhaps only the start
	BodySize  int
	Expires   int64
	NotBefore int64 // when its delay or back-off ends
	Delayed   bool
	// Deliveries and Failures count those that are over.
	Deliveries, Failures uint32
	Holder               *Holder // nil unless it is in flight
}

// Holder is who has an unsettled delivery.
type Holder struct {
	Client        uint64 // see Client.Number
	Subscription  string
	Since         int64
	InTransaction bool
}

// Page says which messages to report.
type Page struct {
	After     string // the Key of the last message of the page before
	Limit     int
	BodyBytes int    // how much of each body to copy
	Selector  string // only for Browse
}

func (s *slot) key() string {
	return string(appendNumbers(nil, s.run.key.Rank, s.run.key.First, uint64(s.index)))
}

func (q *queue) parseKey(key string) (record.Ref, error) {
	var n [3]uint64
	if !parseNumbers([]byte(key), n[:]) || n[2] >= record.RunLength {
		return record.Ref{}, fmt.Errorf("%w: %.80q is not a message key or id; take one from a listing of the messages", ErrInvalid, key)
	}
	return record.Ref{RunKey: record.RunKey{Queue: q.declared.ID, Rank: n[0], First: n[1]}, Slot: int(n[2])}, nil
}

func compareRefs(a, b record.Ref) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.First, b.First), cmp.Compare(a.Slot, b.Slot))
}

// start returns the last message before the page.
func (p *Page) start(q *queue) (record.Ref, error) {
	if p.After == "" {
		return record.Ref{RunKey: q.rankKey(0), Slot: -1}, nil
	}
	_, isID := parseMessageID([]byte(p.After))
	if isID {
		return record.Ref{}, fmt.Errorf("%w: a page starts after a key, and %s is an id; give that message's key", ErrInvalid, p.After)
	}
	return q.parseKey(p.After)
}

func (c *core) report(s *slot, bodyBytes int) MessageReport {
	var m record.Message
	c.read(s, &m)
	r := MessageReport{
		Key: s.key(), ID: string(MessageID{m.Epoch, m.Number}.Append(nil)),
		Timestamp: m.Timestamp, Priority: m.Priority, Topic: string(m.Topic), Headers: bytes.Clone(m.Headers),
		Body: bytes.Clone(m.Body[:min(len(m.Body), max(bodyBytes, 0))]), BodySize: len(m.Body),
		Expires: s.Expires, Deliveries: s.Deliveries, Failures: s.Failures,
	}
	if rank := s.run.key.Rank; rank >= record.Priorities {
		r.Delayed, r.NotBefore = true, int64(rank)
	} else if s.NotBefore > c.now {
		r.NotBefore = c.onWall(s.NotBefore) + c.skew
	}
	return r
}

// Browse reports the messages that wait in a destination, in the order in which they will leave.
func (e *Engine) Browse(ctx context.Context, address Address, page Page) ([]MessageReport, error) {
	var reports []MessageReport
	err := e.runJob(ctx, address, func(c *core, j *job) error {
		after, err := page.start(j.queue)
		if err != nil {
			return err
		}
		j.from = after.RunKey
		j.act = func(s *slot) {
			if compareRefs(s.ref(), after) > 0 {
				reports = append(reports, c.report(s, page.BodyBytes))
				j.over = len(reports) >= page.Limit
			}
		}
		return j.choose(Selection{Selector: page.Selector})
	})
	if err != nil {
		return nil, err
	}
	return reports, nil
}

// held is a delivery and who has it.
type held struct {
	consumer *consumer
	*delivery
}

// inFlight returns a queue's deliveries, also those reserved past the end of their subscription.
func (c *core) inFlight(q *queue) []held {
	var all []held
	for _, k := range q.consumers {
		for d := range k.outstanding.after(0) {
			all = append(all, held{k, d})
		}
	}
	if int64(len(all)) == q.out.messages {
		return all
	}
	for _, cl := range c.allClients() {
		for _, tx := range cl.transactions {
			for _, ack := range tx.acks {
				if k := ack.consumer; k.closed && k.queue == q {
					all = append(all, held{k, k.outstanding.find(ack.number)})
				}
			}
		}
	}
	return all
}

// onWall turns a time of the steady clock into one that an operator can compare with a wall clock.
func (c *core) onWall(steady int64) int64 { return steady + c.wall() - c.now }

func (c *core) holder(h held) *Holder {
	return &Holder{h.consumer.client.number, h.consumer.sub.ID, c.onWall(h.at), h.tx != 0}
}

// InFlight reports the messages of a destination that consumers hold, in the order of the queue.
func (e *Engine) InFlight(address Address, page Page) (reports []MessageReport, err error) {
	err = e.inspect(on(address, func(c *core, q *queue) error {
		after, err := page.start(q)
		if err != nil {
			return err
		}
		all := slices.DeleteFunc(c.inFlight(q), func(h held) bool { return compareRefs(h.slot.ref(), after) <= 0 })
		slices.SortFunc(all, func(a, b held) int { return compareRefs(a.slot.ref(), b.slot.ref()) })
		for _, h := range all[:min(len(all), max(page.Limit, 0))] {
			r := c.report(h.slot, page.BodyBytes)
			r.Holder = c.holder(h)
			reports = append(reports, r)
		}
		return nil
	}))
	return reports, err
}

// Message reports one unsettled message, with up to bodyBytes of its body. It takes the message's
// Key, or its ID, which costs a scan. Of several copies with one id it reports one.
func (e *Engine) Message(address Address, key string, bodyBytes int) (report MessageReport, err error) {
	gone := fmt.Errorf("message %s of %q: %w; it may have been consumed or moved", key, address, ErrNotFound)
	id, isID := parseMessageID([]byte(key))
	if isID {
		key, err = e.keyOf(address, id)
		if err != nil || key == "" {
			return report, cmp.Or(err, gone)
		}
	}
	err = e.inspect(on(address, func(c *core, q *queue) error {
		ref, err := q.parseKey(key)
		if err != nil {
			return err
		}
		err = gone
		c.visitSlot(q, ref, func(s *slot) {
			report, err = c.report(s, bodyBytes), nil
			if s.state != slotOut {
				return
			}
			for _, h := range c.inFlight(q) {
				if h.slot == s {
					report.Holder = c.holder(h)
				}
			}
		})
		return err
	}))
	return report, err
}

// keyOf returns the key of a message that has an id, or nothing.
func (e *Engine) keyOf(address Address, id MessageID) (key string, err error) {
	err = e.runJob(context.Background(), address, func(_ *core, j *job) error {
		j.ids = map[MessageID]bool{id: true}
		j.inFlightToo = true
		j.act = func(s *slot) { key, j.over = s.key(), true }
		return nil
	})
	return key, err
}
