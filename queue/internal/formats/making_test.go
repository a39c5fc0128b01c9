package formats

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

var update = flag.Bool("update", false, "make the samples of the current format anew; never for a format that has been released")

func makeSamples(t *testing.T, out string) {
	for _, name := range []string{"data", "cluster", "backup"} {
		check(t, os.RemoveAll(filepath.Join(out, name)))
	}
	n := process.Start(t)
	makeSurvivor(t, n)
	n.Restart()
	makeAMQP(t, n)
	makeQueues(t, n)
	n.Kill()
	offline(t, n.Dir, func(store *journal.Store, state *ledger.Ledger) {
		doom(t, store, state)
		stream, _, err := store.Backup()
		check(t, err)
		data, err := io.ReadAll(stream)
		check(t, errors.Join(err, os.WriteFile(filepath.Join(out, "backup"), data, 0o644)))
		leaveUnapplied(t, store, state)
	})
	copyDirectory(t, n.Dir, filepath.Join(out, "data"))

	c := process.NewCluster(t, members)
	copyDirectory(t, n.Dir, c.Node("a").Dir)
	c.Start()
	peer.Connect(t, c.Live().Addr).Do(peer.Send("/queue/replicated", "in the log of each member"))
	for _, signal := range []func(*process.Node){(*process.Node).Pause, (*process.Node).Kill} {
		for _, member := range c.Nodes {
			signal(member)
		}
	}
	for _, member := range c.Nodes {
		copyDirectory(t, member.Dir, filepath.Join(out, "cluster", c.Name(member)))
	}
}

func offline(t *testing.T, dir string, work func(*journal.Store, *ledger.Ledger)) {
	state := new(ledger.Ledger)
	store, err := journal.Open(journal.Options{Dir: dir, Machine: state})
	check(t, err)
	defer func() { check(t, store.Close()) }()
	check(t, store.Replay(store.Last().Index))
	work(store, state)
}

// makeSurvivor leaves two small messages in an entry that is otherwise waste, and enough of that to
// have them copied out. A snapshot then leaves the dead bytes behind.
func makeSurvivor(t *testing.T, n *process.Node) {
	p := peer.Connect(t, n.Addr)
	p.Do(peer.New(protocol.Begin, "transaction", "t"))
	rejectAMQP(t, n, p, "t")
	p.Do(peer.Send("/queue/survivor", "copied out of its entry", "transaction", "t"))
	for range 5 {
		p.Do(peer.Send("/queue/waste", strings.Repeat("x", 8<<20), "transaction", "t"))
	}
	p.Do(peer.New(protocol.Commit, "transaction", "t"))
	call(t, n, api.DeleteRoute, api.Removal{Named: api.Named{Destination: "/queue/waste"}})
	process.Eventually(t, "the survivor is copied", func() bool { return len(process.Run(t, "", "backup", "-", "--http", n.HTTP).Stdout) < 1<<20 })
	n.Stop()
	offline(t, n.Dir, func(store *journal.Store, _ *ledger.Ledger) {
		stream, _, err := store.Backup()
		check(t, err)
		received, err := store.Receive(stream)
		check(t, err)
		check(t, store.Install(received))
	})
}

