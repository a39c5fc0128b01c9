package client

import (
	"context"
	"strconv"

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
	return d.subscription.client.call(ctx, d.request(frame.NACK))
}

// Reject dead-letters the message at once. Its errors are those of Ack.
func (d *Delivery) Reject(ctx context.Context) error {
	return d.subscription.client.call(ctx, d.request(frame.NACK, "requeue", "false"))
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
