//go:build overload && linux

package overload

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

// Each flood returns at its height. Its connections close when its test ends.
var floods = []struct {
	name string
	kept usage
	run  func(*testing.T, *capped)
}{
	{"idle", afterTalking, func(t *testing.T, n *capped) { idle(t, n, 10_000) }},
	{"dripping", afterTalking, drip},
	{"unfinished logins", afterTalking, neverLogIn},
	{"announced bodies", afterTalking, announceBodies},
	{"unfinished bodies", afterTalking, sendMostOfBodies},
	{"full transactions", afterTalking, fillTransactions},
	{"whole bodies", afterStoring, func(t *testing.T, n *capped) { sendBodies(t, n, largest) }},
	{"unread receipts", afterStoring, ignoreReceipts},
	{"unread queues", afterStoring, func(t *testing.T, n *capped) { ignoreQueues(t, n, 200, 3*mib, 2<<10) }},
	{"unread queues of large messages", afterStoring, ignoreLargeMessages},
	{"unread transactions", afterStoring, ignoreTransactions},
	{"unread topic", afterStoring, func(t *testing.T, n *capped) { ignoreTopics(t, n, 200, 1, 32*mib, 1<<10) }},
	{"unread topics of large messages", afterStoring, func(t *testing.T, n *capped) { ignoreTopics(t, n, 80, 80, 16*mib, 16*mib) }},
	{"destinations", afterDeclaring, makeDestinations},
}

// impatient shortens the waits for stuck clients, and keeps the test's own scrapes from reading messages.
var impatient = []string{"--block-timeout", "500ms", "--slow-consumer-timeout", "100ms", "--metrics-destinations", "0"}

func TestFloods(t *testing.T) {
	t.Parallel()
	for _, flood := range floods {
		t.Run(flood.name, func(t *testing.T) {
			t.Parallel()
			// Under 1 GiB the default is half of this, which would leave the floods less to do.
			n := startCapped(t, slices.Concat(impatient, []string{"--max-transaction-size", "64MiB"})...)
			stop := behave(t, n.Addr)
			t.Run("flood", func(t *testing.T) { flood.run(t, n) })
			stop()
			n.recovers(flood.kept)
		})
	}
}

func TestFloodsThroughABackup(t *testing.T) {
	t.Parallel()
	pair := process.NewCluster(t, []string{"a", "b", process.Witness}, impatient...)
	live, backup := confine(t, pair.Node("a")), confine(t, pair.Node("b"))
	if pair.Start().Live() != live.Node {
		live, backup = backup, live
	}
	backup.live = live.Node
	live.noteRest()
	backup.noteRest()
	stop := behave(t, backup.Addr)
	t.Run("idle", func(t *testing.T) { idle(t, backup, 2000) }) // each takes two descriptors there
	t.Run("unfinished bodies", func(t *testing.T) { sendMostOfBodies(t, backup) })
	t.Run("unread receipts", func(t *testing.T) { ignoreReceipts(t, backup) })
	t.Run("unread topic", func(t *testing.T) { ignoreTopics(t, backup, 50, 1, 32*mib, 1<<10) })
	stop()
	live.recovers(afterStoring)
	backup.recovers(afterStoring)
}

// descriptorHog keeps two floods from using up the test's own descriptors together.
var descriptorHog = make(chan struct{}, 1)

func hogDescriptors(t *testing.T) {
	descriptorHog <- struct{}{}
	t.Cleanup(func() { <-descriptorHog })
}

func idle(t *testing.T, n *capped, count int) {
	hogDescriptors(t)
	before := n.kib("VmRSS")
	c := loggedIn(t, n.Addr, count)
	c.each(t, func(_ int, p *peer.Peer) error { return p.Confirm(peer.Subscribe("/queue/idle")) })
	const span = time.Second
	cpu := n.cpuTime()
	time.Sleep(span)
	t.Logf("%d KiB resident for each; %v of CPU in %v, with the well-behaved client", (n.kib("VmRSS")-before)/count, n.cpuTime()-cpu, span)
	c.each(t, func(_ int, p *peer.Peer) error { return p.Sync() })
}

