package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// settle acks at the source what the target confirms, until forward has ended.
//
// At a duplicate that cannot be proved it stops forward, but still acks the messages that the
// target has stored. Left in both brokers, those would be doubled by a next run with --new-ids.
func (p *pump) settle(ctx context.Context, stopForward func()) error {
	var unproven error
	for {
		first, more, err := p.nextUnderWay()
		if !more {
			return cmp.Or(unproven, p.explain(err))
		}
		batch, err := p.confirmed(ctx, first)
		if err != nil {
			return cmp.Or(unproven, p.explain(err))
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
			if p.from.about().cumulative {
				return unproven // a later ack would cover this message
			}
		}
	}
}

// nextUnderWay waits for forward's next message. Meanwhile it reads the target, to see if that fails.
func (p *pump) nextUnderWay() (s sent, more bool, err error) {
	p.to.about().mayRest(true)
	defer p.to.about().mayRest(false)
	for {
		select {
		case s, more = <-p.underWay:
			return s, more, nil
		default:
		}
		if err := p.readAnswer(p.from.flush); err != nil {
			return s, false, err
		}
	}
}

func (p *pump) needsProof(s sent) bool {
	return s.duplicate && s.id.own != "" && !s.earlier.needsNoProof && !p.DropDuplicates
}

// confirmed waits for the answer to a message. If that needs proof it waits for all others that
// are under way too, so that they share one look at the target queue.
func (p *pump) confirmed(ctx context.Context, first sent) ([]sent, error) {
	batch := []sent{first}
	if err := p.await(ctx, &batch[0]); err != nil {
		return nil, err
	}
	if !p.needsProof(batch[0]) {
		return batch, nil
	}
	for len(p.underWay) > 0 && len(batch) < p.Window {
		s := <-p.underWay
		if err := p.await(ctx, &s); err != nil {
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
	found, err := p.findMarks(ctx, p.to.about().address, marks)
	if err != nil {
		return nil, fmt.Errorf("browsing the target queue for that proof failed: %w", err)
	}
	return found, nil
}

func (p *pump) ack(s sent) {
	switch {
	case s.earlier.confirmed: // and counted then
	case s.duplicate && !s.earlier.unanswered:
		p.tally.duplicates.Add(1)
	default:
		p.tally.moved.Add(1)
		p.tally.bytes.Add(uint64(s.size))
	}
	p.history.noteConfirmed(s.id)
	p.from.ack(s.ack)
	p.unsettled.Add(-1)
	if s.acked != nil {
		close(s.acked)
	}
}

// await waits for the answer to s, and sets s.duplicate. Some brokers answer out of order.
func (p *pump) await(ctx context.Context, s *sent) error {
	if s.number == 0 {
		return nil
	}
	patience := p.to.about().patience(ctx)
	pause := func() error { return cmp.Or(patience(), p.from.flush()) }
	for {
		if duplicate, ok := p.early[s.number]; ok {
			delete(p.early, s.number)
			s.duplicate = duplicate
			if p.needsProof(*s) {
				p.history.noteSuspect(s.id.digest)
			}
			return nil
		}
		if err := p.readAnswer(pause); err != nil {
			return err
		}
	}
}

func (p *pump) readAnswer(pause func() error) error {
	a, err := p.to.nextAnswer(pause)
	if a != nil && len(p.early) <= p.Window {
		p.early[a.number] = a.duplicate
		p.position.Store(&a.position)
	}
	return err
}

func (p *pump) explain(err error) error {
	switch {
	case codeOf(err) != "outcome-unknown":
		return err
	case p.Follow:
		return fmt.Errorf("during the outage, the target's duplicate cache for %q has forgotten whether it stored the messages that were under way. "+
			"Starting again may double up to %d of them. To prevent this, raise its id-cache-size, or set id-cache-min-age", p.Target, p.Window)
	}
	return fmt.Errorf("the target's duplicate cache for %q is too small for a window of %d, so a second run could double messages. "+
		"Lower --window, or raise its id-cache-size to twice that and room for other producers", p.Target, p.Window)
}
