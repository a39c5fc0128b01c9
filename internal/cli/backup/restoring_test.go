package backup

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
)

func takeBackup(t *testing.T, n *process.Node) (file string) {
	file = filepath.Join(t.TempDir(), "backup")
	succeed(t, "backup", file, "--http", n.HTTP)
	return file
}

func TestABackupUnderLoadFoundsANewCluster(t *testing.T) {
	t.Parallel()
	old := process.StartPair(t)
	ctx := patient(t) // only now: the start may have waited for a build
	producer, err := dial(ctx, t, old.Addrs()...)
	check(t, err)
	var receipted atomic.Int64
	var stop atomic.Bool
	failed := make(chan error, 1)
	go func() {
		var err error
		for i := 0; err == nil && !stop.Load(); i++ {
			if err = producer.Send(ctx, order(i)); err == nil {
				receipted.Add(1)
			}
		}
		failed <- err
	}()
	_, replica := old.Roles()
	process.Eventually(t, "there is load", func() bool { return receipted.Load() >= 50 })
	before := int(receipted.Load())
	file := takeBackup(t, replica)
	stop.Store(true)
	check(t, <-failed)

	fresh := process.NewCluster(t, []string{"a", "b", process.Witness})
	succeed(t, "restore", file, "--data", fresh.Node("b").Dir)
	succeed(t, "data", "check", "--data", fresh.Node("b").Dir)
	fresh.Start()
	fresh.Node("b").Kill() // so that the copy which the founder gave is the one that answers
	count, err := consume(ctx, t, fresh.Addrs()...)
	if err != nil || count < before {
		t.Fatalf("%d orders were receipted before the backup, and %d are in it; error: %v", before, count, err)
	}
	total := int(receipted.Load())
	c, err := dial(ctx, t, fresh.Addrs()...)
	check(t, err)
	for _, i := range []int{0, count - 1, total} {
		confirm, err := c.SendAsync(ctx, order(i))
		check(t, err)
		if check(t, confirm.Wait(ctx)); confirm.Duplicate() != (i < count) {
			t.Errorf("order %d, with %d restored: duplicate is %v", i, count, confirm.Duplicate())
		}
	}
}

// talk writes frames on a new connection, and returns all that comes back.
func talk(t *testing.T, n *process.Node, frames string) string {
	p, err := peer.Dial(t, n.Addr)
	check(t, err)
	defer p.Close()
	check(t, p.Printf("CONNECT\naccept-version:1.2\nwant-position:true\n\n\x00%sDISCONNECT\nreceipt:end\n\n\x00", frames))
	answer, err := io.ReadAll(p)
	check(t, err)
	return string(answer)
}

