package stompdtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/stompdtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t testing.TB, address string) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), client.Config{Addresses: []string{address}})
	check(t, err)
	return c
}

// This is the example of docs/embedding.md.
func TestAnOrderThatKeepsFailingIsDeadLettered(t *testing.T) {
	ctx := t.Context()
	broker := stompdtest.New(t, "max-delivery-attempts=1", "dead-letter-queue=failed")
	c := dial(t, broker.Addr())
	defer c.Close(ctx)

	check(t, c.Send(ctx, client.Message{Destination: "/queue/orders", Body: []byte("order 1")}))
	orders, err := c.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{})
	check(t, err)
	order, err := orders.Receive(ctx)
	check(t, err)
	check(t, order.Nack(ctx))

	failed, err := c.Subscribe(ctx, "/queue/failed", client.SubscribeOptions{})
	check(t, err)
	dead, err := failed.Receive(ctx)
	check(t, err)
	if string(dead.Body) != "order 1" {
		t.Errorf("got %q", dead.Body)
	}
}

// openFiles lists the files and directories that the process has open, on Linux.
func openFiles() (paths []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		path, err := os.Readlink(link)
		if err == nil && filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestNothingIsWrittenToDisk(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, variable := range []string{"TMPDIR", "TMP", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, dir)
	}
	before := openFiles()
	broker := stompdtest.New(t)
	c := dial(t, broker.Addr())
	for range 20 { // more than the store's memtables hold, so that it makes tables
		check(t, c.Send(t.Context(), client.Message{Destination: "/queue/orders", Body: make([]byte, 1<<20)}))
	}
	check(t, c.Close(t.Context()))
	if during := openFiles(); !slices.Equal(during, before) {
		t.Errorf("the open files went from %q to %q", before, during)
	}
	check(t, broker.Close())
	entries, err := os.ReadDir(dir)
	check(t, err)
	if len(entries) > 0 {
		t.Errorf("the broker made %v", entries)
	}
}

// refusedTest notes why New ends it.
type refusedTest struct {
	testing.TB
	why chan string
}

func (t refusedTest) Fatalf(format string, args ...any) { t.Fatal(fmt.Sprintf(format, args...)) }

func (t refusedTest) Fatal(args ...any) {
	t.why <- fmt.Sprint(args...)
	runtime.Goexit()
}

func TestABadSettingFailsTheTest(t *testing.T) {
	for setting, want := range map[string]string{
		"id-cache-size":   "is not NAME=VALUE",
		"id-cash-size=3":  `the nearest valid key is "id-cache-size"`,
		"id-cache-size=x": `id-cache-size: "x"`,
	} {
		refused := refusedTest{t, make(chan string, 1)}
		go func() {
			defer close(refused.why)
			stompdtest.New(refused, setting)
		}()
		if why := <-refused.why; !strings.Contains(why, want) {
			t.Errorf("%s: got %q, want %q", setting, why, want)
		}
	}
}

// BenchmarkNew times a new broker until it has confirmed a message. The aim is under 50 ms.
func BenchmarkNew(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		broker := stompdtest.New(b)
		c := dial(b, broker.Addr())
		check(b, c.Send(b.Context(), client.Message{Destination: "/queue/orders"}))
		b.StopTimer()
		check(b, c.Close(b.Context()))
		check(b, broker.Close())
		b.StartTimer()
	}
}
