//go:build overload && linux

package overload

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

// diskMiB leaves some room for messages, beside the ballast, min-free-disk and write-ahead logs.
const diskMiB = 832

// mount puts a node's data directory on a file system of its own, and returns where that is.
func mount(t *testing.T, n *process.Node, args ...string) string {
	if os.Getuid() != 0 {
		t.Skip("only root may mount a file system")
	}
	dir := t.TempDir()
	if out, err := exec.Command("mount", append(args, dir)...).CombinedOutput(); err != nil {
		process.Missing(t, "mount", fmt.Errorf("mounting is not allowed here: %w: %s", err, out))
	}
	t.Cleanup(func() {
		n.Kill()
		run(t, "umount", dir)
	})
	n.Dir = filepath.Join(dir, "data")
	return dir
}

func mountSmall(t *testing.T, n *process.Node) string {
	return mount(t, n, "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", diskMiB), "tmpfs")
}

func mountExt4(t *testing.T, n *process.Node) string {
	image := filepath.Join(t.TempDir(), "image")
	run(t, process.NeedTool(t, "e2fsprogs", "mkfs.ext4"), "-q", "-m", "0", image, fmt.Sprintf("%dM", diskMiB+64))
	return mount(t, n, "-o", "loop", image)
}

// orders are numbered messages, each with a body of its own.
type orders struct{ confirmed, drained int }

// plenty of orders are more than a memtable holds.
const plenty = 200

func orderBody(number int) []byte {
	body := make([]byte, 200<<10)
	_, _ = rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)}).Read(body) // it cannot fail
	return body
}

func (o *orders) send(p *peer.Peer) error {
	err := p.Confirm(peer.Send("orders", orderBody(o.confirmed)))
	if err == nil {
		o.confirmed++
	}
	return err
}

func (o *orders) sendSome(t *testing.T, p *peer.Peer, count int) {
	t.Helper()
	for range count {
		check(t, o.send(p))
	}
}

func (o *orders) sendUntilRefused(t *testing.T, address string) {
	t.Helper()
	var err error
	for p := peer.Connect(t, address); err == nil; {
		err = o.send(p)
	}
	if !peer.RefusedFor(err, "disk-full") || o.confirmed < plenty {
		t.Fatalf("after %d messages: %v", o.confirmed, err)
	}
	t.Logf("full after %d messages", o.confirmed)
}

// drain consumes every confirmed message, in order.
func (o *orders) drain(t *testing.T, address string) {
	t.Helper()
	p := peer.Connect(t, address)
	check(t, p.Confirm(peer.Subscribe("orders", "ack", "client-individual", "prefetch-count", "20")))
	for ; o.drained < o.confirmed; o.drained++ {
		f, err := p.Await(protocol.Message)
		if check(t, err); !bytes.Equal(f.Body, orderBody(o.drained)) {
			t.Fatalf("message %d of %d is not as it was sent", o.drained, o.confirmed)
		}
		check(t, p.Printf("ACK\nid:%s\n\n\x00", stompconn.Header(f, "ack")))
	}
	check(t, p.Ask(protocol.Receipt, "DISCONNECT\nreceipt:r\n\n\x00"))
}

// serviceReturns also shows that nothing that was refused was stored: it would come first.
func (o *orders) serviceReturns(t *testing.T, address string) {
	t.Helper()
	process.Eventually(t, "sends are accepted again", func() bool {
		p := peer.Connect(t, address)
		defer p.Close()
		err := p.Confirm(peer.Send("orders", "again"))
		if !peer.RefusedFor(err, "disk-full") {
			check(t, err)
		}
		return err == nil
	})
	p := peer.Connect(t, address)
	check(t, p.Confirm(peer.Subscribe("orders")))
	f, err := p.Await(protocol.Message)
	if check(t, err); string(f.Body) != "again" {
		t.Fatal("a message that was refused or acked is in the queue")
	}
	check(t, p.Ask(protocol.Receipt, "DISCONNECT\nreceipt:r\n\n\x00"))
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			t.Parallel()
			n, o := process.New(t), new(orders)
			mountSmall(t, n)
			n.Restart()
			if o.sendUntilRefused(t, n.Addr); restart {
				n.Restart()
				o.sendUntilRefused(t, n.Addr)
			}
			o.drain(t, n.Addr)
			o.serviceReturns(t, n.Addr)
		})
	}
}

func TestAFullDiskInAPair(t *testing.T) {
	t.Parallel()
	for role, name := range map[string]string{"live": "a", "backup": "b"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			pair, o := process.NewCluster(t, []string{"a", "b", process.Witness}), new(orders)
			small := pair.Node(name)
			mountSmall(t, small)
			pair.Start()
			small.WaitRole(role)
			o.sendUntilRefused(t, pair.Live().Addr)
			small.Restart()
			pair.WaitFailoverReady()
			o.drain(t, pair.Live().Addr)
			o.serviceReturns(t, pair.Live().Addr)
			pair.WaitFailoverReady()
		})
	}
}

