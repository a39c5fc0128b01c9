package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

var pairNames = []string{"a", "b", process.Witness}

const orders = "/queue/orders"

func order(i int) string { return fmt.Sprintf("order number %d %s", i, strings.Repeat(".", 1000)) }

// sendOrders sends the orders from lo up to hi through a node. Their ids make it safe to start again
// when a busy machine has caused an election.
func sendOrders(t *testing.T, n *process.Node, lo, hi int) {
	t.Helper()
	var frames []*peer.Frame
	for i := lo; i < hi; i++ {
		frames = append(frames, peer.Send(orders, order(i), "_AMQ_DUPL_ID", fmt.Sprint(i)))
	}
	n.WaitUntil("confirms the orders", func() bool {
		p, err := peer.TryConnect(t, n.Addr)
		return err == nil && p.Confirm(frames...) == nil && p.Close() == nil
	})
}

// expectOrders checks that the queue holds the orders from 0 up to count and no more, and leaves them.
func expectOrders(t *testing.T, n *process.Node, count int) {
	t.Helper()
	var bodies []string
	n.WaitUntil("shows its orders", func() bool {
		bodies = nil
		p, err := peer.TryConnect(t, n.Addr)
		if err != nil {
			return false
		}
		defer p.Close()
		if p.Confirm(peer.New(protocol.Subscribe, "id", "0", "destination", orders, "browser", "true")) != nil {
			return false
		}
		for f, err := p.NextMessage(); err == nil; f, err = p.NextMessage() {
			if f.Header("browser") == "end" {
				return true
			}
			bodies = append(bodies, string(f.Body))
		}
		return false
	})
	for i, body := range bodies {
		if body != order(i) {
			t.Fatalf("message %d is %.20q", i, body)
		}
	}
	if len(bodies) != count {
		t.Fatalf("the queue holds %d orders, want %d", len(bodies), count)
	}
}

// makeLive hands over to a node, and waits until it could hand over in its turn.
func makeLive(t *testing.T, c *process.Cluster, n *process.Node) {
	t.Helper()
	n.WaitUntil("is made live", func() bool {
		return process.Run(t, "", "cluster", "handover", c.Name(n), "--http", n.HTTP).Code == 0
	})
	c.WaitFailoverReady()
}

func TestAnyStartOrderFormsACluster(t *testing.T) {
	for _, startOrder := range []string{"wba", "awb"} {
		t.Run(startOrder, func(t *testing.T) {
			t.Parallel()
			c := process.NewCluster(t, pairNames)
			for _, name := range strings.Split(startOrder, "") {
				if c.Node("a").Status().Role == "live" {
					t.Fatal("a was live before all had met")
				}
				c.Node(name).Launch()
				c.Node(name).WaitLog("listening for the cluster")
			}
			c.WaitFailoverReady()
			c.Node("a").WaitLog("sending a snapshot") // it was the founder
			if code, _ := c.Node("w").Get("/readyz"); code != 503 || c.Node("w").Status().Role != "witness" {
				t.Errorf("the witness has role %q, and /readyz gives %d", c.Node("w").Status().Role, code)
			}
		})
	}
}

func TestBackupCatchesUp(t *testing.T) {
	for name, budget := range map[string]string{"by log": "64MiB", "by snapshot": "10KiB"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := process.StartPair(t, "--catch-up-size", budget)
			a, b := c.Node("a"), c.Node("b")
			sendOrders(t, a, 0, 10)
			b.Stop()
			for i := 10; i < 3000; i += 299 {
				sendOrders(t, a, i, i+299)
			}
			a.Restart() // so that the entries come from its disk
			before := strings.Count(b.Log(), "installed a snapshot")
			c.Start()
			makeLive(t, c, a)
			a.Kill()
			expectOrders(t, b, 3000)
			if used := strings.Count(b.Log(), "installed a snapshot") > before; used != (name == "by snapshot") {
				t.Errorf("a snapshot was used: %v", used)
			}
			if file := findText(t, c.Node("w").Dir, "order number"); file != "" || findText(t, b.Dir, "order number") == "" {
				t.Errorf("bodies must be on the backup's disk and not on the witness's, but the witness has %q", file)
			}
		})
	}
}

// findText returns a file under dir that holds text. The ballast is all zeros, and large.
func findText(t *testing.T, dir, text string) (found string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Name() == "ballast" {
			return nil
		}
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			found = path
		}
		return nil
	}))
	return found
}

func TestEveryMemberCanBeWipedInTurn(t *testing.T) {
	t.Parallel()
	c := process.StartPair(t)
	sendOrders(t, c.Node("b"), 0, 100)
	for _, n := range c.Nodes {
		n.Wipe()
		c.Start()
	}
	sendOrders(t, c.Node("b"), 50, 150) // the ids have come through too
	expectOrders(t, c.Node("b"), 150)
}