// drip has half of its clients drip from the start, and half once they have logged in.
func drip(t *testing.T, n *capped) {
	gather(t, n.Addr, 1000).each(t, func(i int, p *peer.Peer) error {
		text := "SEND\ndestination:d\nreceipt:r\n\nslow\x00"
		if i%2 == 0 {
			text = "STOMP\n\n\x00" + text
		} else if err := p.LogIn(); err != nil {
			return err
		}
		for _, c := range []byte(text) {
			time.Sleep(20 * time.Millisecond)
			if _, err := p.Write([]byte{c}); err != nil {
				return err
			}
		}
		_, err := p.Await(protocol.Receipt)
		return err
	})
}

// neverLogIn sends most of a CONNECT, or of a WebSocket handshake made of the smallest headers.
func neverLogIn(t *testing.T, n *capped) {
	hogDescriptors(t)
	web := "GET / HTTP/1.1\r\n"
	for i := 0; len(web) < 16_000; i++ {
		web += fmt.Sprintf("%x:\n", i)
	}
	starts := []string{web, "CONNECT\nk:" + string(largest[:16_000])}
	for i, p := range gather(t, n.Addr, 10_000) {
		check(t, p.Printf("%s", starts[i%2]))
	}
	check(t, peer.Connect(t, n.Addr).Confirm(peer.Send("large", largest[:mib])))
}

func announceBodies(t *testing.T, n *capped) {
	c := loggedIn(t, n.Addr, 200)
	c.each(t, func(_ int, p *peer.Peer) error {
		return p.Printf("SEND\ndestination:/topic/t\nreceipt:r\ncontent-length:%d\n\n", len(largest))
	})
	for _, p := range c[:3] { // an announcement costs nothing, so none was refused
		check(t, p.Ask(protocol.Receipt, "%s\x00", largest))
	}
}

// compete has 200 clients want more memory than there is. Each must get through or be told why
// not, and some must get through.
func compete(t *testing.T, n *capped, start, finish func(*peer.Peer) error) {
	c := loggedIn(t, n.Addr, 200)
	c.each(t, func(_ int, p *peer.Peer) error { _ = start(p); return nil }) // finish reads why it failed
	var served atomic.Int64
	c.each(t, func(_ int, p *peer.Peer) error {
		err := finish(p)
		if err == nil {
			served.Add(1)
		} else if peer.RefusedFor(err, "max-memory") {
			return nil
		}
		return err
	})
	t.Logf("%d of %d got through", served.Load(), len(c))
	if served.Load() == 0 {
		t.Fail()
	}
}

func sendMostOfBodies(t *testing.T, n *capped) {
	compete(t, n, func(p *peer.Peer) error {
		if err := p.Printf("SEND\ndestination:/topic/t\nreceipt:r\ncontent-length:%d\n\n", len(largest)); err != nil {
			return err
		}
		_, err := p.Write(largest[1:])
		return err
	}, func(p *peer.Peer) error { return p.Ask(protocol.Receipt, "x\x00") })
}

func sendBodies(t *testing.T, n *capped, body []byte) {
	compete(t, n, func(*peer.Peer) error { return nil }, func(p *peer.Peer) error { return p.Confirm(peer.Send("q", body)) })
}

func fillTransactions(t *testing.T, n *capped) {
	frames := bytes.Repeat(fmt.Appendf(nil, "SEND\ndestination:q\ntransaction:t\n\n%s\x00", largest[:1000]), 1000)
	compete(t, n, func(p *peer.Peer) error {
		err := p.Printf("BEGIN\ntransaction:t\n\n\x00")
		for i := 0; i < 8 && err == nil; i++ {
			_, err = p.Write(frames)
		}
		return err
	}, func(p *peer.Peer) error { return p.Ask(protocol.Receipt, "ABORT\ntransaction:t\nreceipt:r\n\n\x00") })
}

