package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-stomp/stomp/v3/frame"
)

// SubscribeOptions are the choices of a subscription. The zero value suits most.
type SubscribeOptions struct {
	// Prefetch is how many deliveries may be unsettled at once: 1000 if zero.
	Prefetch int
	// Cumulative makes settling a delivery settle all earlier ones of the subscription too.
	Cumulative bool
	// Header holds further headers for SUBSCRIBE, such as "selector".
	Header map[string]string
}

const maxPrefetch = 1_000_000

// Subscription is a stream of deliveries that the client renews on each new connection.
type Subscription struct {
	client  *Client
	id      string
	frame   *frame.Frame
	waiting chan *Delivery
	ended   chan struct{}

	// Guarded by the client's lock.
	request *request // the latest SUBSCRIBE
	err     error    // set before ended is closed
}

// Subscribe returns once the broker has confirmed the subscription.
func (c *Client) Subscribe(ctx context.Context, destination string, options SubscribeOptions) (*Subscription, error) {
	s, err := c.newSubscription(destination, options)
	if err != nil {
		return nil, err
	}
	first := s.request
	c.mu.Lock()
	err = c.err
	if err == nil {
		c.subscriptions[s.id] = s
		c.enqueue(first)
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	select {
	case <-first.done:
		err = first.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_, _ = s.unsubscribe(nil) // fails only for acks
		return nil, err
	}
	return s, nil
}

func (c *Client) newSubscription(destination string, options SubscribeOptions) (*Subscription, error) {
	prefetch := cmp.Or(options.Prefetch, 1000)
	if prefetch < 0 || prefetch > maxPrefetch {
		return nil, fmt.Errorf("a Prefetch of %d is not between 1 and %d", prefetch, maxPrefetch)
	}
	mode := frame.AckClientIndividual
	if options.Cumulative {
		mode = frame.AckClient
	}
	s := &Subscription{client: c, id: c.newID(), waiting: make(chan *Delivery, prefetch), ended: make(chan struct{})}
	s.frame = frame.New(frame.SUBSCRIBE, frame.Id, s.id, frame.Destination, destination, frame.Ack, mode,
		"prefetch-count", strconv.Itoa(prefetch), "activemq.prefetchSize", strconv.Itoa(prefetch))
	s.request = s.newRequest()
	return s, addHeaders(s.frame, options.Header)
}

func (s *Subscription) newRequest() *request { return newRequest(kindSubscribe, s.frame) }

// Receive returns the next delivery, waiting through a failover for as long as ctx allows. Any
// error but the context's means that the subscription has ended.
func (s *Subscription) Receive(ctx context.Context) (*Delivery, error) {
	select {
	case <-s.ended:
		return nil, s.err
	default:
	}
	select {
	case d := <-s.waiting:
		return d, nil
	case <-s.ended:
		return nil, s.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends the subscription, and its unsettled deliveries return to their queue. Any that are
// given as acks are acked in the same write, so that the broker does not fill their place: with
// a Prefetch of 1, that takes no message beyond the last one wanted.
func (s *Subscription) Close(ctx context.Context, acks ...*Delivery) error {
	r, err := s.unsubscribe(acks)
	if r == nil {
		return err
	}
	return cmp.Or(err, (&Confirm{r}).Wait(ctx))
}

// unsubscribe ends s, and returns the request that tells the broker if one is needed.
func (s *Subscription) unsubscribe(acks []*Delivery) (*request, error) {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	stale := c.checkOutstanding(acks)
	if s.err != nil {
		return nil, stale
	}
	known := s.end(ErrClosed)
	if !known {
		return nil, stale
	}
	r := newRequest(kindControl)
	if stale == nil {
		r.settles = slices.Clone(acks)
		for _, d := range acks {
			r.frames = append(r.frames, d.frame(frame.ACK))
		}
	}
	r.frames = append(r.frames, frame.New(frame.UNSUBSCRIBE, frame.Id, s.id))
	c.enqueue(r)
	return r, stale
}

// end makes Receive fail, and reports whether the present connection has the subscription.
func (s *Subscription) end(cause error) (known bool) {
	c := s.client
	delete(c.subscriptions, s.id)
	s.err = cause
	close(s.ended)
	s.dropWaiting()
	s.request.kind = kindControl // not to be sent on another connection
	return !c.outbox.withdraw(s.request, cause) && c.link != nil
}

// dropWaiting forgets deliveries that nobody has seen and that can no longer be acked.
func (s *Subscription) dropWaiting() {
	for {
		select {
		case <-s.waiting:
		default:
			return
		}
	}
}

func (c *Client) deliver(ctx context.Context, l *link, f *frame.Frame) {
	c.mu.Lock()
	s := c.subscriptions[f.Header.Get(frame.Subscription)]
	c.mu.Unlock()
	if s == nil {
		return // on its way when the subscription was closed
	}
	select {
	case s.waiting <- newDelivery(s, l, f): // has room, unless the broker sends beyond the window
	case <-s.ended:
	case <-ctx.Done():
	}
}