func TestStandaloneGrowsIntoACluster(t *testing.T) {
	t.Parallel()
	lone := process.Start(t)
	sendOrders(t, lone, 0, 100)
	epoch := lone.Status().Epoch
	lone.Kill()
	c := process.NewCluster(t, pairNames)
	a, b := c.Node("a"), c.Node("b")
	b.Dir = lone.Dir
	c.Start()
	if now := b.Status().Epoch; now <= epoch {
		t.Errorf("the epoch went from %d to %d", epoch, now)
	}
	b.Kill()
	sendOrders(t, a, 50, 150)
	expectOrders(t, a, 150)

	lone.Launch()
	if lone.Wait() == 0 || !strings.Contains(lone.Log(), "belongs to a cluster member") {
		t.Error("a member's directory was run alone")
	}
}

func TestFiveNodesSurviveTheLossOfTwo(t *testing.T) {
	t.Parallel()
	c := process.NewCluster(t, []string{"a", "b", "c", "d", "e"}).Start()
	for i := range 2 {
		live := c.Live()
		sendOrders(t, live, 10*i, 10*i+10)
		live.Kill()
	}
	expectOrders(t, c.Live(), 20)
}

func TestPausedLiveNodeConfirmsNothingAfterTheTakeover(t *testing.T) {
	t.Parallel()
	c := process.StartPair(t)
	a, b := c.Node("a"), c.Node("b")
	makeLive(t, c, a)
	sendOrders(t, a, 0, 10)
	direct, relayed := peer.Connect(t, a.Addr), peer.Connect(t, b.Addr)
	a.Pause()
	b.WaitRole("live")
	expectSilentClose(t, relayed)
	sendOrders(t, b, 10, 20)

	check(t, direct.Put(peer.Send(orders, "too late", "receipt", "r")))
	a.Resume()
	expectSilentClose(t, direct)
	c.WaitFailoverReady()
	b.Kill()
	expectOrders(t, a, 20)
}

// expectSilentClose demands that the connection ends, with no RECEIPT or ERROR first.
func expectSilentClose(t *testing.T, p *peer.Peer) {
	t.Helper()
	f, err := p.Frames.Read()
	if err == nil || os.IsTimeout(err) {
		t.Fatalf("want the connection closed, got %v, %v", f, err)
	}
}

func TestSIGTERMReturnsMessagesAndHandsOver(t *testing.T) {
	t.Parallel()
	c := process.StartPair(t)
	a, b := c.Node("a"), c.Node("b")
	makeLive(t, c, a)
	sendOrders(t, a, 0, 1)
	consumer := peer.Connect(t, b.Addr)
	consumer.Take(orders)
	a.Stop()
	expectSilentClose(t, consumer)
	a.WaitLog("handing over")
	if again := peer.Connect(t, b.Addr).Take(orders); again.Header("redelivered") != "true" {
		t.Errorf("the message came back with %v", again)
	}
}

func TestBackupRelaysClients(t *testing.T) {
	t.Parallel()
	c := process.StartTrio(t)
	makeLive(t, c, c.Node("a"))
	a, b := c.Node("a"), c.Node("b")

	t.Run("over WebSocket", func(t *testing.T) {
		socket, _, err := websocket.Dial(t.Context(), "ws://"+b.Addr, nil) //nolint:bodyclose // the library owns it
		check(t, err)
		p := peer.Over(t, websocket.NetConn(t.Context(), socket, websocket.MessageText))
		check(t, p.LogIn())
		p.Do(peer.Send(orders, order(0)))
		expectOrders(t, a, 1)
	})
	t.Run("with a large body", func(t *testing.T) {
		p, body := peer.Connect(t, b.Addr), strings.Repeat("large", 1<<20)
		p.Do(peer.Send("/queue/large", body))
		if got := p.Take("/queue/large"); string(got.Body) != body {
			t.Errorf("%d bytes came back", len(got.Body))
		}
	})
	t.Run("with their address, and the ERROR that ends them", func(t *testing.T) {
		p := peer.Connect(t, b.Addr)
		check(t, p.Printf("NONSENSE\n\n\x00%s", strings.Repeat("more", 10000)))
		if _, err := p.Receive(); !peer.RefusedFor(err, "unknown-command") {
			t.Errorf("got %v", err)
		}
		a.WaitLog(p.LocalAddr().String())
	})
	t.Run("and holds them while no node is live", func(t *testing.T) {
		c.Node("c").Pause()
		a.Kill()
		b.WaitUntil("is not ready", func() bool {
			code, _ := b.Get("/readyz")
			return code == 503
		})
		start := time.Now()
		time.AfterFunc(100*time.Millisecond, c.Node("c").Resume)
		// Only a machine so busy that the election outlasts the hold may turn the client away.
		if _, err := peer.TryConnect(t, b.Addr); err != nil && time.Since(start) < 5*time.Second {
			t.Errorf("the client was not held: %v", err)
		}
	})
}
