package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/protocol"
)

// pump has two goroutines. forward reads the source and writes the target, and settle does the
// opposite, so neither waits for a round trip.
type pump struct {
	Transfer
	from, to *conn
	underWay chan sent // in order; settle holds one more

	position                 atomic.Pointer[string] // the target's, as last told
	moved, bytes, duplicates atomic.Uint64

	// forward's.
	count     uint64
	positions []string // the target's before each of the last Window sends
	firstMade string   // the first duplicate id that this run made

	// settle's: whether each receipt that came ahead of its turn told of a duplicate.
	early map[string]bool
}

type sent struct {
	receipt string
	ack     []string
	size    int
	// strictID is set if the target must not have this id already.
	strictID string
}

func newPump(t Transfer, from, to *conn) *pump {
	p := &pump{
		Transfer: t, from: from, to: to, underWay: make(chan sent, t.Window-1),
		positions: slices.Repeat([]string{to.position}, t.Window), early: map[string]bool{},
	}
	p.position.Store(&to.position)
	return p
}

func (p *pump) summary() string {
	text := fmt.Sprintf("moved %s (%s)", display.Count(p.moved.Load(), "message"), display.Bytes(p.bytes.Load()))
	if n := p.duplicates.Load(); n > 0 {
		text += fmt.Sprintf(", and dropped %d whose duplicate id the target already had", n)
	}
	return text
}

// run returns once all that was sent is settled, or cannot be.
func (p *pump) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	forwarded := make(chan error, 1)
	go func() {
		defer close(p.underWay)
		err := p.forward(ctx)
		forwarded <- cmp.Or(err, p.to.flush())
	}()
	err := p.settle()
	stop()
	for range p.underWay { // frees forward, if settle has failed
	}
	return cmp.Or(err, <-forwarded)
}

func (p *pump) forward(ctx context.Context) error {
	busy := time.Now()
	for ctx.Err() == nil {
		m, err := p.from.next(p.to.flush)
		switch {
		case err != nil:
			return err
		case m != nil && m.Command == protocol.Message:
			if err := p.send(m); err != nil {
				return err
			}
			busy = time.Now()
		case p.count > p.moved.Load()+p.duplicates.Load():
			busy = time.Now() // the source may be waiting for acks
		case p.Wait > 0 && min(time.Since(busy), time.Since(p.from.heard)) > p.Wait:
			return nil
		}
	}
	return nil
}

func (p *pump) send(m *protocol.Frame) error {
	id, own, err := p.duplicateID(m)
	if err != nil {
		return err
	}
	if p.firstMade != "" && get(m, idHeaders[0]) == p.firstMade {
		return errSameQueue
	} else if p.firstMade == "" && !own {
		p.firstMade = id
	}
	p.count++
	s := sent{receipt: strconv.FormatUint(p.count, 10), ack: p.from.ackHeaders(m), size: len(m.Body)}
	if own && !p.DropDuplicates && !mayHaveMoved(m) {
		s.strictID = id
	}
	select {
	case p.underWay <- s:
	default:
		if err := p.to.flush(); err != nil {
			return err
		}
		p.underWay <- s
	}
	p.to.begin(protocol.Send, "destination", p.To.Queue, "receipt", s.receipt)
	if since := p.windowStart(); since != "" {
		p.to.add("resent-since", since)
	}
	p.to.copyMessage(m, id, own)
	return nil
}

// windowStart is where the target's journal stood before the oldest message that the source may
// still have. A stompd refuses a send whose cache no longer reaches back to there.
func (p *pump) windowStart() string {
	n := uint64(len(p.positions))
	p.positions[p.count%n] = *p.position.Load()
	return p.positions[(p.count+1)%n]
}

func (p *pump) settle() error {
	for {
		if len(p.underWay) == 0 {
			if err := p.from.flush(); err != nil {
				return err
			}
		}
		s, more := <-p.underWay
		if !more {
			return nil
		}
		duplicate, err := p.await(s.receipt)
		switch {
		case err != nil:
			return p.explain(err)
		case duplicate && s.strictID != "":
			return fmt.Errorf("the target already knows the duplicate id %.200q, of a message that no earlier run has had. "+
				"If these messages were in that queue before, and are to go back, add --new-ids. "+
				"Any other run will drop them as duplicates, and --drop-duplicates does so without stopping", s.strictID)
		case duplicate:
			p.duplicates.Add(1)
		default:
			p.moved.Add(1)
			p.bytes.Add(uint64(s.size))
		}
		p.from.frame(protocol.Ack, s.ack...)
	}
}

// await waits for one receipt. Some brokers send them out of order.
func (p *pump) await(receipt string) (duplicate bool, err error) {
	deadline := time.Now().Add(p.Timeout)
	for {
		if duplicate, ok := p.early[receipt]; ok {
			delete(p.early, receipt)
			return duplicate, nil
		}
		f, err := p.to.next(func() error {
			if time.Now().After(deadline) {
				return p.to.silent()
			}
			return p.from.flush()
		})
		if err != nil {
			return false, err
		}
		if f != nil && f.Command == protocol.Receipt && len(p.early) <= p.Window {
			p.early[get(f, "receipt-id")] = get(f, "duplicate") == "true"
			p.position.Store(new(get(f, "journal-position")))
		}
	}
}

func (p *pump) explain(err error) error {
	if r, ok := errors.AsType[*refusal](err); ok && r.code == "outcome-unknown" {
		return fmt.Errorf("the target's duplicate cache for %q is too small for a window of %d, so a second run could double messages. "+
			"Lower --window, or raise its id-cache-size to twice that and room for other producers", p.To.Queue, p.Window)
	}
	return err
}
