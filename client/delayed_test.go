package client_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/stompdtest"
)

// stalledPath holds up the write of a message, as a paused relay does. The client finds the
// connection dead, and the broker finds it open.
type stalledPath struct {
	net.Conn
	held chan []byte
}

func (p stalledPath) Write(b []byte) (int, error) {
	if !bytes.Contains(b, []byte("held up")) {
		return p.Conn.Write(b)
	}
	p.held <- bytes.Clone(b)
	return len(b), p.Conn.SetReadDeadline(time.Now())
}

func (p stalledPath) SetReadDeadline(time.Time) error { return nil }
func (p stalledPath) Close() error                    { return nil }

func TestAFirstAttemptThatArrivesLateIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	broker := stompdtest.New(t, "id-cache-size=2")
	path, dials := stalledPath{held: make(chan []byte, 1)}, new(atomic.Int32)
	c, err := client.Dial(t.Context(), client.Config{
		Addresses: []string{broker.Addr()},
		Timeout:   patience,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil || dials.Add(1) > 1 {
				return conn, err
			}
			path.Conn = conn
			return path, nil
		},
	})
	must(t, err)
	defer c.Close(t.Context())
	defer path.Conn.Close()
	send := func(body string) {
		must(t, c.Send(t.Context(), client.Message{Destination: "/queue/late", Body: []byte(body)}))
	}
	bodies := []string{"held up", "2", "3", "4"} // enough to turn the cache over
	for _, body := range bodies {
		send(body)
	}

	must(t, path.SetDeadline(time.Now().Add(patience)))
	_, _ = path.Conn.Write(append(<-path.held, "DISCONNECT\n\n\x00"...)) // the broker may have closed
	_, _ = io.Copy(io.Discard, path.Conn)
	send("last")

	subscription, err := c.Subscribe(t.Context(), "/queue/late", client.SubscribeOptions{})
	must(t, err)
	for _, want := range append(bodies, "last") {
		d, err := subscription.Receive(t.Context())
		if must(t, err); string(d.Body) != want {
			t.Fatalf("got %q, want %q", d.Body, want)
		}
	}
}
