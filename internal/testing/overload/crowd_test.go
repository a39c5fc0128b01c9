//go:build overload && linux

package overload

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/peer"
)

const mib = 1 << 20

// largest is a body of max-body-size. Smaller ones are cut from it.
var largest = []byte(strings.Repeat("x", 16*mib))

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// crowd is many connections to one address.
type crowd []*peer.Peer

func gather(t testing.TB, address string, count int) crowd {
	t.Helper()
	c := make(crowd, count)
	for i := range c {
		var err error
		c[i], err = peer.Dial(t, address)
		check(t, err)
	}
	return c
}

// loggedIn gathers a crowd by the hundred, as a listener's backlog allows.
func loggedIn(t testing.TB, address string, count int) (c crowd) {
	t.Helper()
	for len(c) < count {
		more := gather(t, address, min(100, count-len(c)))
		more.each(t, func(_ int, p *peer.Peer) error { return p.LogIn() })
		c = append(c, more...)
	}
	return c
}

// each has all act at once, and waits for them.
func (c crowd) each(t testing.TB, act func(i int, p *peer.Peer) error) {
	t.Helper()
	failures := make([]error, len(c))
	var acting sync.WaitGroup
	for i, p := range c {
		acting.Go(func() { failures[i] = act(i, p) })
	}
	acting.Wait()
	for _, err := range failures {
		check(t, err)
	}
}

func (c crowd) leave() {
	for _, p := range c {
		p.Close()
	}
}

// behave runs a client that sends and receives one message after another, until the function that
// it returns is called. That fails the test if the client was ever refused or kept waiting for long.
func behave(t *testing.T, address string) (stop func()) {
	const tooLong = 8 * time.Second // under block-timeout, so it cannot be waiting for an eviction
	p := peer.Connect(t, address)
	check(t, p.Confirm(peer.Subscribe("/queue/good")))
	stopped := make(chan struct{})
	ended := make(chan error, 1)
	var longest time.Duration
	roundTrip := func(body string) error {
		start := time.Now()
		if err := errors.Join(p.SetDeadline(start.Add(tooLong)), p.Confirm(peer.Send("/queue/good", body))); err != nil {
			return err
		}
		f, err := p.NextMessage()
		longest = max(longest, time.Since(start))
		if err == nil && string(f.Body) != body {
			return fmt.Errorf("sent %q and got %q", body, f.Body)
		}
		return err
	}
	go func() {
		var err error
		for n, last := 0, false; err == nil && !last; n++ {
			select {
			case <-stopped:
				last = true
			case <-time.After(20 * time.Millisecond):
			}
			err = roundTrip(strconv.Itoa(n))
		}
		p.Close()
		ended <- err
	}()
	return func() {
		t.Helper()
		close(stopped)
		if err := <-ended; err != nil {
			t.Errorf("the well-behaved client: %v", err)
		}
		t.Logf("the well-behaved client's longest round trip: %v", longest.Round(time.Millisecond))
	}
}
