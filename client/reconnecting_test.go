package client_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/client"
)

func TestASubscriptionIsRenewedAndOldDeliveriesAreStale(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	subscription, old := p.subscribe(c)
	id := old.Header[frame.Subscription]
	p.write(frame.MESSAGE, frame.Subscription, id, frame.Ack, "unseen")
	inFlight := async(func() error { return old.Ack(t.Context()) })
	p.expect(frame.ACK)
	p.Close()
	matches(t, <-inFlight, client.ErrStaleAck, client.ErrOutcomeUnknown)

	p = s.accept()
	p.receipt(p.expect(frame.SUBSCRIBE, frame.Id, id, frame.Destination, "/queue/in"))
	matches(t, old.Ack(t.Context()), client.ErrStaleAck)
	p.write(frame.MESSAGE, frame.Subscription, id, frame.Ack, "new", "after-failover", "true")
	d, err := subscription.Receive(t.Context())
	if must(t, err); !d.AfterFailover {
		t.Fatalf("got %+v, want the delivery of the new connection", d)
	}
	rejected := async(func() error { return d.Reject(t.Context()) })
	p.receipt(p.expect(frame.NACK, frame.Id, "new", "requeue", "false"))
	must(t, <-rejected)
}

func TestAClosedSubscriptionIsNotRenewed(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	subscription, d := p.subscribe(c)
	closed := async(func() error { return subscription.Close(t.Context()) })
	p.expect(frame.UNSUBSCRIBE)
	matches(t, d.Ack(t.Context()), client.ErrStaleAck)
	p.Close()
	must(t, <-closed)
	sendAsync(t, c, order)
	s.accept().expect(frame.SEND)
	_, err := subscription.Receive(t.Context())
	matches(t, err, client.ErrClosed)
}

func TestASlowConsumerIsToldThatItMissedMessages(t *testing.T) {
	c, p := newScript(t).dial(client.Config{})
	subscription, _ := p.subscribe(c)
	p.write(frame.ERROR, "error-code", "slow-consumer")
	_, err := subscription.Receive(t.Context())
	hasCode(t, err, "slow-consumer")
}

func TestASilentBrokerIsLeftAndAHungOneIsPassedOver(t *testing.T) {
	t.Parallel()
	hung, s := newScript(t), newScript(t)
	lost := make(chan error, 1)
	c, _ := s.dial(client.Config{
		Addresses:    []string{hung.address()},
		Timeout:      200 * time.Millisecond,
		OnDisconnect: func(_ string, cause error) { lost <- cause },
	}, frame.HeartBeat, "50,0")
	if cause := <-lost; !strings.Contains(cause.Error(), "silent") {
		t.Errorf("lost because %v", cause)
	}
	sendAsync(t, c, order)
	s.accept().expect(frame.SEND)
}

func TestARefusedLoginEndsTheClient(t *testing.T) {
	s := newScript(t)
	c, p := s.dial(client.Config{})
	subscription, _ := p.subscribe(c)
	p.Close()
	s.hello().write(frame.ERROR, "error-code", "login-failed")
	_, err := subscription.Receive(t.Context())
	hasCode(t, err, "login-failed")
	hasCode(t, c.Send(t.Context(), order), "login-failed")
}

func TestDialNamesEachAddressThatFailed(t *testing.T) {
	t.Parallel()
	a, b := newScript(t), newScript(t)
	ctx, cancel := context.WithCancel(t.Context())
	failed := async(func() error {
		_, err := client.Dial(ctx, client.Config{Addresses: []string{a.address(), b.address()}})
		return err
	})
	_, err := a.hello().Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n"))
	must(t, err)
	a.hello()
	b.hello()
	cancel()
	text := (<-failed).Error()
	if !strings.Contains(text, a.address()+": the reply is not STOMP") || !strings.Contains(text, b.address()+": no answer") {
		t.Error(text)
	}
}

func TestBadInputIsRefusedBeforeItIsSent(t *testing.T) {
	s := newScript(t)
	for want, config := range map[string]client.Config{
		"no broker address": {},
		"not HOST:PORT":     {Addresses: []string{"localhost"}},
		"line breaks":       {Addresses: []string{s.address()}, Login: "a\nb:c"},
	} {
		if _, err := client.Dial(briefly(t), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	c, _ := s.dial(client.Config{})
	for want, m := range map[string]client.Message{
		"no destination": {},
		"NUL":            {Destination: "q", Header: map[string]string{"a": "\x00"}},
	} {
		if _, err := c.SendAsync(t.Context(), m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
