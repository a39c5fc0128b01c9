package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/display"
)

// Receive is a run of `stompd receive`.
type Receive struct {
	Connection
	Destination string
	Header      map[string]string
	Count       int           // 0 for no limit
	Wait        time.Duration // for each message; 0 for no limit
	JSON        bool
	ShowHeaders bool
	Out         io.Writer
	Terminal    bool // Out is one
}

// Run prints messages, and acks each once it is printed.
func (r Receive) Run(ctx context.Context) error {
	if r.Count < 0 || r.Wait < 0 {
		return errors.New("neither --count nor --wait may be negative")
	}
	options := client.SubscribeOptions{Header: r.Header, Prefetch: 100}
	if r.Count > 0 {
		options.Prefetch = 1 // a message that we took and gave back would be marked redelivered
	}
	return r.with(ctx, func(ctx context.Context, broker *client.Client) error {
		subscription, err := broker.Subscribe(ctx, r.Destination, options)
		if err != nil {
			return err
		}
		t := taker{Receive: r, subscription: subscription, acks: map[string]*client.Confirm{}}
		defer t.confirmAcks(ctx)
		if r.Count == 0 {
			t.pipe = asPipe(r.Out)
		}
		if t.pipe != nil {
			defer t.pipe.restore()
		}
		err = t.takeAll(ctx)
		switch {
		case errors.Is(err, syscall.EPIPE):
			return fmt.Errorf("the output was closed after %s. To take a set number, use --count", messages(t.printed))
		case errors.Is(err, context.Canceled):
			return nil // interrupted while the reader of the pipe was busy
		}
		return err
	})
}

type taker struct {
	Receive
	subscription *client.Subscription
	printed      int
	pipe         *pipe // Out, if each message must be read from it before its ack
	// acks holds, by message id, those not known to be stored; nil for one that failed at once.
	// Such a message may come again after a failover, and is then acked without being printed.
	acks map[string]*client.Confirm
}

func (t *taker) takeAll(ctx context.Context) error {
	for t.Count == 0 || t.printed < t.Count {
		d, err := t.next(ctx)
		switch {
		case err == nil && d.Header["ack"] == "" && d.Header["browser"] == "end":
			return nil
		case err == nil:
			if err := t.take(ctx, d); err != nil {
				return err
			}
		case ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded):
			return err
		case t.Count > 0:
			return fmt.Errorf("received %d of %s", t.printed, messages(t.Count))
		default:
			return nil
		}
	}
	return nil
}

func (t *taker) next(ctx context.Context) (*client.Delivery, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if t.Wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Wait)
		defer cancel()
	}
	return t.subscription.Receive(ctx)
}

func (t *taker) take(ctx context.Context, d *client.Delivery) error {
	if _, again := t.acks[d.MessageID]; !again {
		if err := t.print(d); err != nil {
			return err
		}
		if err := t.awaitRead(ctx, d); err != nil {
			return err
		}
		t.printed++
	}
	if d.Header["ack"] == "" {
		return nil // browsing
	}
	ctx, cancel := t.windDown(ctx)
	defer cancel()
	if t.printed != t.Count {
		t.acks[d.MessageID], _ = d.AckAsync(ctx) // confirmAcks tells of failures
	} else {
		t.acks[d.MessageID] = nil
		if t.subscription.Close(ctx, d) == nil {
			delete(t.acks, d.MessageID)
		}
	}
	if t.printed%1024 == 0 {
		cancel()
		t.forgetConfirmed(ctx)
	}
	return nil
}

// firstReadPatience is how long a run with --wait gives its reader to start. A program may mean to
// read only once the command has ended, and then each would wait for the other.
const firstReadPatience = 5 * time.Second

// awaitRead waits until a delivery has left the pipe. What lies there when its reader ends is lost.
func (t *taker) awaitRead(ctx context.Context, d *client.Delivery) error {
	if t.pipe == nil || d.Header["ack"] == "" {
		return nil
	}
	if t.printed == 0 && t.Wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, firstReadPatience)
		defer cancel()
	}
	err := t.pipe.awaitRead(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		t.notice("nothing has read the output for %v, so messages are acked as soon as they are written", firstReadPatience)
		t.pipe = nil
		return nil
	}
	return err
}

// forgetConfirmed drops the acks that are confirmed by the time that ctx ends.
func (t *taker) forgetConfirmed(ctx context.Context) {
	maps.DeleteFunc(t.acks, func(_ string, ack *client.Confirm) bool { return ack != nil && ack.Wait(ctx) == nil })
}

func (t *taker) confirmAcks(ctx context.Context) {
	ctx, cancel := t.windDown(ctx)
	defer cancel()
	t.forgetConfirmed(ctx)
	if len(t.acks) > 0 {
		t.notice("no confirmed ack for %s printed above, which may be delivered again", messages(len(t.acks)))
	}
}

type received struct {
	Destination   string            `json:"destination"`
	MessageID     string            `json:"message_id"`
	Redelivered   bool              `json:"redelivered"`
	DeliveryCount int               `json:"delivery_count"`
	AfterFailover bool              `json:"after_failover"`
	Headers       map[string]string `json:"headers"`
	Body          *string           `json:"body,omitempty"`
	BodyBase64    []byte            `json:"body_base64,omitempty"`
}

func (r Receive) print(d *client.Delivery) error {
	body := string(d.Body)
	if r.JSON {
		m := received{d.Destination, d.MessageID, d.Redelivered, d.Count, d.AfterFailover, d.Header, &body, nil}
		if !utf8.ValidString(body) {
			m.Body = nil
			m.BodyBase64 = d.Body
		}
		return display.PrintJSON(r.Out, m)
	}
	var head strings.Builder
	if r.ShowHeaders {
		for _, name := range slices.Sorted(maps.Keys(d.Header)) {
			head.WriteString(strings.ReplaceAll(display.Harmless(name+":"+d.Header[name]), "\n", `\n`) + "\n")
		}
		head.WriteString("\n")
	}
	if r.Terminal {
		body = display.Harmless(body)
	}
	_, err := io.WriteString(r.Out, head.String()+body+"\n")
	return err
}