func TestEpochsAndPositionsNeverComeAgain(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	produce(t, 0, 1, 1, n.Addr)
	file := takeBackup(t, n)
	position := func() string {
		return regexp.MustCompile(`journal-position:(\d+)`).FindStringSubmatch(talk(t, n, ""))[1]
	}
	resend := func(queue, id, since string) string {
		return talk(t, n, fmt.Sprintf("SEND\ndestination:%s\ndedup-id:%s\nresent-since:%s\nreceipt:r\n\n\x00", queue, id, since))
	}
	for range 2 { // the second time, what is lost is the life of the first restore
		n.Restart()
		produce(t, 1, 20, 20, n.Addr)
		lostEpoch, lostPosition := n.Status().Epoch, position()
		n.Wipe()
		succeed(t, "restore", file, "--data", n.Dir)
		n.Restart()
		if epoch := n.Status().Epoch; epoch <= lostEpoch {
			t.Errorf("epoch %d follows %d, so old ack tokens would come again", epoch, lostEpoch)
		}
		for _, queue := range []string{orders, "/queue/new"} {
			if answer := resend(queue, "lost", lostPosition); !strings.Contains(answer, "outcome-unknown") {
				t.Errorf("a resend across the restore got %q", answer)
			}
			if answer := resend(queue, "new", position()); !strings.Contains(answer, "receipt-id:end") || strings.Contains(answer, "duplicate") {
				t.Errorf("a resend since the restore got %q", answer)
			}
		}
		if answer := resend(orders, order(0).DuplicateID, lostPosition); !strings.Contains(answer, "duplicate:true") {
			t.Errorf("a resend of what the backup holds got %q", answer)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	produce(t, 0, stock, stock, n.Addr)
	file := takeBackup(t, n)
	refuse(t, "--overwrite", "backup", file, "--http", n.HTTP)
	refuse(t, "in use", "restore", file, "--data", n.Dir)
	refuse(t, "in use", "data", "check", "--data", n.Dir)
	n.Stop()
	refuse(t, "not empty", "restore", file, "--data", n.Dir)
	refuse(t, "not empty", "restore", file, "--data", filepath.Dir(file))

	whole, dir := readFiles(t, filepath.Dir(file)), filepath.Join(t.TempDir(), "data")
	refuse(t, "no data", "data", "check", "--data", dir)
	data := whole["backup"]
	for _, spoilt := range []string{whole.with("flipped", "backup", 4*len(data))["backup"], data[:len(data)-1], data + "x", ""} {
		if r := process.Run(t, spoilt, "restore", "-", "--data", dir); r.Code == 0 || !strings.Contains(r.Stderr, "not a whole backup") {
			t.Errorf("a damaged copy gave %+v", r)
		}
	}

	cutOff := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, data[:len(data)/2]) }))
	defer cutOff.Close()
	refuse(t, "No backup was made", "backup", file, "--overwrite", "--http", cutOff.URL)
	if left := readFiles(t, filepath.Dir(file)); len(left) != 1 || left["backup"] != data {
		t.Errorf("a failed backup left %d files, or spoilt the old one", len(left))
	}

	killed := process.Command(t, process.Binary(t), "restore", "-", "--data", dir)
	in, err := killed.StdinPipe()
	check(t, err)
	check(t, killed.Start())
	_, err = io.WriteString(in, data[:len(data)-1])
	check(t, err)
	process.Eventually(t, "the restore has begun", func() bool {
		_, err := os.Stat(filepath.Join(dir, "db-000001"))
		return err == nil
	})
	_, _ = killed.Process.Kill(), killed.Wait()
	refuse(t, "run stompd restore again", "serve", "--data", dir, "--listen", n.Addr, "--http", n.HTTP)
	succeed(t, "restore", file, "--data", dir)
	n.Dir = dir
	n.Restart()
	expectOrders(t, stock, n.Addr)
}

func TestAStalledDownloadHoldsUpNothing(t *testing.T) {
	t.Parallel()
	c := process.StartPair(t)
	ctx := patient(t) // only now: the start may have waited for a build
	producer, err := dial(ctx, t, c.Addrs()...)
	check(t, err)
	for range 3 { // more than sockets hold
		check(t, producer.Send(ctx, client.Message{Destination: orders, Body: make([]byte, 8<<20)}))
	}
	live, replica := c.Roles()
	var stalled []io.Reader
	for _, n := range []*process.Node{live, replica} {
		response, err := http.Get("http://" + n.HTTP + "/api/v1/backup")
		check(t, err)
		defer response.Body.Close()
		stalled = append(stalled, response.Body)
	}
	refuse(t, "already being taken", "backup", "-", "--http", live.HTTP)
	start := time.Now()
	live.Stop()
	replica.WaitRole("live")
	if took := time.Since(start); took > stallTimeout/2 {
		t.Errorf("the stop and takeover waited %v", took)
	}
	for _, body := range stalled {
		if journal.VerifyBackup(body) == nil {
			t.Error("a copy that was cut off passes for whole")
		}
	}
}

func TestABackupNeedsTheAdminRightOnEverything(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	users, password := filepath.Join(dir, "users"), filepath.Join(dir, "password")
	check(t, os.WriteFile(password, []byte("a long password\n"), 0o600))
	for name, pattern := range map[string]string{"root": "#", "clerk": orders} {
		if r := process.Run(t, "a long password\n", "passwd", name, "--users", users, "--admin", pattern); r.Code != 0 {
			t.Fatal(r.Stderr)
		}
	}
	n := process.Start(t, "--users", users)
	refuse(t, "--user", "backup", "-", "--http", n.HTTP)
	refuse(t, "admin right on #", "backup", "-", "--http", n.HTTP, "--user", "clerk", "--password-file", password)
	succeed(t, "backup", "-", "--http", n.HTTP, "--user", "root", "--password-file", password)
	n.WaitLog(`"action":"backup"`, `"user":"root"`)
}
