//go:build released

package compat

import (
	"context"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/queue"
)

// These tests raise the format themselves, by opening a stopped node's directory in this process.

var raise = [][]byte{journal.RaiseEntry(2)}

const tooNew = "has format 2, and this build reads up to 1"

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "ballast" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}

// wantRefused wants the release to refuse a stopped node's directory, and to change nothing in it.
func wantRefused(t *testing.T, n *process.Node) {
	t.Helper()
	before, logged := filesIn(t, n.Dir), len(n.Log())
	n.Binary = released.binary(t)
	n.Launch()
	if code := n.Wait(); code == 0 || !strings.Contains(n.Log()[logged:], tooNew) {
		t.Fatalf("the release ended with code %d: %s", code, n.Log()[logged:])
	}
	if !maps.Equal(before, filesIn(t, n.Dir)) {
		t.Fatal("the release changed the directory")
	}
	n.Binary = today.binary(t)
}

func TestTheReleaseRefusesFormat2(t *testing.T) {
	t.Parallel()
	n := released.start(t)
	fill(t, released, n)
	n.Stop()
	store, err := journal.Open(journal.Options{Dir: n.Dir, Machine: queue.NewState()})
	check(t, err)
	standby := process.New(t, "--standby")
	standby.Dir = n.Dir
	standby.Binary = released.binary(t)
	standby.Launch()
	standby.WaitRole("standby")

	last := store.Last()
	check(t, store.Write([]journal.Stored{{Index: last.Index + 1, Term: last.Term, Data: raise[0]}}, true)) // and not applied
	if code := standby.Wait(); code == 0 || !strings.Contains(standby.Log(), tooNew) {
		t.Errorf("the standby ended with code %d: %s", code, standby.Log())
	}
	check(t, store.Close())
	wantRefused(t, n)
	today.run(t, "data", "check", "--data", n.Dir)
	n.Restart()
	if _, status := n.Get("/api/v1/status"); !strings.Contains(strings.ReplaceAll(status, " ", ""), `"format":2`) {
		t.Errorf("the status is %s", status)
	}

	file, restored := filepath.Join(t.TempDir(), "backup"), process.New(t)
	today.run(t, "backup", file, "--http", n.HTTP)
	if r := process.RunBinary(t, released.binary(t), "", "restore", file, "--data", restored.Dir); r.Code == 0 || !strings.Contains(r.Stderr, tooNew) {
		t.Errorf("the release's restore gave %+v", r)
	}
	today.run(t, "restore", file, "--data", restored.Dir)
	wantRefused(t, restored)
	restored.Restart()
	verify(t, today, restored)
}

// insider is a member that runs in this process, and leaves its log to the test.
type insider struct {
	*ha.Node
	epochs chan journal.Log
	stop   func()
}

type noBroker struct{}

func (noBroker) Serve(conn net.Conn)   { conn.Close() }
func (noBroker) Stop() error           { return nil }
func (noBroker) Done() <-chan struct{} { return nil }

// takeOver stops a member's process, and runs the member here.
func takeOver(t *testing.T, pair *process.Cluster, n *process.Node) *insider {
	n.Stop()
	n.Binary = today.binary(t)
	members := strings.Split(n.Args[slices.Index(n.Args, "--cluster")+1], ",")
	cfg := ha.Config{Node: pair.Name(n), Members: members, Witness: process.Witness, Secret: process.Secret, CatchUpBytes: 64 << 20}
	node, err := ha.Open(cfg, journal.Options{Dir: n.Dir, Machine: queue.NewState()})
	check(t, err)
	in := &insider{Node: node, epochs: make(chan journal.Log, 100)}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- node.Run(ctx, func(log journal.Log) (ha.Broker, error) {
			in.epochs <- log
			return noBroker{}, nil
		})
	}()
	in.stop = sync.OnceFunc(func() {
		cancel()
		check(t, <-ended)
	})
	t.Cleanup(in.stop)
	return in
}