func ignoreReceipts(t *testing.T, n *capped) {
	p := peer.Connect(t, n.Addr)
	frames := bytes.Repeat(fmt.Appendf(nil, "SEND\ndestination:q\nreceipt:%s\n\n\x00", largest[:500]), 1000)
	for refusals := strings.Count(n.live.Log(), "receipts went unread"); strings.Count(n.live.Log(), "receipts went unread") == refusals; {
		_, err := p.Write(frames)
		check(t, err)
	}
	if _, err := p.Await(protocol.Message); !peer.RefusedFor(err, "slow-consumer") {
		t.Errorf("after its receipts the producer got %v", err)
	}
}

// produce sends total bytes in messages of a size.
func produce(p *peer.Peer, destination string, total, size int) error {
	frame := fmt.Appendf(nil, "SEND\ndestination:%s\ncontent-length:%d\n\n", destination, size)
	if size > mib {
		return p.Confirm(peer.Send(destination, largest[:size]))
	}
	frame = append(append(frame, largest[:size]...), 0)
	if _, err := p.Write(bytes.Repeat(frame, total/size)); err != nil {
		return err
	}
	return p.Sync()
}

// deaf returns consumers that will read no more.
func deaf(t *testing.T, n *capped, count int, destination func(i int) string) crowd {
	c := loggedIn(t, n.Addr, count)
	c.each(t, func(i int, p *peer.Peer) error {
		return p.Confirm(peer.Subscribe(destination(i), "ack", "client", "prefetch-count", "0"))
	})
	return c
}

func ignoreQueues(t *testing.T, n *capped, queues, bytesEach, size int) {
	name := func(i int) string { return fmt.Sprint("/queue/", i) }
	deaf(t, n, queues, name)
	p := peer.Connect(t, n.Addr)
	for i := range queues {
		check(t, produce(p, name(i), bytesEach, size))
	}
}

// ignoreLargeMessages also shows that a consumer that does read gets its turn of the memory.
func ignoreLargeMessages(t *testing.T, n *capped) {
	ignoreQueues(t, n, 16, 16*mib, 16*mib)
	p := peer.Connect(t, n.Addr)
	check(t, p.Confirm(peer.Send("read", largest)))
	check(t, p.Confirm(peer.Subscribe("read")))
	_, err := p.Await(protocol.Message)
	check(t, err)
}

// ignoreTransactions gives each consumer a little of one of two large entries, in turn, so that
// each needs its entry to be read again.
func ignoreTransactions(t *testing.T, n *capped) {
	const consumers = 24
	p := peer.Connect(t, n.Addr)
	for parity := range 2 {
		check(t, p.Printf("BEGIN\ntransaction:t\n\n\x00"))
		for i := parity; i < consumers; i += 2 {
			for range 24 {
				check(t, p.Put(peer.Send(fmt.Sprint(i), largest[:200<<10], "transaction", "t")))
			}
		}
		check(t, p.Ask(protocol.Receipt, "COMMIT\ntransaction:t\nreceipt:r\n\n\x00"))
	}
	for i, consumer := range loggedIn(t, n.Addr, consumers) {
		check(t, consumer.Confirm(peer.Subscribe(fmt.Sprint(i), "ack", "client")))
	}
}

func ignoreTopics(t *testing.T, n *capped, subscribers, topics, bytesEach, size int) {
	name := func(i int) string { return fmt.Sprint("/topic/", i%topics) }
	deaf(t, n, subscribers, name)
	p := peer.Connect(t, n.Addr)
	for i := range topics {
		check(t, produce(p, name(i), bytesEach, size))
	}
	n.live.WaitLog("slow-consumer")
}

func makeDestinations(t *testing.T, n *capped) {
	const limit = 100_000
	var frames []byte
	for i := range limit - 1 { // the well-behaved client has the last
		frames = fmt.Appendf(frames, "SEND\ndestination:/queue/%d\ndedup-id:%[1]d\n\nx\x00", i)
	}
	p := peer.Connect(t, n.Addr)
	_, err := p.Write(frames)
	check(t, err)
	check(t, p.Sync())
	if err := p.Confirm(peer.Send("one-more", "")); !peer.RefusedFor(err, "max-destinations") {
		t.Errorf("one destination too many got %v", err)
	}
}
