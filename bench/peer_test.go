package bench_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/stompd/stompd/protocol"
)

// subscriptionsPerPeer is the default of max-subscriptions.
const subscriptionsPerPeer = 1000

// peer is a connection that makes a scene's load. It has no goroutine, and what it writes is
// pipelined until it has to wait for a frame. Headers are given as text, each ending in a newline.
type peer struct {
	s      *scene
	socket net.Conn
	out    *bufio.Writer // keeps its first error for Flush
	in     *protocol.Reader
}

func (s *scene) connect() *peer {
	socket, err := net.Dial("tcp", s.node.Addr)
	s.must(err)
	s.Cleanup(func() { socket.Close() })
	s.must(socket.SetDeadline(s.deadline))
	p := &peer{s, socket, bufio.NewWriterSize(socket, 64<<10), protocol.NewReader(socket, protocol.FromServer, protocol.DefaultLimits())}
	s.peers = append(s.peers, p)
	p.frame("CONNECT", "accept-version:1.2\n")
	p.expect(protocol.Connected)
	return p
}

func (p *peer) frame(command, headers string) { fmt.Fprintf(p.out, "%s\n%s\n\x00", command, headers) }

func (p *peer) subscribe(id int, headers string) {
	p.frame("SUBSCRIBE", fmt.Sprintf("id:%d\n%s", id, headers))
}

// send writes a message whose body is a number.
func (p *peer) send(headers string, number int) { p.sendPadded([]byte(headers), number, nil) }

// sendPadded writes a message whose body is a number, a space and the padding.
func (p *peer) sendPadded(headers []byte, number int, padding []byte) {
	f := append(p.out.AvailableBuffer(), "SEND\n"...)
	f = append(f, headers...)
	f = append(f, '\n')
	f = strconv.AppendInt(f, int64(number), 10)
	f = append(f, ' ')
	f = append(f, padding...)
	f = append(f, 0)
	_, err := p.out.Write(f)
	p.s.must(err)
}

// fill sends messages numbered from 0, and waits until they are stored.
func (p *peer) fill(headers string, count int) {
	text := []byte(headers)
	for i := range count {
		p.sendPadded(text, i, nil)
	}
	p.confirm()
}

// settle answers a message with ACK or NACK.
func (p *peer) settle(command string, message *protocol.Frame) {
	token, _ := message.Get("ack")
	fmt.Fprintf(p.out, "%s\nid:%s\n\n\x00", command, token)
}

func (p *peer) flush() { p.s.must(p.out.Flush()) }

// confirm waits until the broker has done all that was written. No message may come meanwhile.
func (p *peer) confirm() {
	p.frame("SEND", "destination:/topic/nobody\nreceipt:1\n")
	p.expect(protocol.Receipt)
}

// expect returns the next frame, which is valid until the one after it is read.
func (p *peer) expect(command protocol.Command) *protocol.Frame {
	f, err := p.in.Next()
	if f == nil && err == nil {
		p.flush()
		f, err = p.in.Read()
	}
	if err != nil {
		p.s.Fatalf("waiting for %v: %v", command, err)
	}
	if f.Command != command {
		p.s.Fatalf("waiting for %v, got %v %.200s", command, f.Command, f.Body)
	}
	return f
}

// receive returns the next message, and the number in its body.
func (p *peer) receive() (*protocol.Frame, int) {
	f := p.expect(protocol.Message)
	text, _, _ := bytes.Cut(f.Body, []byte{' '})
	number, err := strconv.Atoi(string(text))
	p.s.must(err)
	return f, number
}

// receiveNumber returns the next message, which must have the number.
func (p *peer) receiveNumber(want int) *protocol.Frame {
	f, number := p.receive()
	if number != want {
		p.s.Fatalf("got message %d, want %d", number, want)
	}
	return f
}

// receiveEach takes the messages numbered from 0 to count-1, once each and in any order.
func (p *peer) receiveEach(count int) {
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
func (p *peer) timeDelivery(headers string, number int, consumer *peer) time.Duration {
	start := time.Now()
	p.send(headers, number)
	p.flush()
	consumer.receiveNumber(number)
	return time.Since(start)
}

// subscribeMany spreads subscriptions, numbered from 0, over as few connections as it can.
func (s *scene) subscribeMany(count int, headers func(i int) string) []*peer {
	var peers []*peer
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
		p.expect(protocol.Receipt)
	}
}

// lines joins headers, and ends each with a newline.
func lines(headers ...string) string { return strings.Join(headers, "\n") + "\n" }