// takeAllSpace is another program that fills a disk to its last block.
func takeAllSpace(t *testing.T, dir string) (path string) {
	f, err := os.CreateTemp(dir, "other")
	check(t, err)
	defer f.Close()
	var size int64
	for step := int64(64 * mib); step >= 4<<10; {
		if err := syscall.Fallocate(int(f.Fd()), 0, size, step); errors.Is(err, syscall.ENOSPC) {
			step /= 2
		} else {
			check(t, err)
			size += step
		}
	}
	return f.Name()
}

func TestADiskThatAnotherProgramFills(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string]func(*testing.T, *process.Node) string{"tmpfs": mountSmall, "ext4": mountExt4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, o := process.New(t), new(orders)
			dir := mount(t, n)
			n.Restart()
			o.sendSome(t, peer.Connect(t, n.Addr), plenty)
			n.Pause() // or it might give up its ballast in time for that to be taken too
			other := takeAllSpace(t, dir)
			n.Resume()
			o.sendUntilRefused(t, n.Addr)
			n.Restart()
			o.sendUntilRefused(t, n.Addr)
			o.drain(t, n.Addr)
			check(t, os.Remove(other))
			o.serviceReturns(t, n.Addr)
		})
	}
}

// failSyncs makes every sync of a node fail from now on. fired waits for the node's end, and says
// whether one did.
func failSyncs(t *testing.T, n *process.Node) (fired func() bool) {
	trace := filepath.Join(t.TempDir(), "trace")
	cmd := process.Command(t, process.NeedTool(t, "strace", "strace"), "-f", "-p", strconv.Itoa(n.PID()), "-o", trace,
		"-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO")
	said, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	var first [200]byte
	if size, _ := said.Read(first[:]); !bytes.Contains(first[:size], []byte("attached")) {
		process.Missing(t, "strace", fmt.Errorf("tracing is not allowed here: %s", first[:size]))
	}
	return func() bool {
		if n.Wait() == 0 {
			t.Error("the node ended as if all were well")
		}
		_ = cmd.Wait() // it ends with the node
		calls, err := os.ReadFile(trace)
		check(t, err)
		return strings.Contains(string(calls), "(INJECTED)")
	}
}

func TestAFailedSyncGivesNoReceipt(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 16 * mib} { // the larger needs a new write-ahead log
		n, o := process.Start(t), new(orders)
		p := peer.Connect(t, n.Addr)
		o.sendSome(t, p, 3)
		fired := failSyncs(t, n)
		if p.Confirm(peer.Send("unknown", largest[:size])) == nil {
			t.Fatal("a receipt for a message whose sync failed")
		}
		if !fired() {
			t.Fatal("no sync failed")
		}
		n.WaitLog("the disk failed", "input/output error")
		n.Restart()
		o.drain(t, n.Addr)
	}
}

func TestAFailedSyncOnTheLiveNodeEndsInATakeover(t *testing.T) {
	t.Parallel()
	live, backup := process.StartPair(t).Roles()
	p, o := peer.Connect(t, live.Addr), new(orders)
	o.sendSome(t, p, 3)
	fired := failSyncs(t, live)
	if o.send(p) == nil {
		t.Fatal("a receipt for a message that only the backup has synced")
	}
	if !fired() {
		t.Fatal("no sync failed")
	}
	backup.WaitRole("live")
	o.drain(t, backup.Addr)
}

func TestAStalledDiskOnTheLiveNodeEndsInATakeover(t *testing.T) {
	t.Parallel()
	pair, o := process.NewCluster(t, []string{"a", "b", process.Witness}), new(orders)
	live, backup := pair.Node("a"), pair.Node("b")
	dir, fsfreeze := mountExt4(t, live), process.NeedTool(t, "util-linux", "fsfreeze")
	pair.Start()
	live.WaitRole("live")
	p := peer.Connect(t, live.Addr)
	o.sendSome(t, p, 3)

	run(t, fsfreeze, "--freeze", dir)
	thaw := sync.OnceFunc(func() { run(t, fsfreeze, "--unfreeze", dir) })
	t.Cleanup(thaw)
	if p.Confirm(peer.Send("unknown", "")) == nil {
		t.Fatal("a receipt from a node whose disk is frozen")
	}
	backup.WaitRole("live")
	o.sendSome(t, peer.Connect(t, backup.Addr), 3)

	thaw()
	pair.WaitFailoverReady()
	backup.Kill()
	live.WaitRole("live")
	o.drain(t, live.Addr)
}
