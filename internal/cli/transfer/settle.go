package transfer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/protocol"
)

// settle acks at the source what the target confirms, until forward has ended.
//
// At a duplicate that cannot be proved it stops forward, but still acks the messages that the
// target has stored. Left in both brokers, those would be doubled by a next run with --new-ids.
func (p *pump) settle(ctx context.Context, stopForward func()) error {
	var unproven error
	for {
		if len(p.underWay) == 0 {
			if err := p.from.flush(); err != nil {
				return err
			}
		}
		first, more := <-p.underWay
		if !more {
			return unproven
		}
		batch, err := p.confirmed(first)
		if err != nil {
			return p.explain(err)
		}
		proven, lookupErr := p.prove(ctx, batch)
		for _, s := range batch {
			if !p.needsProof(s) || proven[s.id.digest] {
				p.ack(s)
				continue
			}
			if unproven == nil {
				unproven = errors.Join(unprovenError(s.id.own), lookupErr)
				stopForward()
			}
			if p.from.Version() == protocol.V10 {
				return unproven // a later ack would cover this message
			}
		}
	}
}

func (p *pump) needsProof(s sent) bool { return s.duplicate && s.id.own != "" && !p.DropDuplicates }

// confirmed waits for the receipt of a message. If that needs proof it waits for all others that
// are under way too, so that they share one look at the target queue.
func (p *pump) confirmed(first sent) ([]sent, error) {
	batch := []sent{first}
	if err := p.await(&batch[0]); err != nil {
		return nil, err
	}
	if !p.needsProof(batch[0]) {
		return batch, nil
	}
	for len(p.underWay) > 0 && len(batch) < p.Window {
		s := <-p.underWay
		if err := p.await(&s); err != nil {
			return nil, err
		}
		batch = append(batch, s)
	}
	return batch, nil
}

// prove returns the marks of those duplicates in a batch that an earlier run has stored.
func (p *pump) prove(ctx context.Context, batch []sent) (map[string]bool, error) {
	var marks []string
	for _, s := range batch {
		if p.needsProof(s) {
			marks = append(marks, s.id.digest)
		}
	}
	if len(marks) == 0 {
		return nil, nil
	}
	found, err := p.findMarks(ctx, marks)
	if err != nil {
		return nil, fmt.Errorf("browsing the target queue for that proof failed: %w", err)
	}
	return found, nil
}

func (p *pump) ack(s sent) {
	if s.duplicate {
		p.duplicates.Add(1)
	} else {
		p.moved.Add(1)
		p.bytes.Add(uint64(s.size))
	}
	p.from.Frame(protocol.Ack, s.ack...)
	if s.acked != nil {
		close(s.acked)
	}
}

// await waits for the receipt of s, and sets s.duplicate. Some brokers send receipts out of order.
func (p *pump) await(s *sent) error {
	deadline := time.Now().Add(p.Timeout)
	for {
		if duplicate, ok := p.early[s.receipt]; ok {
			delete(p.early, s.receipt)
			s.duplicate = duplicate
			return nil
		}
		f, err := p.to.next(func() error {
			if time.Now().After(deadline) {
				return p.to.silent()
			}
			return p.from.flush()
		})
		if err != nil {
			return err
		}
		if f != nil && f.Command == protocol.Receipt && len(p.early) <= p.Window {
			p.early[get(f, "receipt-id")] = get(f, "duplicate") == "true"
			p.position.Store(new(get(f, "journal-position")))
		}
	}
}

func (p *pump) explain(err error) error {
	refusal, refused := errors.AsType[*stompconn.Refusal](err)
	if refused && refusal.Code == "outcome-unknown" {
		return fmt.Errorf("the target's duplicate cache for %q is too small for a window of %d, so a second run could double messages. "+
			"Lower --window, or raise its id-cache-size to twice that and room for other producers", p.To.Queue, p.Window)
	}
	return err
}
