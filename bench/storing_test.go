package bench_test

// The loads of BenchmarkNeighbours that come from producers, operators and what is stored.

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/stompd/stompd/protocol"
)

// noise is long enough that no block of the store holds a part of it twice.
var noise = sync.OnceValue(func() []byte {
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, 4<<20)
	for i := range text {
		text[i] = byte(1 + random.IntN(255))
	}
	return text
})

// padding makes a numbered body about 1 KiB long, and incompressible.
func padding(number int) []byte {
	const length = 1<<10 - 8
	start := number % (len(noise()) / length) * length
	return noise()[start : start+length]
}

func numberedQueue(i int) string { return fmt.Sprintf("destination:/queue/load-%d\n", i) }

// coldRings kills a broker with full duplicate caches, and then resends the oldest id of each. The
// caches are those of topics with no subscriber, so that filling them stores nothing else.
func coldRings(s *scene, z size) {
	headers := func(ring int) []byte { return fmt.Appendf(nil, "destination:/topic/load-%d\ndedup-id:", ring) }
	s.start(fmt.Sprint("--id-cache-size=", z.m))
	p := s.connect()
	for ring := range z.n {
		prefix := headers(ring)
		var withID []byte
		for id := range z.m {
			withID = append(withID[:0], prefix...)
			withID = strconv.AppendInt(withID, int64(id), 10)
			withID = append(withID, '\n')
			p.sendPadded(withID, id, nil)
		}
	}
	p.confirm()
	s.start(s.node.Args...)
	p = s.connect()
	s.measure(z.n*z.m, func() {
		for ring := range z.n {
			p.send(string(headers(ring))+"0\nreceipt:1\n", 0)
		}
		for range z.n {
			p.expectDuplicate()
		}
	})
}

func (p *loader) expectDuplicate() {
	duplicate, _ := p.MustReceive(protocol.Receipt).Get("duplicate")
	if string(duplicate) != "true" {
		p.s.Fatal("a duplicate was taken for a new message")
	}
}

// lastValueSends pipelines ten values for each key, of which only the last must be left.
func lastValueSends(s *scene, z size) {
	keys := z.n / 10
	s.start("--last-value=true")
	p := s.connect()
	s.measure(z.n, func() {
		var headers []byte
		for i := range z.n {
			headers = fmt.Appendf(headers[:0], "%s_AMQ_LVQ_NAME:%d\n", loadQueue, i%keys)
			p.sendPadded(headers, z.n-1-i, nil)
		}
		p.confirm()
	})
	p.subscribe(1, loadQueue)
	p.receiveEach(keys)
	p.timeDelivery(loadQueue, marker, p)
}

func plainSends(s *scene, z size) {
	s.start()
	p := s.connect()
	s.measure(z.n, func() { p.fill(loadQueue, z.n) })
	p.subscribe(1, loadQueue)
	p.receiveEach(z.n)
}

// scrape reads the metrics of a broker with one message in each of many queues.
func scrape(s *scene, z size) {
	const scrapes = 5
	s.start()
	p := s.connect()
	for i := range z.n {
		p.send(numberedQueue(i), i)
	}
	p.confirm()
	s.measure(scrapes*z.n, func() {
		for range scrapes {
			ready := s.metric("stompd_ready_messages")
			if ready < z.n {
				s.Fatalf("the scrape counts %d messages, of %d and the bystander's", ready, z.n)
			}
		}
	})
}

// unreadLog sends duplicates, which are logged, while the log's pipe is full.
func unreadLog(s *scene, z size) {
	const headers = loadQueue + "dedup-id:same\n"
	pipe := s.node.PipeLog()
	s.start()
	p := s.connect()
	p.fill(headers, 1)
	pipe.Fill()
	s.measure(z.n, func() {
		for range z.n {
			p.send(headers+"receipt:1\n", 0)
			p.expectDuplicate()
		}
	})
}

