//go:build overload && linux

package overload

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/protocol"
)

// The messages of the wide topic are numbered from 0. Each has its number in a body of 100 bytes,
// and that number's last digit in a header.
const wideTopic = "/topic/prices.eu.gold"

func price(number int) []byte { return fmt.Appendf(nil, "%0100d", number) }

// prices returns SEND frames. Each line of headers ends in a line feed.
func prices(first, count int, headers string) (frames []byte) {
	for number := first; number < first+count; number++ {
		frames = fmt.Appendf(frames, "SEND\ndestination:%s\ndigit:%d\n%s\n%s\x00", wideTopic, number%10, headers, price(number))
	}
	return frames
}

// stream sends prices without waiting, and returns how many had their receipt.
func stream(p *peer.Peer, count int, headers string) (confirmed int, err error) {
	go func() { _, _ = p.Write(prices(0, count, headers+"receipt:r\n")) }() // a failure shows as a missing receipt
	for ; confirmed < count; confirmed++ {
		if _, err := p.Await(protocol.Receipt); err != nil {
			return confirmed, err
		}
	}
	return confirmed, nil
}

// commit sends prices in one transaction.
func commit(p *peer.Peer, first, count int) error {
	const frames = "BEGIN\ntransaction:t\n\n\x00%sCOMMIT\ntransaction:t\nreceipt:r\n\n\x00"
	return p.Ask(protocol.Receipt, frames, prices(first, count, "transaction:t\n"))
}

// interest is what a subscription asks for.
type interest struct {
	pattern  string
	selector string
	takes    func(number int) bool
}

func everything(int) interest {
	return interest{pattern: wideTopic, takes: func(int) bool { return true }}
}

func byWildcard(i int) interest {
	patterns := []string{"prices.#", "prices.*.gold", "*.eu.>", "#.gold", "prices.us.*"}
	return interest{
		pattern: "/topic/" + patterns[i%len(patterns)],
		takes:   func(int) bool { return i%len(patterns) != len(patterns)-1 },
	}
}

// bySelector gives no two subscriptions the same selector, and no two prices in a row the same takers.
func bySelector(i int) interest {
	return interest{
		pattern:  wideTopic,
		selector: fmt.Sprintf("selector:digit <> '%d' AND digit <> 'x%d'\n", i%10, i),
		takes:    func(number int) bool { return number%10 != i%10 },
	}
}

// durables are the durable subscriptions of the wide topic. No consumer is attached to them.
type durables struct {
	count    int
	interest func(i int) interest
	drained  map[int]bool
}

func (d *durables) subscribeFrame(i int, headers string) string {
	wants := d.interest(i)
	return fmt.Sprintf("SUBSCRIBE\nid:s\ndestination:%s\ndurable:true\nauto-delete:false\nx-queue-name:s%d\n%s%s\n\x00",
		wants.pattern, i, wants.selector, headers)
}

func declare(t *testing.T, address string, count int, interest func(int) interest) *durables {
	t.Helper()
	d := &durables{count: count, interest: interest, drained: map[int]bool{}}
	var frames bytes.Buffer
	for i := range count {
		frames.WriteString(d.subscribeFrame(i, ""))
		frames.WriteString("UNSUBSCRIBE\nid:s\n\n\x00")
	}
	check(t, peer.Connect(t, address).Ask(protocol.Receipt, "%sDISCONNECT\nreceipt:r\n\n\x00", &frames))
	return d
}

// hold checks that the subscriptions have the first sent prices and no others. It compares the
// broker's count of all that waits, and then drains a sample that it has not drained before.
func (d *durables) hold(t *testing.T, n *capped, sent int) {
	t.Helper()
	want := d.waiting(sent)
	if got := n.metric("stompd_ready_messages"); got != want {
		t.Fatalf("%d messages wait, and %d should", got, want)
	}
	round := len(d.drained) // which keeps the samples apart, among 100 subscriptions or more
	for _, i := range []int{round, d.count/3 + round + 1, d.count/2 + round + 2, d.count - 1 - round} {
		d.drain(t, n.Addr, i, sent)
	}
}

func (d *durables) waiting(sent int) (count int) {
	for i := range d.count {
		if d.drained[i] {
			continue
		}
		wants := d.interest(i)
		for number := range sent {
			if wants.takes(number) {
				count++
			}
		}
	}
	return count
}

func (d *durables) expected(i, sent int) (numbers []int) {
	wants := d.interest(i)
	for number := range sent {
		if wants.takes(number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (d *durables) drain(t *testing.T, address string, i, sent int) {
	t.Helper()
	p := peer.Connect(t, address)
	check(t, p.Printf("%s", d.subscribeFrame(i, "ack:client\nprefetch-count:0\n")))
	var token string
	for _, number := range d.expected(i, sent) {
		f, err := p.Await(protocol.Message)
		check(t, err)
		if !bytes.Equal(f.Body, price(number)) {
			t.Fatalf("subscription %d has %s in the place of price %d", i, f.Body, number)
		}
		token = stompconn.Header(f, "ack")
	}
	if token != "" {
		check(t, p.Printf("ACK\nid:%s\n\n\x00", token))
	}
	check(t, p.Ask(protocol.Receipt, "DISCONNECT\nreceipt:r\n\n\x00"))
	d.drained[i] = true
}

// await waits until delayed prices have reached the subscriptions.
func (d *durables) await(n *capped, sent int) {
	want := d.waiting(sent)
	n.WaitUntil("has passed on the delayed messages", func() bool { return n.metric("stompd_ready_messages") >= want })
}

// readers subscribes plain subscribers, and has them read while publish runs. Each must get the
// first sent prices, in order.
func readers(t *testing.T, address string, count, sent int, publish func() error) {
	t.Helper()
	c := loggedIn(t, address, count)
	c.each(t, func(_ int, p *peer.Peer) error { return p.Confirm(peer.Subscribe(wideTopic)) })
	bodies := make([][]byte, sent)
	for number := range bodies {
		bodies[number] = price(number)
	}
	published := make(chan error, 1)
	go func() {
		err := publish()
		published <- err
		if err != nil {
			c.leave()
		}
	}()
	defer func() { check(t, <-published) }()
	c.each(t, func(i int, p *peer.Peer) error {
		for number, body := range bodies {
			f, err := p.Await(protocol.Message)
			if err != nil {
				return fmt.Errorf("subscriber %d, after %d prices: %w", i, number, err)
			}
			if !bytes.Equal(f.Body, body) {
				return fmt.Errorf("subscriber %d got %s in the place of price %d", i, f.Body, number)
			}
		}
		return nil
	})
	c.leave()
}
