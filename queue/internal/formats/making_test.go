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

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/process"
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
	dial(t, c.Live().Addr).send("/queue/replicated", "in the log of each member")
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

// makeSurvivor leaves one small message in an entry that is otherwise waste, and enough of that to
// have it copied out. A snapshot then leaves the dead bytes behind.
func makeSurvivor(t *testing.T, n *process.Node) {
	p := dial(t, n.Addr)
	p.do(frame.BEGIN, "", "transaction", "t")
	p.send("/queue/survivor", "copied out of its entry", "transaction", "t")
	for range 5 {
		p.send("/queue/waste", strings.Repeat("x", 8<<20), "transaction", "t")
	}
	p.do(frame.COMMIT, "", "transaction", "t")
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
	subscriber := dial(t, n.Addr, "client-id", "shop")
	subscriber.do(frame.SUBSCRIBE, "", "id", "1", "destination", "/topic/prices.#", "durable-subscription-name", "dear", "selector", "amount > 10")
	subscriber.do(frame.DISCONNECT, "")

	p := dial(t, n.Addr)
	p.send("/topic/prices.tea", "cheap", "amount", "1")
	p.send("/topic/prices.tea", "dear", "amount", "11")
	p.do(frame.BEGIN, "", "transaction", "t")
	for _, body := range []string{"settled", "first", "bin\x00\xffary"} {
		p.send("/queue/plain", body, "note", "a:b\nc", "transaction", "t")
	}
	p.do(frame.COMMIT, "", "transaction", "t")
	p.settle("/queue/plain", frame.ACK)
	for _, priority := range []string{"0", "9", "4"} {
		p.send("/queue/priorities", "p"+priority, "priority", priority)
	}
	p.send("/queue/delayed", "later", "AMQ_SCHEDULED_TIME", fmt.Sprint(farOff.UnixMilli()))
	p.send("/queue/expiring", "lasting", "expires", fmt.Sprint(farOff.UnixMilli()))
	for _, body := range []string{"a1", "b1", "a2"} {
		p.send("/queue/groups", body, "JMSXGroupID", body[:1])
	}
	for _, body := range []string{"a1", "b1", "a2"} {
		p.send("/queue/last-value", body, "_AMQ_LVQ_NAME", body[:1])
	}
	p.send("/queue/rejected", "dead")
	p.settle("/queue/rejected", frame.NACK, "requeue", "false")
	p.send("/queue/backing-off", "failed once")
	p.settle("/queue/backing-off", frame.NACK)
	p.send("/queue/ids", "consumed", "dedup-id", "one")
	p.settle("/queue/ids", frame.ACK)
	p.send("/queue/ids", "waiting", "dedup-id", "two")
	p.send("/queue/paused", "held back")
	call(t, n, api.PauseRoute, api.Named{Destination: "/queue/paused"})
	p.send("/queue/doomed", "never seen again")
	p.send("/queue/unapplied", "applied")
	p.send("/queue/returned", "seen once")
	p.take("/queue/returned")
	p.do(frame.DISCONNECT, "")

	p = dial(t, n.Addr) // last, so that this broker does not get to them
	p.send("/queue/requests", "asked", "reply-to", "/temp-queue/answers")
	p.send("/queue/overdue", "due while stopped", "x-delay", "3000")
	p.send("/queue/expiring", "expired while stopped", "expiration", "3000")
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