// largeTransactions stores one transaction on each of some queues, and consumes them side by side.
func largeTransactions(s *scene, z size) {
	s.start()
	p := s.connect()
	for queue := range z.n {
		const transaction = "transaction:t\n"
		headers := []byte(numberedQueue(queue) + transaction)
		p.frame("BEGIN", transaction)
		for i := range z.m {
			p.sendPadded(headers, i, padding(i))
		}
		p.frame("COMMIT", transaction)
		p.confirm()
	}
	consumers := make([]*loader, z.n)
	for queue := range consumers {
		consumers[queue] = s.connect()
	}
	s.measure(z.n*z.m, func() {
		for queue, c := range consumers {
			c.subscribe(1, numberedQueue(queue)+lines("ack:client-individual", "prefetch-count:100"))
			c.MustFlush()
		}
		for i := range z.m {
			for _, c := range consumers {
				c.Settle(protocol.Ack, c.receiveNumber(i))
			}
		}
		for _, c := range consumers {
			c.confirm()
		}
	})
}

// interleavedBacklog writes to many queues in turn, and consumes a tenth of them, one after another.
func interleavedBacklog(s *scene, z size) {
	s.start()
	p := s.connect()
	headers := make([][]byte, z.n)
	for queue := range headers {
		headers[queue] = []byte(numberedQueue(queue))
	}
	for i := range z.n * z.m {
		p.sendPadded(headers[i%z.n], i/z.n, padding(i))
	}
	p.confirm()
	consumed := max(z.n/10, 1)
	s.measure(consumed*z.m, func() {
		for queue := range consumed {
			p.subscribe(queue, numberedQueue(queue))
			p.receiveEach(z.m)
		}
		p.confirm()
	})
}

// sharedBodies passes a flow through a queue, while one message in 200 goes to offline subscriptions.
// The disk must then shrink to about what those keep.
func sharedBodies(s *scene, z size) {
	const batch, oneIn = 2000, 200
	s.start()
	s.subscribeOffline(z.n)
	producer, consumer := s.connect(), s.connect()
	consumer.subscribe(1, loadQueue)
	consumer.confirm()
	toQueue, toTopic := []byte(loadQueue), []byte(loadTopic)
	kept := (z.m + oneIn - 1) / oneIn
	// The store's logs and the waste that it tolerates, each body a few times, and an index entry for each copy.
	allowed := 384<<20 + 4*kept<<10 + 64*kept*z.n
	empty := s.diskBytes()
	growth := func() int { return s.diskBytes() - empty }

	s.measure(z.m+kept*z.n, func() {
		for first := 0; first < z.m; first += batch {
			count := min(batch, z.m-first)
			for i := range count {
				if (first+i)%oneIn == 0 {
					producer.sendPadded(toTopic, (first+i)/oneIn, padding((first+i)/oneIn))
				}
				producer.sendPadded(toQueue, i, padding(first+i))
			}
			producer.MustFlush()
			consumer.receiveEach(count)
		}
		producer.confirm()
		defer func() { s.report(float64(growth())/(1<<20), "disk-MiB") }()
		s.await(fmt.Sprintf("the data takes under %d MiB", allowed>>20), func() bool { return growth() < allowed })
	})
	consumer.subscribe(2, durable(z.n-1))
	consumer.receiveEach(kept)
}

// diskBytes is the room that the data directory takes.
func (s *scene) diskBytes() (total int) {
	s.must(filepath.Walk(s.node.Dir, func(_ string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // the broker has just deleted it
			return nil
		}
		if err == nil {
			total += int(info.Sys().(*syscall.Stat_t).Blocks) * 512
		}
		return err
	}))
	return total
}

// expiry sends ten short-lived messages a second to subscriptions that have long-lived backlogs.
func expiry(s *scene, z size) {
	const shortLived = 50
	s.start()
	s.subscribeOffline(z.n)
	p := s.connect()
	for sent := 0; sent < z.m; sent += 500 { // in steps, since each send is many copies
		p.fill(loadTopic+"expiration:86400000\n", min(500, z.m-sent))
	}
	s.measure(shortLived*z.n, func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for range shortLived {
			<-ticker.C
			p.fill(loadTopic+"expiration:500\n", 1)
		}
		s.await("the short-lived messages have expired", func() bool {
			return s.metric("stompd_expired_total") >= shortLived*z.n
		})
	})
	expired := s.metric("stompd_expired_total")
	if expired != shortLived*z.n {
		s.Fatalf("%d messages expired, want %d", expired, shortLived*z.n)
	}
}
