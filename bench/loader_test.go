package bench_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/protocol"
)

// subscriptionsPerPeer is the default of max-subscriptions.
const subscriptionsPerPeer = 1000

// loader is a connection that makes a scene's load. What it writes is pipelined until it has to wait
// for a frame. Headers are given as text, each ending in a newline.
type loader struct {
	*peer.Peer
	s *scene
}

func (s *scene) connect() *loader {
	p := &loader{peer.Connect(s, s.node.Addr), s}
	s.must(p.SetDeadline(s.deadline))
	s.peers = append(s.peers, p)
	return p
}

func (p *loader) frame(command, headers string) { p.Pipeline("%s\n%s\n\x00", command, headers) }

func (p *loader) subscribe(id int, headers string) {
	p.frame("SUBSCRIBE", fmt.Sprintf("id:%d\n%s", id, headers))
}

// send writes a message whose body is a number.
func (p *loader) send(headers string, number int) { p.sendPadded([]byte(headers), number, nil) }

// sendPadded writes a message whose body is a number, a space and the padding.
func (p *loader) sendPadded(headers []byte, number int, padding []byte) {
	f := append(p.Out, "SEND\n"...)
	f = append(f, headers...)
	f = append(f, '\n')
	f = strconv.AppendInt(f, int64(number), 10)
	f = append(f, ' ')
	f = append(f, padding...)
	p.Out = append(f, 0)
	if p.Full() {
		p.MustFlush()
	}
}

// fill sends messages numbered from 0, and waits until they are stored.
func (p *loader) fill(headers string, count int) {
	text := []byte(headers)
	for i := range count {
		p.sendPadded(text, i, nil)
	}
	p.confirm()
}

// confirm waits until the broker has done all that was written. No message may come meanwhile.
func (p *loader) confirm() {
	p.frame("SEND", "destination:/topic/nobody\nreceipt:1\n")
	p.MustReceive(protocol.Receipt)
}

// receive returns the next message, and the number in its body.
func (p *loader) receive() (*protocol.Frame, int) {
	f := p.MustReceive(protocol.Message)
	text, _, _ := bytes.Cut(f.Body, []byte{' '})
	number, err := strconv.Atoi(string(text))
	p.s.must(err)
	return f, number
}

// receiveNumber returns the next message, which must have the number.
func (p *loader) receiveNumber(want int) *protocol.Frame {
	f, number := p.receive()
	if number != want {
		p.s.Fatalf("got message %d, want %d", number, want)
	}
	return f
}

// receiveEach takes the messages numbered from 0 to count-1, once each and in any order.
func (p *loader) receiveEach(count int) {
	seen := make([]bool, count)
	for range count {
		_, number := p.receive()
		if number < 0 || number >= count || seen[number] {
			p.s.Fatalf("message %d is not one that was still to come", number)
		}
		seen[number] = true
	}
}

// timeDelivery sends a message, and returns how long the consumer waits for it.
func (p *loader) timeDelivery(headers string, number int, consumer *loader) time.Duration {
	start := time.Now()
	p.send(headers, number)
	p.MustFlush()
	consumer.receiveNumber(number)
	return time.Since(start)
}

// subscribeMany spreads subscriptions, numbered from 0, over as few connections as it can.
func (s *scene) subscribeMany(count int, headers func(i int) string) []*loader {
	var peers []*loader
	for first := 0; first < count; first += subscriptionsPerPeer {
		p := s.connect()
		for i := first; i < min(count, first+subscriptionsPerPeer); i++ {
			p.subscribe(i, headers(i))
		}
		p.confirm()
		peers = append(peers, p)
	}
	return peers
}

// durable gives the headers of a numbered durable subscription to /topic/load.
func durable(i int) string {
	return fmt.Sprintf("destination:/topic/load\ndurable:true\nauto-delete:false\nx-queue-name:offline-%d\n", i)
}

// subscribeOffline leaves durable subscriptions that have no consumer.
func (s *scene) subscribeOffline(count int) {
	for _, p := range s.subscribeMany(count, durable) {
		p.frame("DISCONNECT", "receipt:1\n")
		p.MustReceive(protocol.Receipt)
	}
}

// lines joins headers, and ends each with a newline.
func lines(headers ...string) string { return strings.Join(headers, "\n") + "\n" }
