//go:build overload && linux

package overload

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

// wideRoom is for small messages to thousands of durable subscriptions.
var wideRoom = room{capMiB: 1024, boundMiB: 400}

// maxCopies is the default of max-transaction-copies.
const maxCopies = 1_000_000

func TestAStreamToAWideTopic(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name     string
		interest func(int) interest
		sent     int
		headers  string
	}{
		{"by name", everything, 3000, ""},
		{"by wildcard", byWildcard, 1000, ""},
		{"by selector", bySelector, 1000, ""},
		{"delayed", everything, 200, "x-delay:1000\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			onEachSite(t, wideRoom, func(t *testing.T, s *site) {
				subscriptions := declare(t, s.live.Addr, 5000, c.interest)
				_, err := stream(peer.Connect(t, s.live.Addr), c.sent, c.headers)
				check(t, err)
				if c.headers != "" {
					subscriptions.await(s.live, c.sent)
				}
				s.holds(func() { subscriptions.hold(t, s.live, c.sent) })
			})
		})
	}
}

// tooWide says what is wrong, unless a transaction of count prices is refused for its copies.
func tooWide(p *peer.Peer, count int) error {
	err := commit(p, 0, count)
	switch {
	case err == nil:
		return fmt.Errorf("a transaction of %d messages was accepted", count)
	case peer.RefusedFor(err, "limit-exceeded") && peer.RefusedFor(err, "max-transaction-copies"):
		return nil
	}
	return fmt.Errorf("a transaction of %d messages: %w", count, err)
}

func TestTransactionsToAWideTopic(t *testing.T) {
	t.Parallel()
	for name, width := range map[string]int{"1000 durable": 1000, "5000 durable": 5000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachSite(t, wideRoom, func(t *testing.T, s *site) {
				subscriptions, most := declare(t, s.live.Addr, width, everything), maxCopies/width
				check(t, tooWide(peer.Connect(t, s.live.Addr), 10_000))
				check(t, tooWide(peer.Connect(t, s.live.Addr), most+1))
				const transactions = 3
				p := peer.Connect(t, s.live.Addr)
				for i := range transactions {
					check(t, commit(p, i*most, most))
				}
				s.holds(func() { subscriptions.hold(t, s.live, transactions*most) })
			})
		})
	}
}

func TestAWideTopicInTheLeastMemory(t *testing.T) {
	t.Parallel()
	onEachSite(t, room{256, 256}, func(t *testing.T, s *site) {
		const width, streamed = 5000, 500
		const most = maxCopies / 4 / width
		subscriptions, p := declare(t, s.live.Addr, width, everything), peer.Connect(t, s.live.Addr)
		_, err := stream(p, streamed, "")
		check(t, err)
		check(t, tooWide(peer.Connect(t, s.live.Addr), most+1))
		check(t, commit(p, streamed, most))
		s.holds(func() { subscriptions.hold(t, s.live, streamed+most) })
	})
}

// A few durable subscriptions beside the plain ones show what is left after a restart.
func TestAWideTopicOfPlainSubscribers(t *testing.T) {
	t.Parallel()
	// The readers share the processors with the broker, so how soon each reads is not for them to say.
	patient := []string{"--slow-consumer-timeout", "1m"}
	for _, c := range []struct {
		name    string
		sent    int
		publish func(p *peer.Peer) error
	}{
		{"streamed", 3000, func(p *peer.Peer) error {
			_, err := stream(p, 3000, "")
			return err
		}},
		// Plain subscribers share each message, so max-transaction-copies does not count them.
		{"in transactions", 5100, func(p *peer.Peer) error { return errors.Join(commit(p, 0, 5000), commit(p, 5000, 100)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			onEachSite(t, room{1024, 1024}, func(t *testing.T, s *site) {
				subscriptions, p := declare(t, s.live.Addr, 100, everything), peer.Connect(t, s.live.Addr)
				readers(t, s.live.Addr, 1000, c.sent, func() error { return c.publish(p) })
				s.holds(func() { subscriptions.hold(t, s.live, c.sent) })
			}, patient...)
		})
	}
}

// The released broker stores what it cannot apply under the cap, and so is killed at each start.
func TestADirectoryThatTheReleaseCannotOpen(t *testing.T) {
	t.Parallel()
	t.Run("streamed", func(t *testing.T) {
		t.Parallel()
		const width, sent = 5000, 12_000
		var confirmed int
		n, subscriptions := afterCrashLoop(t, 1024, width, func(p *peer.Peer) (err error) {
			confirmed, err = stream(p, sent, "")
			return err
		})
		stored := n.metric("stompd_ready_messages") / width
		if stored <= confirmed {
			t.Fatalf("%d messages are stored, though %d were confirmed and the crash came of more", stored, confirmed)
		}
		subscriptions.hold(t, n, stored)
		t.Logf("%d confirmed, %d stored; peak %d MiB", confirmed, stored, n.PeakMemory()/mib)
	})
	t.Run("in a transaction", func(t *testing.T) {
		t.Parallel()
		const width, sent = 1000, 16_000
		// It takes most of 1 GiB before the transaction is stored, and it must not be killed sooner.
		n, subscriptions := afterCrashLoop(t, 1152, width, func(p *peer.Peer) error { return commit(p, 0, sent) })
		subscriptions.hold(t, n, sent)
		t.Logf("peak %d MiB", n.PeakMemory()/mib)
	})
}

// afterCrashLoop has publish kill the released broker under a cap, and sees that it cannot start
// again. It then starts today's in its place, under 1 GiB.
func afterCrashLoop(t *testing.T, capMiB, width int, publish func(*peer.Peer) error) (*capped, *durables) {
	n := process.New(t)
	n.Binary, n.MemoryCap = process.Released(t), capMiB*mib
	n.Restart()
	subscriptions := declare(t, n.Addr, width, everything)
	if publish(peer.Connect(t, n.Addr)) == nil {
		t.Fatal("the released broker has survived")
	}
	n.Wait()
	n.Launch()
	n.Wait()
	if n.MemoryKills() != 2 {
		t.Fatalf("the released broker was killed for its memory %d times out of 2", n.MemoryKills())
	}

	n.Binary = ""
	c := confine(t, n)
	c.Restart()
	return c, subscriptions
}
