package ha

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/process"
)

// hoarder is a Machine that holds every entry.
type hoarder struct{ noMachine }

func (hoarder) Holds(uint64) (bool, error)                             { return true, nil }
func (hoarder) Apply(*pebble.Batch, []journal.Entry) ([]uint64, error) { return nil, nil }

// idleBroker leaves the log to the test.
type idleBroker struct{}

func (idleBroker) Serve(conn net.Conn)   { conn.Close() }
func (idleBroker) Stop() error           { return nil }
func (idleBroker) Done() <-chan struct{} { return nil }

// startPair runs a pair in this process, on the disks given, and yields the log of each epoch.
func startPair(t testing.TB, options func(name string) journal.Options) <-chan journal.Log {
	var members []string
	names := []string{"a", "b", "w"}
	for _, name := range names {
		members = append(members, name+"="+process.Address(t))
	}
	epochs := make(chan journal.Log, 100)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	for _, name := range names {
		n, err := Open(Config{Node: name, Members: members, Witness: "w", Secret: "s", ForbidSolo: true, CatchUpBytes: 64 << 20}, options(name))
		if err != nil {
			t.Fatal(err)
		}
		running.Go(func() {
			if err := n.Run(ctx, func(log journal.Log) (Broker, error) {
				epochs <- log
				return idleBroker{}, nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	return epochs
}

// The simulator's disks are models. This shows that the real ones are synced when the model's are.
func TestAppendReturnsOnlyOnceBothDisksHaveSynced(t *testing.T) {
	others := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, others) })
	disks := map[string]*vfs.MemFS{"a": vfs.NewCrashableMem(), "b": vfs.NewCrashableMem(), "w": vfs.NewCrashableMem()}
	options := func(disk vfs.FS) journal.Options { return smallStore(disk, hoarder{}) }
	epochs := startPair(t, func(name string) journal.Options { return options(disks[name]) })
	log := <-epochs
	for i := range 10 {
		payload := fmt.Appendf(nil, "payload %d", i)
		for errors.Is(log.Append([][]byte{payload}), journal.ErrEpochOver) {
			log = <-epochs
		}
		for _, name := range []string{"a", "b"} {
			if !survives(t, options(disks[name].CrashClone(vfs.CrashCloneCfg{})), payload) {
				t.Fatalf("a power loss on %s would lose %q", name, payload)
			}
		}
	}
}

func TestEachFlightIsDurableOnlyOnceBothDisksHaveSyncedIt(t *testing.T) {
	disks := map[string]*vfs.MemFS{"a": vfs.NewCrashableMem(), "b": vfs.NewCrashableMem(), "w": vfs.NewCrashableMem()}
	options := func(disk vfs.FS) journal.Options { return smallStore(disk, hoarder{}) }
	epochs := startPair(t, func(name string) journal.Options { return options(disks[name]) })
	log := (<-epochs).(journal.OverlappingLog)
	payload := func(i int) []byte { return fmt.Appendf(nil, "payload %d", i) }
	for first := 0; first < 12; first += 4 {
		var flights []journal.Flight
		for i := range 4 {
			f, err := log.Start([][]byte{payload(first + i)})
			if err != nil {
				t.Fatal(err)
			}
			flights = append(flights, f)
		}
		for i, f := range flights {
			if errors.Is(f.Durable(), journal.ErrEpochOver) {
				log = (<-epochs).(journal.OverlappingLog)
				break
			}
			a := disks["a"].CrashClone(vfs.CrashCloneCfg{})
			b := disks["b"].CrashClone(vfs.CrashCloneCfg{})
			if !survives(t, options(a), payload(first+i)) || !survives(t, options(b), payload(first+i)) {
				t.Fatalf("a power loss would lose %q", payload(first+i))
			}
		}
	}
}

// reader is a hoarder that lends the test its Source.
type reader struct {
	hoarder
	journal.Source
}

func (r *reader) Load(src journal.Source) error {
	r.Source = src
	return nil
}

func survives(t *testing.T, options journal.Options, payload []byte) bool {
	entries := &reader{}
	options.Machine = entries
	store, err := journal.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if who, _, err := readMember(store); who.ID == 0 || err != nil {
		t.Fatalf("after a power loss the directory is no member's: %v", err)
	}
	return entries.holds(store.Last().Index, payload)
}

// holds reports whether some entry up to last is the payload.
func (r *reader) holds(last uint64, payload []byte) bool {
	for index := last; index > 0; index-- {
		if data, _ := r.ReadEntry(index); bytes.Equal(data, payload) {
			return true
		}
	}
	return false
}
