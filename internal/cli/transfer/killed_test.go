package transfer

import (
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/stompdtest"
)

func TestKilledHalfWayAndRunAgain(t *testing.T) {
	t.Parallel()
	killAndRunAgain(t, stompdtest.New(t).Addr(), 3000)
}

func killAndRunAgain(t *testing.T, source string, backlog int) {
	target := stompdtest.New(t).Addr()
	want := fill(t, source, "/queue/orders", backlog, true)
	killHalfWay(t, source, target, backlog)

	tr := Transfer{From: Broker{Address: source, Queue: "/queue/orders"}, To: Broker{Address: target, Queue: "/queue/orders"}}
	tr.Window = 100
	if dropped, err := moveAll(t, tr, backlog/2); err != nil || dropped == 0 {
		t.Fatalf("the second run met %d duplicates, and ended with %v", dropped, err)
	}
	got, headers := drain(t, target, "/queue/orders")
	for i, h := range headers {
		if !strings.Contains(h, "\norder="+got[i]+"\n") {
			t.Fatalf("message %s has %s", got[i], h)
		}
	}
	if productOf(&peer.Connect(t, source, "host", "/").Connected.Frame) == artemis {
		// It has no exclusive consumers, so the second run may start while the first still holds messages.
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the target holds %d messages, want %d, each once and in order", len(got), len(want))
	}
	expect(t, source, "/queue/orders", nil)

	want = fill(t, target, "/queue/out", 100, false)
	mustMove(t, Transfer{From: Broker{Address: target, Queue: "/queue/out"}, To: Broker{Address: source, Queue: "/queue/in"}}, 100, 0)
	expect(t, source, "/queue/in", want)
}

// killHalfWay runs the command through a proxy that lets half of the receipts by, and kills it
// once the target has stored more than that.
func killHalfWay(t *testing.T, source, target string, backlog int) {
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer proxy.Close()
	command := process.Command(t, process.Binary(t), "transfer", "/queue/orders",
		"--from", source, "--to", proxy.Addr().String(), "--wait", "0", "--window", "100")
	command.Stderr = os.Stderr
	check(t, command.Start())
	go func() {
		_ = command.Wait() // killed
		proxy.Close()
	}()
	front, err := proxy.Accept()
	check(t, err)
	defer front.Close()
	back, err := net.Dial("tcp", target)
	check(t, err)
	defer back.Close()
	go func() { _, _ = io.Copy(back, front) }()

	answers := protocol.NewReader(back, protocol.FromServer, protocol.DefaultLimits())
	for seen := range backlog/2 + 20 {
		f, err := answers.Read()
		check(t, err)
		out := protocol.AppendCommand(nil, f.Command)
		for _, h := range f.Headers {
			out = protocol.AppendHeader(out, protocol.V10, h.Name, h.Value)
		}
		if seen <= backlog/2 {
			_, err = front.Write(protocol.AppendBody(out, f.Body))
			check(t, err)
		}
	}
	check(t, command.Process.Kill())
}