// lead makes the member live, and returns its log.
func (in *insider) lead(t *testing.T) (log journal.Log) {
	process.Eventually(t, "the member is live, with a failover ready", func() bool {
		s := in.Status()
		if s.FailoverReady && s.Role != "live" {
			_, _ = in.HandOver(s.Node) // the next look shows the outcome
		}
		return s.FailoverReady && s.Role == "live"
	})
	for len(in.epochs) > 0 {
		log = <-in.epochs
	}
	return log
}

// awaitAnswer waits until the member refuses a raise with these words, or for none, allows it.
func (in *insider) awaitAnswer(t *testing.T, words string) {
	t.Helper()
	process.Eventually(t, "the answer is: "+words, func() bool {
		err := in.MayRaiseFormat(2)
		if err == nil {
			return words == ""
		}
		return words != "" && strings.Contains(err.Error(), words)
	})
}

func restartAs(t *testing.T, v version, n *process.Node) {
	if n.Running() {
		n.Stop()
	}
	n.Binary = v.binary(t)
	n.Launch()
}

func TestARaiseWaitsForEveryMember(t *testing.T) {
	t.Parallel()
	pair := released.startPair(t)
	a, b, w := pair.Node("a"), pair.Node("b"), pair.Node(process.Witness)
	fill(t, released, pair.Live())
	in := takeOver(t, pair, a)
	in.awaitAnswer(t, "upgrade b")
	restartAs(t, today, b)
	in.awaitAnswer(t, "upgrade w")
	process.Eventually(t, "the status names the witness", func() bool {
		return strings.Contains(process.Run(t, "", "cluster", "status", "--http", b.HTTP).Stdout, "format 1. w is behind")
	})
	restartAs(t, today, w)
	in.awaitAnswer(t, "")
	restartAs(t, released, b)
	in.awaitAnswer(t, "upgrade b")
	restartAs(t, today, b)
	in.awaitAnswer(t, "")

	log := in.lead(t)
	b.Stop()
	check(t, in.MayRaiseFormat(2)) // it is away, and counts as what it last said
	check(t, log.Append(raise))
	in.stop()
	in = takeOver(t, pair, a)
	in.awaitAnswer(t, "has not heard from member b")
	in.stop()
	wantRefused(t, a)

	a.Launch()
	wantShutOut(t, a, b, "b")
	restartAs(t, today, b)
	pair.Start()
	wantShutOut(t, a, w, "w")
	restartAs(t, today, w)
	pair.Start()
	b.Stop()
	wantRefused(t, b) // it had the entry from the log

	b.Wipe()
	wantShutOut(t, a, b, "b")
	restartAs(t, today, b)
	pair.Start()
	b.Stop()
	wantRefused(t, b) // and now a snapshot
	pair.Start()
	a.Kill()
	b.WaitRole("live")
	verify(t, today, b)
}

// wantShutOut starts a member as the release, and wants both it and a member in format 2 to say why they do not link.
func wantShutOut(t *testing.T, newer, older *process.Node, name string) {
	t.Helper()
	newerFrom, olderFrom := len(newer.Log()), len(older.Log())
	restartAs(t, released, older)
	why := "a writes data format 2, and " + name + " reads up to 1: upgrade " + name
	process.Eventually(t, "both log: "+why, func() bool {
		return strings.Contains(newer.Log()[newerFrom:], why) && strings.Contains(older.Log()[olderFrom:], why)
	})
	if aside, _ := filepath.Glob(filepath.Join(older.Dir, "retired-*")); len(aside) > 0 {
		t.Fatalf("it has set its data aside: %q", aside)
	}
}

// A member may go back between the live node's question and its entry.
func TestARaiseNeverReachesALinkedRelease(t *testing.T) {
	t.Parallel()
	pair := today.startPair(t)
	a, b := pair.Node("a"), pair.Node("b")
	fill(t, today, pair.Live())
	restartAs(t, released, b)
	pair.WaitFailoverReady()
	in := takeOver(t, pair, a)
	check(t, in.lead(t).Append(raise))
	b.WaitLog("upgrade b")
	b.Stop()
	released.run(t, "data", "check", "--data", b.Dir) // which parses the entries that are not applied, too
	in.stop()

	b.Binary = today.binary(t)
	pair.Start()
	a.Kill()
	b.WaitRole("live")
	verify(t, today, b)
}
