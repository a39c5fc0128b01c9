//go:build overload && linux

package overload

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

// largeEntries has one producer store, one after another, the largest journal entries that a site
// takes. Each is a transaction of some bodies, or one body alone.
func largeEntries(t *testing.T, s *site, bodiesEach, bodyBytes int) {
	const entries = 12
	p, body := peer.Connect(t, s.live.Addr), largest[:bodyBytes]
	for entry := range entries {
		if bodiesEach == 1 {
			check(t, p.Confirm(peer.Send("large", body, "number", fmt.Sprint(entry))))
			continue
		}
		check(t, p.Printf("BEGIN\ntransaction:t\n\n\x00"))
		for i := range bodiesEach {
			check(t, p.Put(peer.Send("large", body, "number", fmt.Sprint(entry*bodiesEach+i), "transaction", "t")))
		}
		check(t, p.Ask(protocol.Receipt, "COMMIT\ntransaction:t\nreceipt:r\n\n\x00"))
	}
	next := 0
	s.holds(func() {
		if waiting := s.live.metric("stompd_ready_messages"); waiting != entries*bodiesEach-next {
			t.Fatalf("%d messages wait after %d were consumed", waiting, next)
		}
		p := peer.Connect(t, s.live.Addr)
		check(t, p.Confirm(peer.Subscribe("large", "ack", "client-individual", "prefetch-count", "1")))
		for range 2 * bodiesEach {
			f, err := p.Await(protocol.Message)
			check(t, err)
			if stompconn.Header(f, "number") != fmt.Sprint(next) || !bytes.Equal(f.Body, body) {
				t.Fatalf("message %s of %d bytes came in the place of %d", stompconn.Header(f, "number"), len(f.Body), next)
			}
			check(t, p.Printf("ACK\nid:%s\n\n\x00", stompconn.Header(f, "ack")))
			next++
		}
		check(t, p.Ask(protocol.Receipt, "DISCONNECT\nreceipt:r\n\n\x00"))
	})
}

func TestTheLargestEntriesThatALimitAllows(t *testing.T) {
	t.Parallel()
	t.Run("bodies in 256 MiB", func(t *testing.T) {
		onEachSite(t, room{256, 256}, func(t *testing.T, s *site) {
			err := peer.Connect(t, s.live.Addr).Confirm(peer.Send("large", largest))
			if !peer.RefusedFor(err, "max-body-size") {
				t.Fatalf("a body of 16 MiB got %v", err)
			}
			s.live.WaitLog("defaults are lowered", "max-body-size=4MiB")
			largeEntries(t, s, 1, 4*mib)
		})
	})
	t.Run("given bodies in 512 MiB", func(t *testing.T) {
		onEachSite(t, room{512, 512}, func(t *testing.T, s *site) { largeEntries(t, s, 1, 16*mib) }, "--max-body-size", "16MiB")
	})
	for _, capMiB := range []int{256, 1024} {
		t.Run(fmt.Sprintf("transactions in %d MiB", capMiB), func(t *testing.T) {
			onEachSite(t, room{capMiB, capMiB}, func(t *testing.T, s *site) { largeEntries(t, s, capMiB/32, mib-100) })
		})
	}
}

func TestFloodsInTheLeastMemory(t *testing.T) {
	t.Parallel()
	for name, flood := range map[string]func(*testing.T, *capped){
		"idle":              func(t *testing.T, n *capped) { idle(t, n, 4900) },
		"whole bodies":      func(t *testing.T, n *capped) { sendBodies(t, n, largest[:4*mib]) },
		"full transactions": fillTransactions,
		"unread queues":     func(t *testing.T, n *capped) { ignoreQueues(t, n, 50, 3*mib, 2<<10) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := confine(t, process.New(t, impatient...))
			n.MemoryCap = 256 * mib
			n.Restart()
			stop := behave(t, n.Addr)
			t.Run("flood", func(t *testing.T) { flood(t, n) })
			stop()
			t.Logf("peak %d MiB", n.PeakMemory()/mib)
		})
	}
}

func TestAStartInLessMemoryNamesTheLeast(t *testing.T) {
	t.Parallel()
	n := confine(t, process.New(t))
	n.MemoryCap = 128 * mib
	n.Restart()
	n.WaitLog("the memory limit is 128 MiB", "at least 256 MiB")
	check(t, peer.Connect(t, n.Addr).Confirm(peer.Send("q", "")))
}

// limitFiles lets a node open 1,024 files, as many systems do.
func limitFiles(t *testing.T, n *process.Node) {
	n.Wrap = []string{process.NeedTool(t, "util-linux", "prlimit"), "--nofile=1024"}
}

// crowdOut opens more sockets to each port of some nodes than they may have files. A producer that
// came first must still get receipts for more than a memtable holds, which takes new files.
func crowdOut(t *testing.T, nodes ...*process.Node) {
	hogDescriptors(t)
	const tooMany = 1050
	p, o := peer.Connect(t, nodes[0].Addr), new(orders)
	var crowds []crowd
	for _, n := range nodes {
		clients := gather(t, n.Addr, tooMany)
		clients.each(t, func(_ int, p *peer.Peer) error { return p.Printf("CONNECT\naccept-version:1.2\n\n\x00") })
		crowds = append(crowds, clients, gather(t, n.HTTP, tooMany))
	}
	o.sendSome(t, p, 2*plenty)

	served, refused := 0, 0 // the rest were closed without a word, as some are in a flood
	for _, client := range crowds[0] {
		_, err := client.Await(protocol.Connected)
		switch {
		case err == nil:
			served++
		case peer.RefusedFor(err, "max-connections"):
			refused++
			client.Close()
		case errors.Is(err, os.ErrDeadlineExceeded):
			t.Fatal("a client was left waiting")
		}
	}
	t.Logf("of %d clients, %d were served and %d refused", tooMany, served, refused)
	if served == 0 || refused == 0 {
		t.Fail()
	}
	for _, c := range crowds {
		c.leave()
	}
	for _, n := range nodes {
		n.WaitLog("max-connections is lowered", "1024")
		n.WaitReady()
		if strings.Contains(n.Log(), "too many open files") {
			t.Errorf("%s has run out of files", n.Addr)
		}
	}
	process.Eventually(t, "a new client is served", func() bool {
		p := gather(t, nodes[0].Addr, 1)[0]
		return p.LogIn() == nil
	})
	o.drain(t, nodes[0].Addr)
}

func TestMoreClientsThanFiles(t *testing.T) {
	t.Parallel()
	t.Run("lone", func(t *testing.T) {
		n := process.New(t)
		limitFiles(t, n)
		n.Restart()
		crowdOut(t, n)
	})
	t.Run("pair", func(t *testing.T) {
		pair := process.NewCluster(t, []string{"a", "b", process.Witness})
		for _, n := range pair.Nodes {
			limitFiles(t, n)
		}
		live, backup := pair.Start().Roles()
		epoch := live.Status().Epoch
		crowdOut(t, backup, live)
		if now := live.Status(); now.Role != "live" || now.Epoch != epoch {
			t.Errorf("the node that was live in epoch %d is %+v", epoch, now)
		}
	})
}
