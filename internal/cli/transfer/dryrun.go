package transfer

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/protocol"
)

// survey is what a dry run has seen.
type survey struct {
	messages, bytes uint64
	ownIDs          uint64
	refused         uint64
	firstRefusal    error
}

// dryRun looks at the source's messages, and fails if a real run would stop at one. It never acks,
// so a source that cannot browse takes them all back.
func (t Transfer) dryRun(ctx context.Context, from, to *conn) error {
	if !from.product.browses() {
		fmt.Fprintln(t.Notices, "The source cannot browse, so this takes its messages and gives them back. "+
			"It sees no more than the source hands out without acks.")
	}
	from.Frame(protocol.Subscribe, "id", subscription, "destination", t.From.Queue, "ack", from.ackMode(), "browser", "true",
		"prefetch-count", "0", "consumer-window-size", "-1", "activemq.prefetchSize", strconv.Itoa(math.MaxInt32))
	seen, err := t.look(ctx, from, to)
	unconfirmed := from.unsubscribeAndLeave(ctx)
	if err != nil {
		return err
	}

	fmt.Fprintf(t.Out, "the source has %s (%s), %d with a duplicate id of their own; nothing was moved\n",
		display.Count(seen.messages, "message"), display.Bytes(seen.bytes), seen.ownIDs)
	if seen.refused > 0 {
		return fmt.Errorf("a run would refuse %s, and stop at the first: %w", display.Count(seen.refused, "message"), seen.firstRefusal)
	}
	return unconfirmed
}

func (t Transfer) look(ctx context.Context, from, to *conn) (seen survey, err error) {
	checker := newChecker(t, from, to)
	for ctx.Err() == nil {
		m, err := from.next(from.flush)
		silence := time.Since(from.heard)
		switch {
		case err != nil:
			return seen, err
		case m != nil && endsBrowse(m):
			return seen, nil
		case m != nil && m.Command == protocol.Message:
			id, refusal := checker.check(m)
			seen.add(m, id, refusal)
		case from.product.browses() && silence > t.Timeout:
			return seen, from.silent()
		case !from.product.browses() && silence > t.Wait:
			return seen, nil
		}
	}
	return seen, errInterrupted
}

func (s *survey) add(m *protocol.Frame, id identity, refusal error) {
	s.messages++
	s.bytes += uint64(len(m.Body))
	if id.own != "" {
		s.ownIDs++
	}
	if refusal == nil {
		return
	}
	s.refused++
	if s.firstRefusal == nil {
		s.firstRefusal = refusal
	}
}
