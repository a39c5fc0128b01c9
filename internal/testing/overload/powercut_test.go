//go:build overload && linux

package overload

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

// loopDisk is a disk of the test's own, which holds one node's data directory.
type loopDisk struct {
	*process.Disk
	node *process.Node
}

func newLoopDisk(t *testing.T, n *process.Node) loopDisk {
	if os.Getuid() != 0 {
		t.Skip("only root may mount a file system")
	}
	disk, err := process.NewDisk(filepath.Join(t.TempDir(), "disk"))
	if err != nil {
		process.Missing(t, "e2fsprogs mount", err)
	}
	t.Cleanup(func() {
		n.Kill()
		check(t, disk.Unmount())
	})
	n.Dir = filepath.Join(disk.Dir, "data")
	return loopDisk{disk, n}
}

func (d loopDisk) cutPower(t *testing.T) {
	t.Helper()
	d.node.Kill()
	check(t, d.CutPower())
}

// expectDirectLog keeps the test from passing on the page cache, which other tests cover.
func expectDirectLog(t *testing.T, n *process.Node) {
	t.Helper()
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", n.PID()))
	check(t, err)
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed since
		if !strings.HasSuffix(target, ".log") {
			continue
		}
		info, err := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1))
		check(t, err)
		var position, flags int
		_, err = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags)
		check(t, err)
		if flags&unix.O_DIRECT != 0 {
			return
		}
	}
	t.Fatal("the node has no write-ahead log open with O_DIRECT")
}

// expectAllKept wants every confirmed order in the queue. It puts another behind them, so that it
// need not wait for one that is lost.
func (o *orders) expectAllKept(t *testing.T, address string) {
	t.Helper()
	p := peer.Connect(t, address)
	defer p.Close()
	check(t, p.Confirm(peer.Send("orders", "end")))
	check(t, p.Confirm(peer.Subscribe("orders", "ack", "client")))
	for number := range o.confirmed {
		f, err := p.Await(protocol.Message)
		check(t, err)
		if !bytes.Equal(f.Body, orderBody(number)) {
			t.Fatalf("a confirmed message is lost: number %d of %d", number, o.confirmed)
		}
	}
}

// The power fails right after a receipt. A sync of any other file commits ext4's journal, and with
// it a log that was never synced. The node syncs its marker once a second, so one cut could miss the
// fault, and several are made.
func TestAPowerCutOnARealDiskLosesNoReceipt(t *testing.T) {
	t.Parallel()
	for _, count := range []int{3, 20, plenty} {
		t.Run(fmt.Sprint("lone node after ", count), func(t *testing.T) {
			n, o := process.New(t), new(orders)
			disk := newLoopDisk(t, n)
			n.Restart()
			expectDirectLog(t, n)
			o.sendSome(t, peer.Connect(t, n.Addr), count)
			disk.cutPower(t)
			n.Restart()
			o.expectAllKept(t, n.Addr)
		})
	}
	if t.Failed() {
		return // a backup that has lost messages shows it only by never taking over, which takes a minute
	}
	t.Run("backup", func(t *testing.T) {
		pair, o := process.NewCluster(t, []string{"a", "b", process.Witness}, "--allow-solo=false"), new(orders)
		live, backup := pair.Node("a"), pair.Node("b")
		disk := newLoopDisk(t, backup)
		pair.Start()
		live.WaitRole("live")
		expectDirectLog(t, backup)
		o.sendSome(t, peer.Connect(t, live.Addr), 20)
		backup.Kill()
		live.Wipe()
		disk.cutPower(t)
		pair.Start()
		o.expectAllKept(t, pair.Live().Addr)
	})
}
