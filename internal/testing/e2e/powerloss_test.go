package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
	"github.com/stompd/stompd/session"
)

var powerLossSeeds = flag.Int("power-loss-seeds", 4, "how many data directories lose power, ten times each")

func TestPowerLossKeepsEveryPromise(t *testing.T) {
	for seed := range *powerLossSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if broken := losePowerRepeatedly(t, uint64(seed), true); len(broken) > 0 {
				t.Errorf("%d broken promises, first: %s", len(broken), broken[0])
			}
		})
	}
}

func TestPowerLossBreaksPromisesWithoutTheSync(t *testing.T) {
	t.Parallel()
	broken := losePowerRepeatedly(t, 0, false)
	if all := strings.Join(broken, "\n"); !strings.Contains(all, "is lost") {
		t.Errorf("the check does not notice a log that is never synced; it found %q", all)
	}
}

// losePowerRepeatedly runs each round on what the round before left, until a promise is broken.
func losePowerRepeatedly(t *testing.T, seed uint64, syncs bool) (broken []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	files, stored, confirmed := vfs.NewCrashableMem(), map[string]int{}, 0
	for round := 0; round < 10 && len(broken) == 0; round++ {
		h := &history{before: stored, prefix: fmt.Sprint(round, "-")}
		// Some of the shorter fuses burn down while the broker is still recovering.
		d := &doomedDisk{MemFS: files, syncsLog: syncs, history: h, fuse: 1 + random.IntN(20<<random.IntN(6)), dead: make(chan struct{})}
		d.loss.RNG = rand.New(rand.NewPCG(seed, uint64(round)))
		if syncs { // otherwise Pebble itself would notice the holes, and refuse to open
			d.loss.UnsyncedDataPercent = []int{0, 0, 50, 90}[random.IntN(4)]
		}
		loadUntilPowerFails(t, d)

		files = d.remains
		stored = readAll(t, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: d.loss.RNG}))
		broken = h.check(stored)
		confirmed += h.confirmed
	}
	if confirmed == 0 {
		t.Fatal("nothing was ever confirmed, so nothing was checked")
	}
	return broken
}

// embed runs the broker's own store, engine and sessions on a file system.
func embed(t *testing.T, files vfs.FS) (address string, stop func()) {
	state := queue.NewState()
	// With so little memory, flushes and compactions are under way when the power fails.
	store, err := journal.Open(journal.Options{Dir: "data", FS: files, Machine: state, MemoryBytes: 768 << 10})
	check(t, err)
	log, err := store.Standalone()
	check(t, err)
	engine, err := queue.Start(state, log, queue.DefaultConfig())
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	hub := session.NewHub(session.DefaultConfig())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go hub.Serve(conn, engine)
		}
	}()
	return listener.Addr().String(), func() {
		listener.Close()
		check(t, engine.Stop())
		check(t, store.Close())
	}
}

const inbox, debits, credits = "/queue/in", "/queue/debits", "/queue/credits"

func loadUntilPowerFails(t *testing.T, d *doomedDisk) {
	address, stop := embed(t, d)
	h := d.history
	steps := []func(*peer.Peer) error{h.produce, h.produce, h.transact, h.consume, h.move}
	failed := make(chan error, len(steps))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	for i, step := range steps {
		p := peer.Connect(t, address)
		if i >= 3 {
			p.Do(peer.Consume(inbox, 4))
		}
		workers.Go(func() {
			defer p.Close()
			for {
				if err := step(p); err != nil {
					failed <- err
					return
				}
			}
		})
	}
	select {
	case <-d.dead:
	case err := <-failed:
		t.Fatalf("a client failed while the power was on: %v", err)
	}
}

// readAll counts the copies of each message.
func readAll(t *testing.T, files vfs.FS) map[string]int {
	address, stop := embed(t, files)
	defer stop()
	p := peer.Connect(t, address)
	defer p.Close()
	stored := map[string]int{}
	for _, name := range []string{inbox, debits, credits} {
		p.Do(peer.Send(name, "end"), peer.Consume(name, 0))
		for {
			f, err := p.NextMessage()
			check(t, err)
			if string(f.Body) == "end" {
				break
			}
			if id := f.Header("name"); string(f.Body) != bodyOf(id) {
				t.Fatalf("message %s came back with another body", id)
			}
			stored[f.Header("name")]++
		}
	}
	return stored
}

func bodyOf(name string) string { return strings.Repeat(name, 200) }

func (h *history) produce(p *peer.Peer) error {
	w := h.begin("", 3, false)
	return h.finish(w, p.Confirm(w.frame(0, inbox), w.frame(1, inbox), w.frame(2, inbox)))
}

func (h *history) consume(p *peer.Peer) error {
	input, err := p.NextMessage()
	if err != nil {
		return err
	}
	w := h.begin(input.Header("name"), 0, false)
	return h.finish(w, p.Confirm(peer.Ack(input)))
}

func (h *history) transact(p *peer.Peer) error { return h.commit(p, "") }

func (h *history) move(p *peer.Peer) error {
	input, err := p.NextMessage()
	if err != nil {
		return err
	}
	return h.commit(p, input.Header("name"), peer.Ack(input, "transaction", "t"))
}

func (h *history) commit(p *peer.Peer, input string, acks ...*peer.Frame) error {
	w := h.begin(input, 2, true)
	frames := append([]*peer.Frame{peer.New(protocol.Begin, "transaction", "t")}, acks...)
	return h.finish(w, p.Confirm(append(frames,
		w.frame(0, debits, "transaction", "t"),
		w.frame(1, credits, "transaction", "t"),
		peer.New(protocol.Commit, "transaction", "t"))...))
}
