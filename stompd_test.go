package stompd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustStart(t *testing.T, options Options) *Broker {
	t.Helper()
	b, err := Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func send(t *testing.T, b *Broker, body string) {
	t.Helper()
	c, err := client.Dial(t.Context(), client.Config{Addresses: []string{b.Addr()}, Timeout: process.Patience})
	check(t, err)
	check(t, c.Send(t.Context(), client.Message{Destination: "/queue/orders", Body: []byte(body)}))
	check(t, c.Close(t.Context()))
}

func receive(t *testing.T, b *Broker) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	defer cancel()
	c, err := client.Dial(ctx, client.Config{Addresses: []string{b.Addr()}, Timeout: process.Patience})
	check(t, err)
	defer c.Close(ctx)
	orders, err := c.Subscribe(ctx, "/queue/orders", client.SubscribeOptions{})
	check(t, err)
	order, err := orders.Receive(ctx)
	check(t, err)
	check(t, order.Ack(ctx))
	return string(order.Body)
}

func get(t *testing.T, b *Broker, path string) string {
	t.Helper()
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Get("http://" + b.HTTPAddr() + path)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return string(body)
}

// expectNoLeak fails the test if, at its end, there are goroutines or open files that there are not now.
func expectNoLeak(t *testing.T) {
	goroutines := goleak.IgnoreCurrent()
	openFiles := func() int {
		entries, _ := os.ReadDir("/proc/self/fd") // only Linux tells
		return len(entries)
	}
	before := openFiles()
	t.Cleanup(func() {
		goleak.VerifyNone(t, goroutines)
		if now := openFiles(); now > before {
			t.Errorf("%d files are open, and %d were before", now, before)
		}
	})
}

func TestCloseLeavesNothingBehindEvenWithClientsConnected(t *testing.T) {
	expectNoLeak(t)
	b := mustStart(t, Options{Dir: t.TempDir(), Log: io.Discard})
	send(t, b, "order 1")
	for address, unfinished := range map[string]string{b.Addr(): "CONNECT\n", b.HTTPAddr(): "GET /"} {
		conn, err := net.Dial("tcp", address)
		check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, unfinished)
		check(t, err)
	}
	if answer := get(t, b, "/readyz"); answer != "ok\n" {
		t.Errorf("/readyz says %q", answer)
	}
	check(t, b.Close())
	<-b.Done()
	check(t, b.Err())
}

func TestAStartThatIsRefusedSaysWhyAndLeavesNothingBehind(t *testing.T) {
	expectNoLeak(t)
	dir := t.TempDir()
	running := mustStart(t, Options{Dir: dir})
	for want, options := range map[string]Options{
		"set Options.Dir, or InMemory":  {},
		"leave out InMemory":            {InMemory: true, Settings: map[string]string{"data": dir}},
		"leave one of them out":         {Dir: dir, Settings: map[string]string{"data": "other"}},
		"needs a data directory":        {InMemory: true, Settings: map[string]string{"node": "a"}},
		`max-body-size: "lots"`:         {InMemory: true, Settings: map[string]string{"max-body-size": "lots"}},
		"in use by another stompd":      {Dir: dir},
		"choose another --listen":       {InMemory: true, Settings: map[string]string{"listen": running.Addr()}},
		"choose another --http":         {Dir: t.TempDir(), Settings: map[string]string{"http": running.HTTPAddr()}},
		"TLS needs a certificate: give": {InMemory: true, Settings: map[string]string{"listen": "tls://127.0.0.1:0"}},
	} {
		options.Log = io.Discard
		b, err := Start(t.Context(), options)
		if b != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", options, err, want)
		}
	}
}

func TestSettingsBeatTheFileAndVariablesAreIgnored(t *testing.T) {
	t.Setenv("STOMPD_MAX_HEADERS", "not a number")
	file := filepath.Join(t.TempDir(), "stompd.toml")
	check(t, os.WriteFile(file, []byte("max-length = 7001\nid-cache-size = 7002\n"), 0o600))
	b := mustStart(t, Options{InMemory: true, Settings: map[string]string{"config": file, "id-cache-size": "7003"}})
	settings := get(t, b, "/api/v1/settings")
	if !strings.Contains(settings, "7001") || strings.Contains(settings, "7002") || !strings.Contains(settings, "7003") {
		t.Errorf("the settings are %s", settings)
	}
}

func TestABrokerChangesNothingGlobal(t *testing.T) {
	globals := func() string {
		gogc := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(gogc)
		families, err := prometheus.DefaultGatherer.Gather()
		check(t, err)
		return fmt.Sprint(gogc[0].Value.Uint64(), debug.SetMemoryLimit(-1), zerolog.TimeFieldFormat, zerolog.GlobalLevel(), len(families))
	}
	zerolog.TimeFieldFormat = time.RFC3339 // whatever an earlier broker may have done
	before := globals()
	b := mustStart(t, Options{InMemory: true, Log: io.Discard})
	send(t, b, "order 1")
	if after := globals(); after != before {
		t.Errorf("the globals went from %s to %s", before, after)
	}
}

func TestAStandbyStartsWhenTheLiveBrokerCloses(t *testing.T) {
	expectNoLeak(t)
	options := Options{Dir: t.TempDir(), Settings: map[string]string{"standby": "true"}}
	live := mustStart(t, options)
	send(t, live, "order 1")

	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Start(impatient, options); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("beside the live broker, Start returned %v", err)
	}
	check(t, live.Close())
	if got := receive(t, mustStart(t, options)); got != "order 1" {
		t.Errorf("got %q", got)
	}
}

func TestAClusterRunsInOneProcess(t *testing.T) {
	expectNoLeak(t)
	members := fmt.Sprintf("a=%s,b=%s,w=%s", process.Address(t), process.Address(t), process.Address(t))
	brokers := map[string]*Broker{}
	for _, name := range []string{"a", "b", "w"} {
		settings := map[string]string{"node": name, "cluster": members, "witness": "w", "cluster-secret": "a secret of some length"}
		brokers[name] = mustStart(t, Options{Dir: t.TempDir(), Settings: settings})
	}
	send(t, brokers["a"], "order 1")
	if got := receive(t, brokers["b"]); got != "order 1" {
		t.Errorf("got %q", got)
	}
	if address := brokers["w"].Addr(); address != "" {
		t.Errorf("the witness serves clients at %s", address)
	}
}
