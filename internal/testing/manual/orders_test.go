//go:build manual && linux

package manual

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/process"
)

// ordersPerFault is how many orders the producer is given for each fault. The fault strikes early among them.
const ordersPerFault = 200

// eachOrderIsProcessedOnce runs one of the guide's programs on a pair, through kills and a silent node.
// prepare returns the program in the role "produce" or "work".
func eachOrderIsProcessedOnce(t *testing.T, prepare func(role string) *exec.Cmd) {
	pair := process.StartPair(t)
	nodes := strings.Join(pair.Addrs(), ",")
	var progress lineCounter
	start := func(role string) (*exec.Cmd, io.WriteCloser) {
		program := prepare(role)
		program.Env = append(program.Env, "STOMP_ADDRESS="+nodes)
		program.Stdout = &progress
		program.Stderr = t.Output()
		input, err := program.StdinPipe()
		check(t, err)
		check(t, program.Start())
		t.Cleanup(func() { _ = program.Wait() }) // the end of the test kills it
		return program, input
	}
	worker, _ := start("work")
	producer, input := start("produce")

	var live, backup *process.Node
	killLive := func() { live.Kill() }
	silenceLive := func() {
		live.Pause()
		backup.WaitRole("live")
	}
	killWorker := func() {
		check(t, worker.Process.Kill())
		worker, _ = start("work")
	}
	var orders strings.Builder
	var want []string
	for _, fault := range []func(){killLive, killLive, killWorker, killLive, silenceLive} {
		live, backup = pair.Start().Roles()
		before := progress.lines.Load()
		for range ordersPerFault {
			order := len(want) + 1
			_, err := fmt.Fprintln(io.MultiWriter(input, &orders), order)
			check(t, err)
			want = append(want, fmt.Sprint("invoice for ", order))
		}
		process.Eventually(t, "the worker is busy", func() bool { return progress.lines.Load() > before+10 })
		fault()
		process.Eventually(t, "each order has an invoice", func() bool { return stored(backup, "invoices") >= len(want) })
	}
	check(t, input.Close())
	check(t, producer.Wait())
	live.Kill() // the silent one, so that no new client waits for it
	process.Eventually(t, "the worker has settled every order", func() bool { return stored(backup, "orders") == 0 })
	check(t, worker.Process.Kill())

	// A new producer repeats every order. With no worker, any that is stored again stays to be seen.
	producer, input = start("produce")
	_, err := io.WriteString(input, orders.String())
	check(t, err)
	check(t, input.Close())
	check(t, producer.Wait())
	if again := stored(backup, "orders"); again != 0 {
		t.Errorf("%d orders were stored a second time", again)
	}

	count := strconv.Itoa(stored(backup, "invoices"))
	received := process.Run(t, "", "receive", "/queue/invoices", "--address", nodes, "--count", count)
	got := strings.Split(strings.TrimSpace(received.Stdout), "\n")
	slices.Sort(got) // later orders can pass one that was rolled back
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("want one invoice for each of %d orders, got %d for %d\n%s", len(want), len(got), len(slices.Compact(got)), received.Stderr)
	}
}

// stored returns how many messages a queue holds, or -1 if the node cannot say.
func stored(node *process.Node, queue string) int {
	code, body := node.Get("/api/v1/destinations/inspect?destination=/queue/" + queue)
	var depths api.Depths
	if code != http.StatusOK || json.Unmarshal([]byte(body), &depths) != nil {
		return -1
	}
	return int(depths.Ready + depths.InFlight)
}

// lineCounter counts the lines that are written to it. A worker prints one for each order.
type lineCounter struct{ lines atomic.Int64 }

func (c *lineCounter) Write(p []byte) (int, error) {
	c.lines.Add(int64(bytes.Count(p, []byte("\n"))))
	return len(p), nil
}
