package bench_test

// The loads of BenchmarkNeighbours that come from consumers.

import (
	"fmt"
	"slices"
	"time"

	"github.com/stompd/stompd/protocol"
)

const (
	loadQueue = "destination:/queue/load\n"
	loadTopic = "destination:/topic/load\n"
	// holdAll makes a consumer that takes all there is, and keeps what it does not ack.
	holdAll = "ack:client-individual\nprefetch-count:0\n"
	// marker is the number of a message that is not part of a backlog.
	marker = -1
)

// selecting gives the headers of a subscription that takes only what has keyed(i).
func selecting(destination string, i int) string {
	return fmt.Sprintf("%sselector:key = 'k%d'\n", destination, i)
}

func keyed(destination string, i int) string { return fmt.Sprintf("%skey:k%d\n", destination, i) }

// secondSubscription has one connection subscribe to a backlog, and to a queue with one message.
func secondSubscription(s *scene, z size) {
	const other = "destination:/queue/other\n"
	backlog := max(z.n, 5000) // a smaller one may be on its way before the second SUBSCRIBE is read
	s.start()
	p := s.connect()
	p.send(other, marker)
	p.fill(loadQueue, backlog)
	s.measure(backlog, func() {
		start := time.Now()
		p.subscribe(1, loadQueue)
		p.subscribe(2, other)
		ahead := backlog
		for i := range backlog + 1 {
			_, number := p.receive()
			if number == marker {
				s.reportMillis(time.Since(start), "other-worst-ms")
				ahead = i
			}
		}
		s.report(float64(ahead), "ahead-msgs")
		if ahead == backlog {
			s.Error("the one message did not come before the end of the backlog")
		}
	})
}

// stuckGroup has a backlog of one group, whose consumer holds the first message and takes no more.
func stuckGroup(s *scene, z size) {
	const stuck = loadQueue + "JMSXGroupID:stuck\n"
	s.start()
	producer, holder, other := s.connect(), s.connect(), s.connect()
	holder.subscribe(1, loadQueue+lines("ack:client-individual", "prefetch-count:1"))
	holder.confirm()
	producer.timeDelivery(stuck, marker, holder)
	producer.fill(stuck, z.n)
	s.measure(z.n, func() {
		other.subscribe(1, loadQueue)
		other.confirm()
		timeOthers(s, producer, other)
	})
}

// backOff has a consumer NACK a whole backlog, which then waits an hour.
func backOff(s *scene, z size) {
	s.start("--redelivery-delay=1h", "--max-redelivery-delay=1h")
	producer, consumer := s.connect(), s.connect()
	producer.fill(loadQueue, z.n)
	s.measure(z.n, func() {
		consumer.subscribe(1, loadQueue+"ack:client-individual\n")
		for i := range z.n {
			consumer.Settle(protocol.Nack, consumer.receiveNumber(i))
		}
		consumer.confirm()
		timeOthers(s, producer, consumer)
	})
}

// timeOthers shows that messages of other groups, of none and of a high priority flow.
func timeOthers(s *scene, producer, consumer *loader) {
	var waits []time.Duration
	for i := range 10 {
		for _, header := range []string{fmt.Sprintf("JMSXGroupID:g%d\n", i), "", "priority:9\n"} {
			waits = append(waits, producer.timeDelivery(loadQueue+header, marker, consumer))
		}
	}
	s.reportWaits("other-", waits)
}

// idleSubscriptions sends to the last subscription of a queue. The rest share two selectors.
func idleSubscriptions(s *scene, z size) {
	const sends = 100
	s.start()
	s.subscribeMany(z.n-1, func(i int) string { return selecting(loadQueue, i%2) })
	producer, last := s.connect(), s.connect()
	last.subscribe(1, selecting(loadQueue, 2))
	last.confirm()
	s.measure(sends, func() {
		var waits []time.Duration
		for i := range sends {
			waits = append(waits, producer.timeDelivery(keyed(loadQueue, 2), i, last))
		}
		s.reportWaits("other-", waits)
	})
}

// newSelectors asks for one reply each from the far end of a backlog, while another consumer uses the queue.
func newSelectors(s *scene, z size) {
	s.start()
	p := s.connect()
	p.fill(loadQueue+"key:none\n", z.m)
	for i := range z.n {
		p.send(keyed(loadQueue, i), i)
	}
	p.confirm()
	s.beginPhase()
	s.awaitQuiet(10 * time.Second)
	s.addBystander("other-", "delivery", "/queue/load")
	s.measure(z.n*z.m, func() {
		for i := range z.n {
			p.subscribe(i, selecting(loadQueue, i))
		}
		p.receiveEach(z.n)
	})
}

// hangUp returns all that a consumer holds to a queue with many selectors, none of which wants it.
func hangUp(s *scene, z size) {
	s.start()
	producer, holder, heir := s.connect(), s.connect(), s.connect()
	producer.fill(loadQueue+"key:none\n", z.n)
	holder.subscribe(1, loadQueue+holdAll)
	holder.receiveEach(z.n)
	selectors := s.subscribeMany(z.m, func(i int) string { return selecting(loadQueue, i) })
	s.measure(z.n*z.m, func() {
		s.must(holder.Close())
		heir.subscribe(1, loadQueue)
		heir.receiveEach(z.n)
		heir.frame("UNSUBSCRIBE", "id:1\n")
		heir.confirm()
		wait := producer.timeDelivery(keyed(loadQueue, z.m-1), marker, selectors[len(selectors)-1])
		s.reportMillis(wait, "other-worst-ms")
	})
}

// topicSelectors pipelines sends to a topic, each of which one of its many selectors takes.
func topicSelectors(s *scene, z size) {
	s.start()
	subscribers := s.subscribeMany(z.n, func(i int) string { return selecting(loadTopic, i) })
	producer := s.connect()
	s.measure(z.n*z.m, func() {
		due := make([]int, len(subscribers))
		for i := range z.m {
			key := i % z.n
			producer.send(keyed(loadTopic, key), key)
			due[key/subscriptionsPerPeer]++
		}
		producer.MustFlush()
		for i, p := range subscribers {
			for range due[i] {
				f, key := p.receive()
				id, _ := f.Get("subscription")
				if string(id) != fmt.Sprint(key) {
					s.Fatalf("subscription %s got a message for %d", id, key)
				}
			}
		}
		producer.confirm()
	})
}

// acksBy acks all that a consumer holds, newest first, naming each message by one of its headers.
func acksBy(header string) func(*scene, size) {
	return func(s *scene, z size) {
		s.start()
		p := s.connect()
		p.fill(loadQueue, z.n)
		p.subscribe(1, loadQueue+holdAll)
		acks := make([]string, z.n)
		for i := range acks {
			id, _ := p.receiveNumber(i).Get(header)
			acks[i] = "id:" + string(id) + "\n"
		}
		s.measure(z.n, func() {
			for _, ack := range slices.Backward(acks) {
				p.frame("ACK", ack)
			}
			p.confirm()
		})
		p.frame("UNSUBSCRIBE", "id:1\n") // what was not acked would return, ahead of the marker
		p.subscribe(2, loadQueue)
		p.timeDelivery(loadQueue, marker, p)
	}
}
