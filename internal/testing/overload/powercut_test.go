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

const (
	ext4Shutdown   = 0x8004587d // EXT4_IOC_SHUTDOWN
	ext4NoLogFlush = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

// loopDisk is an ext4 image of the test's own, which holds one node's data directory.
type loopDisk struct {
	node       *process.Node
	image, dir string
}

func newLoopDisk(t *testing.T, n *process.Node) loopDisk {
	image := filepath.Join(t.TempDir(), "image")
	run(t, process.NeedTool(t, "e2fsprogs", "mkfs.ext4"), "-q", image, "2G")
	return loopDisk{node: n, image: image, dir: mount(t, n, "-o", "loop", image)}
}

// cutPower kills the node, drops whatever ext4 has not committed, and mounts what is left.
func (d loopDisk) cutPower(t *testing.T) {
	t.Helper()
	d.node.Kill()
	d.shutDown(t)
	run(t, "umount", d.dir)
	run(t, "mount", "-o", "loop", d.image, d.dir)
}

func (d loopDisk) shutDown(t *testing.T) {
	t.Helper()
	root, err := os.Open(d.dir)
	check(t, err)
	defer root.Close()
	// On any other descriptor, the call would stop a file system that the machine needs.
	check(t, d.backs(root))
	check(t, unix.IoctlSetPointerInt(int(root.Fd()), ext4Shutdown, ext4NoLogFlush))
}

// backs returns nil only if f lies on a loop device, and the file behind that device is the image.
func (d loopDisk) backs(f *os.File) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &stat); err != nil {
		return err
	}
	name, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	if err != nil {
		return fmt.Errorf("%s is not on a loop device: %w", f.Name(), err)
	}
	behind, err := os.Stat(strings.TrimSuffix(string(name), "\n"))
	if err != nil {
		return err
	}
	image, err := os.Stat(d.image)
	if err != nil {
		return err
	}
	if !os.SameFile(behind, image) {
		return fmt.Errorf("%s is not on %s", f.Name(), d.image)
	}
	return nil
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
