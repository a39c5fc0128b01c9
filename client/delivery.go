package client

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
)

// Delivery is a message from the broker, which delivers it again unless it is acked.
type Delivery struct {
	Destination string
	MessageID   string // the same at each delivery of the message
	Body        []byte
	Header      map[string]string // every header of the frame; of a repeated one, the first
	// Redelivered says that the message was delivered before, and Count how often, this time
	// included. A delivery that was in flight when the live node died may not have been counted,
	// so AfterFailover marks every message stored before the last crash or takeover.
	Redelivered   bool
	Count         int
	AfterFailover bool

	subscription *Subscription
	link         *link
	token        string
}

func newDelivery(s *Subscription, l *link, f *frame.Frame) *Delivery {
	header := make(map[string]string, f.Header.Len())
	for i := f.Header.Len() - 1; i >= 0; i-- {
		name, value := f.Header.GetAt(i)
		header[name] = value
	}
	count, _ := strconv.Atoi(header["delivery-count"])
	return &Delivery{
		Destination:   header[frame.Destination],
		MessageID:     header[frame.MessageId],
		Body:          f.Body,
		Header:        header,
		Redelivered:   header["redelivered"] == "true",
		Count:         count,
		AfterFailover: header["after-failover"] == "true",
		subscription:  s,
		link:          l,
		token:         header[frame.Ack],
	}
}

// Ack returns once the broker has stored that the message is consumed. If the connection that
// brought the delivery is lost, the error matches [ErrStaleAck], and [ErrOutcomeUnknown] too if
// the ack was already on its way.
func (d *Delivery) Ack(ctx context.Context) error {
	return d.subscription.client.call(ctx, d.request(frame.ACK))
}

// AckAsync is like Ack, but waits only for room under [Config.MaxUnconfirmed].
func (d *Delivery) AckAsync(ctx context.Context) (*Confirm, error) {
	return d.subscription.client.start(ctx, d.request(frame.ACK))
}

// Nack returns the message, to be delivered again after a delay or, once it has failed too
// often, dead-lettered. Its errors are those of Ack.
func (d *Delivery) Nack(ctx context.Context) error {
	return d.NackWith(ctx, NackOptions{})
}

// Reject dead-letters the message at once. Its errors are those of Ack.
func (d *Delivery) Reject(ctx context.Context) error {
	return d.NackWith(ctx, NackOptions{Reject: true})
}

// NackOptions say why a delivery has failed, and what is to become of its message.
type NackOptions struct {
	// Reason is for whoever reads the dead letter, if this failure makes one. Its first 1024 bytes are kept.
	Reason string
	// Delay is how long the message waits before it comes again, up to a week. Zero leaves that to the
	// broker's redelivery-delay, and less than zero is at once.
	Delay time.Duration
	// Reject dead-letters the message at once, as [Delivery.Reject] does.
	Reject bool
}

// maxReasonBytes is what the broker keeps of a reason. A whole stack trace could pass its limit on headers.
const maxReasonBytes = 1024

// NackWith is Nack with a reason or a delay.
func (d *Delivery) NackWith(ctx context.Context, options NackOptions) error {
	var header []string
	if options.Reason != "" {
		reason := strings.ToValidUTF8(options.Reason[:min(len(options.Reason), maxReasonBytes)], "") // the cut may split a character
		header = append(header, "reason", strings.ReplaceAll(reason, "\x00", " "))                   // a NUL would end the frame
	}
	if options.Delay != 0 {
		header = append(header, "x-delay", strconv.FormatInt(max(options.Delay.Milliseconds(), 0), 10))
	}
	if options.Reject {
		header = append(header, "requeue", "false")
	}
	return d.subscription.client.call(ctx, d.request(frame.NACK, header...))
}

func (d *Delivery) frame(command string, header ...string) *frame.Frame {
	return frame.New(command, append(header, frame.Id, d.token)...)
}

func (d *Delivery) request(command string, header ...string) *request {
	r := newRequest(kindSettle, d.frame(command, header...))
	r.settles = []*Delivery{d}
	return r
}

// checkOutstanding catches stale acks here, since the broker would end the connection for one.
func (c *Client) checkOutstanding(deliveries []*Delivery) error {
	for _, d := range deliveries {
		if d.link == nil || d.link != c.link || d.subscription.err != nil {
			return ErrStaleAck
		}
	}
	return nil
}
