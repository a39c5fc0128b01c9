package frontend

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long anything that should happen may take on a busy machine.
const patience = 20 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantCode takes "" for no refusal.
func wantCode(t *testing.T, refusal *queue.Error, code string) {
	t.Helper()
	if refusal == nil && code != "" || refusal != nil && refusal.Code != code {
		t.Fatalf("got the refusal %v, want %q", refusal, code)
	}
}

func testConfig() Config {
	return Config{
		Log:            zerolog.Nop(),
		Users:          auth.NewUsers(nil),
		Connections:    100,
		ConnectTimeout: patience,
		ConnectBytes:   16 << 10,
		MemoryBytes:    1 << 20,
		Transactions:   TransactionLimits{Open: 2, Bytes: 100, Frames: 3},
	}
}

// startEngine runs the real engine on Pebble in memory. A message's first failure makes it a dead letter.
func startEngine(t *testing.T) *queue.Engine {
	settings := queue.DefaultSettings()
	settings.MaxDeliveryAttempts = 1
	config := queue.DefaultConfig()
	config.Settings = func(queue.Address) queue.Settings { return settings }
	state := queue.NewState()
	store, err := journal.Open(journal.Options{Dir: "data", FS: vfs.NewMem(), Log: zerolog.Nop(), Machine: state, MemoryBytes: 8 << 20})
	check(t, err)
	log, err := store.Standalone()
	check(t, err)
	engine, err := queue.Start(state, log, config)
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(engine.Stop(), store.Close())) })
	return engine
}

// pipe returns a client's end and the broker's.
func pipe(t *testing.T) (near, far net.Conn) {
	near, far = net.Pipe()
	check(t, near.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() {
		near.Close()
		far.Close()
	})
	return near, far
}

func write(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	check(t, err)
}

type certified struct {
	net.Conn
	user string
}

func (c certified) Identity() string { return c.user }

// connect lists and connects a Conn, for the test to act as its reader and writer.
func connect(t *testing.T, f *Frontend, engine *queue.Engine, user string) *Conn {
	_, far := pipe(t)
	c := f.newConn(certified{far, user}, patience)
	c.engine = engine
	if !f.registry.add(c) {
		t.Fatal("no room for the connection")
	}
	check(t, c.LogIn("", nil))
	c.Connect(Peer{Login: user}, 0)
	t.Cleanup(c.Client().Release)
	return c
}

func submit(c *Conn, ops ...queue.Op) (open bool) {
	b := NewBatch()
	for _, op := range ops {
		*b.Add(op.Kind) = op
	}
	return c.Submit(b)
}

// await returns a client's next event of a kind, and drops any others that come with it.
func await(t *testing.T, c *Conn, kind queue.EventKind) queue.Event {
	t.Helper()
	for {
		events := c.Client().Take(nil)
		for _, e := range events {
			if e.Kind == kind {
				return e
			}
		}
		if len(events) > 0 {
			continue
		}
		select {
		case <-c.Client().Wake():
		case <-time.After(patience):
			t.Fatalf("no event of kind %d", kind)
		}
	}
}
