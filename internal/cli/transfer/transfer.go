// Package transfer moves a queue from one STOMP broker to another.
//
// A message is acked at the source only once the target has confirmed it. So a run that is cut off
// loses nothing, and leaves at most a window of messages in both. The next run gives those the same
// duplicate ids, and the target drops them. Where a message has an id of its own, that takes proof.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/protocol"
)

const (
	subscription = "transfer"
	maxWindow    = 10_000
)

// Transfer is one run.
type Transfer struct {
	From, To Broker
	Window   int           // how many messages may be under way
	Wait     time.Duration // the silence after which the source counts as empty; 0 is for ever
	Timeout  time.Duration // for any answer

	IDHeader       string // what tells messages apart, instead of their message id
	NewIDs         bool   // replace the duplicate ids that messages have
	DropDuplicates bool   // go on when the target knows such an id
	AnyBody        bool   // go on at a body that the source may have left out
	DryRun         bool   // only look at the source

	Out, Notices io.Writer
}

// Run moves messages until the source is empty or ctx ends.
func (t Transfer) Run(ctx context.Context) error {
	if err := t.validate(); err != nil {
		return err
	}
	to, err := dial(ctx, "target", t.To, t.Timeout)
	if err != nil {
		return err
	}
	defer to.Close()
	from, err := dial(ctx, "source", t.From, t.Timeout)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := t.refuseItself(ctx, from, to); err != nil {
		return err
	}
	t.warn(from, to)
	if t.DryRun {
		return t.dryRun(ctx, from, to)
	}
	if err := t.subscribe(from); err != nil {
		return err
	}

	p := newPump(t, from, to)
	start := time.Now()
	stop := display.Progress(t.Notices, func() string {
		return fmt.Sprintf("%s, %.0f a second", p.summary(), float64(p.moved.Load())/time.Since(start).Seconds())
	})
	err = p.run(ctx)
	stop()
	unconfirmed := from.unsubscribeAndLeave(ctx)
	to.disconnect()

	fmt.Fprintln(t.Out, p.summary())
	if ctx.Err() != nil && t.Wait > 0 {
		err = cmp.Or(err, errInterrupted)
	}
	err = cmp.Or(err, unconfirmed)
	if err != nil {
		return fmt.Errorf("%w\nNothing is lost: what has not been moved is still at the source", err)
	}
	return nil
}

func (t Transfer) validate() error {
	switch {
	case t.Window < 1 || t.Window > maxWindow:
		return fmt.Errorf("--window is %d, and must be from 1 to %d", t.Window, maxWindow)
	case t.Timeout <= 0 || t.Wait < 0:
		return errors.New("--timeout must be more than zero, and --wait zero or more")
	case t.DryRun && t.Wait == 0:
		return errors.New("--dry-run must come to an end: give it a --wait of more than zero")
	case t.From.Address == t.To.Address && t.From.Queue == t.To.Queue && t.From.VHost == t.To.VHost:
		return errSameQueue
	}
	return nil
}

var errInterrupted = errors.New("interrupted")

func (t Transfer) warn(from, to *conn) {
	if from.product == rabbitMQ && t.IDHeader == "" {
		fmt.Fprintln(t.Notices, "RabbitMQ gives each delivery a new message-id. If this run is cut off, the next may double up to "+
			"--window messages that have no duplicate id. To prevent that, name a header that tells messages apart with --id-header.")
	}
	if from.product == artemis {
		fmt.Fprintln(t.Notices, "Artemis holds back a JMS StreamMessage, or garbles it in ways that cannot all be noticed. "+
			"Do not use this command on a queue that has those.")
	}
	if to.product != stompd {
		fmt.Fprintf(t.Notices, "The target is not a stompd. If this run is cut off, the next may double up to --window messages, "+
			"unless the target detects duplicates by %s.\n", idHeaders[0])
	}
}

func (t Transfer) subscribe(from *conn) error {
	// Exclusive, so that a new run gets nothing until the broker has taken back what a dead one held.
	header := []string{"id", subscription, "destination", t.From.Queue, "ack", from.ackMode(), "activemq.exclusive", "true"}
	from.Frame(protocol.Subscribe, append(header, from.product.windowHeaders(t.Window)...)...)
	return from.flush()
}