func makeQueues(t *testing.T, n *process.Node) {
	call(t, n, api.ChangeRoute, api.ChangeSettings{Pattern: "/queue/last-value", Set: map[string]string{"last-value": "true"}})
	call(t, n, api.ChangeRoute, api.ChangeSettings{Pattern: "/queue/backing-off", Set: map[string]string{
		"redelivery-delay": "1752000h", "max-redelivery-delay": "1752000h", // 200 years
	}})
	subscriber := peer.Connect(t, n.Addr, "client-id", "shop")
	subscriber.Do(peer.New(protocol.Subscribe, "id", "1", "destination", "/topic/prices.#", "durable-subscription-name", "dear", "selector", "amount > 10"))
	subscriber.Do(peer.New(protocol.Disconnect))

	p := peer.Connect(t, n.Addr)
	p.Do(peer.Send("/topic/prices.tea", "cheap", "amount", "1"))
	p.Do(peer.Send("/topic/prices.tea", "dear", "amount", "11"))
	p.Do(peer.New(protocol.Begin, "transaction", "t"))
	for _, body := range []string{"settled", "first", "bin\x00\xffary"} {
		p.Do(peer.Send("/queue/plain", body, "note", "a:b\nc", "transaction", "t"))
	}
	p.Do(peer.New(protocol.Commit, "transaction", "t"))
	settle(p, "/queue/plain", peer.Ack)
	for _, priority := range []string{"0", "9", "4"} {
		p.Do(peer.Send("/queue/priorities", "p"+priority, "priority", priority))
	}
	p.Do(peer.Send("/queue/delayed", "later", "AMQ_SCHEDULED_TIME", fmt.Sprint(farOff.UnixMilli())))
	p.Do(peer.Send("/queue/expiring", "lasting", "expires", fmt.Sprint(farOff.UnixMilli())))
	for _, body := range []string{"a1", "b1", "a2"} {
		p.Do(peer.Send("/queue/groups", body, "JMSXGroupID", body[:1]))
	}
	for _, body := range []string{"a1", "b1", "a2"} {
		p.Do(peer.Send("/queue/last-value", body, "_AMQ_LVQ_NAME", body[:1]))
	}
	p.Do(peer.Send("/queue/rejected", "dead"))
	settle(p, "/queue/rejected", peer.Nack, "requeue", "false")
	p.Do(peer.Send("/queue/backing-off", "failed once"))
	settle(p, "/queue/backing-off", peer.Nack)
	p.Do(peer.Send("/queue/ids", "consumed", "dedup-id", "one"))
	settle(p, "/queue/ids", peer.Ack)
	p.Do(peer.Send("/queue/ids", "waiting", "dedup-id", "two"))
	p.Do(peer.Send("/queue/paused", "held back"))
	call(t, n, api.PauseRoute, api.Named{Destination: "/queue/paused"})
	p.Do(peer.Send("/queue/doomed", "never seen again"))
	p.Do(peer.Send("/queue/unapplied", "applied"))
	p.Do(peer.Send("/queue/returned", "seen once"))
	p.Take("/queue/returned")
	p.Do(peer.New(protocol.Disconnect))

	p = peer.Connect(t, n.Addr) // last, so that this broker does not get to them
	p.Do(peer.Send("/queue/requests", "asked", "reply-to", "/temp-queue/answers"))
	p.Do(peer.Send("/queue/overdue", "due while stopped", "x-delay", "3000"))
	p.Do(peer.Send("/queue/expiring", "expired while stopped", "expiration", "3000"))
}

// A broker passes through the next two states too quickly to be stopped there, so these write the
// records that it would.

func doom(t *testing.T, store *journal.Store, state *ledger.Ledger) {
	q, _ := declaration(t, state, "doomed")
	q.Deleted = true
	var b record.Builder
	b.Declare(&q)
	write(t, store, &b)
	check(t, store.Replay(store.Last().Index))
}

func leaveUnapplied(t *testing.T, store *journal.Store, state *ledger.Ledger) {
	q, position := declaration(t, state, "unapplied")
	m := record.Message{Epoch: store.Last().Term, Number: position + 1, Timestamp: 1, Priority: queue.DefaultPriority, Body: []byte("only in the log")}
	var b record.Builder
	b.Store(&record.Stored{Number: m.Number, Rank: record.Priorities - 1 - queue.DefaultPriority, Queues: []uint64{q.ID}, Size: m.Size()}, &m)
	write(t, store, &b)
}

func declaration(t *testing.T, state *ledger.Ledger, name string) (_ record.Declaration, position uint64) {
	contents, err := state.Watch()
	check(t, err)
	defer state.Unwatch()
	for _, q := range contents.Queues {
		if q.Name == name {
			return q.Declaration, contents.Meta.Position
		}
	}
	t.Fatalf("no queue %q", name)
	return record.Declaration{}, 0
}

func write(t *testing.T, store *journal.Store, b *record.Builder) {
	last := store.Last()
	check(t, store.Write([]journal.Stored{{Index: last.Index + 1, Term: last.Term, Data: b.Take()[0]}}, true))
}
