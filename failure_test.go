package stompd

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/stompd/stompd/internal/server"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

// startOnFailingDisk starts a broker whose syncs fail once failing is set. It calls unlocking
// before the store gives up a lock.
func startOnFailingDisk(t *testing.T, dir string, failing *atomic.Bool, unlocking func()) *Broker {
	cfg, err := Options{Dir: dir}.config()
	check(t, err)
	files := errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind == errorfs.OpFileSyncData {
			return syscall.EIO
		}
		return nil
	}))
	b, err := start(t.Context(), server.Options{Config: cfg, FS: lockHook{files, unlocking}})
	check(t, err)
	return b
}

// lockHook calls unlocking before a lock is given up.
type lockHook struct {
	vfs.FS
	unlocking func()
}

func (fs lockHook) Lock(name string) (io.Closer, error) {
	lock, err := fs.FS.Lock(name)
	return hookedLock{lock, fs.unlocking}, err
}

type hookedLock struct {
	io.Closer
	unlocking func()
}

func (l hookedLock) Close() error {
	l.unlocking()
	return l.Closer.Close()
}

// expectNoReceiptAndTheEnd sends a message that cannot be synced.
func expectNoReceiptAndTheEnd(t *testing.T, b *Broker) {
	if peer.Connect(t, b.Addr()).Confirm(peer.Send("/queue/orders", "order 2")) == nil {
		t.Error("a receipt for a message whose sync failed")
	}
	select {
	case <-b.Done():
	case <-time.After(process.Patience):
		t.Fatal("the broker goes on")
	}
	if err := b.Err(); !errors.Is(err, syscall.EIO) || !strings.Contains(err.Error(), "the disk failed") || !errors.Is(b.Close(), err) {
		t.Errorf("Err is %v, and Close returns %v", err, b.Close())
	}
	for _, address := range []string{b.Addr(), b.HTTPAddr()} {
		l, err := net.Listen("tcp", address)
		check(t, err)
		l.Close()
	}
}

func TestAFailedSyncEndsTheBrokerWithNoReceiptAndTheProgramCanStartAnother(t *testing.T) {
	expectNoLeak(t)
	dir := t.TempDir()
	var failing atomic.Bool
	b := startOnFailingDisk(t, dir, &failing, func() {})
	send(t, b, "order 1")
	failing.Store(true)
	expectNoReceiptAndTheEnd(t, b)
	if got := receive(t, mustStart(t, Options{Dir: dir})); got != "order 1" {
		t.Errorf("got %q", got)
	}
}

// After Pebble's Fatalf, closing the store may never return.
func TestAFailedBrokerEndsEvenIfItsStoreDoesNotClose(t *testing.T) {
	expectNoLeak(t)
	testOver := make(chan struct{})
	defer close(testOver)
	var failing atomic.Bool
	b := startOnFailingDisk(t, t.TempDir(), &failing, func() { <-testOver })
	failing.Store(true)
	expectNoReceiptAndTheEnd(t, b)
}
