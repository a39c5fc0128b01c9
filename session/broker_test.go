package session

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long anything that should happen may take on a busy machine.
const patience = 20 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (l *logBuffer) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, b...)
	return len(b), nil
}

func (l *logBuffer) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.text, []byte(text))
}

// broker is a hub on a real port, with the real engine on Pebble in memory.
// Its settings take effect when it next starts, which is at the next dial.
type broker struct {
	t            testing.TB
	config       Config
	engineConfig queue.Config
	settings     queue.Settings
	diskFull     atomic.Bool
	log          logBuffer
	files        *vfs.MemFS

	hub      *Hub
	store    *journal.Store
	engine   *queue.Engine // nil while stopped
	listener net.Listener
	serving  sync.WaitGroup
}

func newBroker(t testing.TB) *broker {
	b := &broker{t: t, config: DefaultConfig(), engineConfig: queue.DefaultConfig(), settings: queue.DefaultSettings(), files: vfs.NewMem()}
	b.config.Log = zerolog.New(&b.log)
	b.engineConfig.Log, b.engineConfig.DiskFull = b.config.Log, b.diskFull.Load
	t.Cleanup(b.stop)
	return b
}

// address starts the broker if need be.
func (b *broker) address() string {
	if b.engine == nil {
		b.start()
	}
	return b.listener.Addr().String()
}

func (b *broker) start() {
	state, settings := queue.NewState(), b.settings
	b.engineConfig.Settings = func(queue.Address) queue.Settings { return settings }
	store, err := journal.Open(journal.Options{Dir: "data", FS: b.files, Log: zerolog.Nop(), Machine: state, MemoryBytes: 8 << 20})
	check(b.t, err)
	log, err := store.Standalone()
	check(b.t, err)
	engine, err := queue.Start(state, log, b.engineConfig)
	check(b.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b.t, err)
	hub := NewHub(b.config)
	b.hub, b.store, b.engine, b.listener = hub, store, engine, listener
	b.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			b.serving.Go(func() { hub.Serve(conn, engine) })
		}
	})
}

func (b *broker) stop() {
	if engine := b.engine; engine != nil {
		b.engine = nil
		err := errors.Join(b.listener.Close(), engine.Stop())
		b.serving.Wait()
		check(b.t, errors.Join(err, b.store.Close()))
	}
}

// crash loses the power: the next start finds only what had been synced. It needs files that can
// crash, which are not the default since they copy a whole file at each sync.
func (b *broker) crash() {
	b.files = b.files.CrashClone(vfs.CrashCloneCfg{})
	b.stop()
}

// awaitGone waits until the broker has finished with a connection.
func (b *broker) awaitGone(conn net.Conn) {
	b.t.Helper()
	eventually(b.t, "the connection to end", func() bool {
		return !slices.ContainsFunc(b.hub.Connections(), func(c Connection) bool { return c.Remote == conn.LocalAddr().String() })
	})
}

// peer is a client that sees frames exactly as they are on the wire.
type peer struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
}

func newPeer(t testing.TB, conn net.Conn) *peer {
	t.Cleanup(func() { conn.Close() })
	p := &peer{t: t, conn: conn, in: bufio.NewReader(conn)}
	p.renewPatience()
	return p
}

// renewPatience starts a wait. It fails only on a closed connection, as what follows will.
func (p *peer) renewPatience() { _ = p.conn.SetDeadline(time.Now().Add(patience)) }

func (b *broker) dial() *peer {
	conn, err := net.Dial("tcp", b.address())
	check(b.t, err)
	return newPeer(b.t, conn)
}

func (b *broker) connect(headers ...string) *peer { return b.dial().connect(headers...) }

func (p *peer) connect(headers ...string) *peer {
	p.t.Helper()
	p.write(encode("CONNECT", "", append(headers, "accept-version:1.2")...))
	p.expect("CONNECTED")
	return p
}

func encode(command, body string, headers ...string) string {
	return strings.Join(append([]string{command}, headers...), "\n") + "\n\n" + body + "\x00"
}

func (p *peer) write(text string) {
	p.t.Helper()
	p.renewPatience()
	_, err := io.WriteString(p.conn, text)
	check(p.t, err)
}

// confirm sends a frame and waits for its receipt, which must be the next frame.
func (p *peer) confirm(command, body string, headers ...string) {
	p.t.Helper()
	p.write(encode(command, body, append(headers, "receipt:confirmed")...))
	p.expect("RECEIPT", "receipt-id:confirmed", "!duplicate")
}

// seen is a frame from the broker, with its headers still escaped.
type seen struct {
	command string
	headers []string
	body    string
	raw     string
}

func (f seen) get(name string) (string, bool) {
	for _, h := range f.headers {
		if value, ok := strings.CutPrefix(h, name+":"); ok {
			return value, true
		}
	}
	return "", false
}

func readFrame(in *bufio.Reader) (f seen, err error) {
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			return f, err
		}
		if f.raw == "" && line == "\n" {
			continue // a heart-beat
		}
		f.raw += line
		if line = strings.TrimSuffix(line, "\n"); strings.HasSuffix(f.command, "\r") && line == "\r" || line == "" {
			break
		} else if f.command == "" {
			f.command = line
		} else {
			f.headers = append(f.headers, strings.TrimSuffix(line, "\r"))
		}
	}
	want := "\x00\n"
	if command, terminal := strings.CutSuffix(f.command, "\r"); terminal {
		f.command, want = command, "\x00\r\n"
	}
	text, _ := f.get("content-length")
	length, _ := strconv.Atoi(text)
	rest := make([]byte, length+len(want))
	if _, err = io.ReadFull(in, rest); err == nil && string(rest[length:]) != want {
		err = fmt.Errorf("frame %q ends with %q", f.raw, rest[length:])
	}
	f.body, f.raw = string(rest[:length]), f.raw+string(rest)
	return f, err
}

// promised are the headers that every frame of a kind must have, unless a test expects one to be absent.
var promised = map[string][]string{
	"CONNECTED": {"version:*", "session:?*", "server:?*", "heart-beat:*,*"},
	"MESSAGE":   {"destination:?*", "message-id:?*", "subscription:?*", "redelivered:?*", "delivery-count:?*", "timestamp:?*", "content-length:?*"},
	"ERROR":     {"message:?*", "error-code:?*", "content-type:text/plain;charset=utf-8"},
}

// expect reads a frame. Each pattern is "name:glob", or "!name" for a header that must be absent.
func (p *peer) expect(command string, patterns ...string) seen {
	p.t.Helper()
	p.renewPatience()
	f, err := readFrame(p.in)
	if err != nil || f.command != command {
		p.t.Fatalf("want %s, got %.600q, %v", command, f.raw, err)
	}
	always := slices.DeleteFunc(slices.Clone(promised[command]), func(pattern string) bool {
		name, _, _ := strings.Cut(pattern, ":")
		return slices.Contains(patterns, "!"+name)
	})
	for _, pattern := range append(patterns, always...) {
		name, want, _ := strings.Cut(pattern, ":")
		name, absent := strings.CutPrefix(name, "!")
		if got, ok := f.get(name); ok == absent || ok && !glob(want, got) {
			p.t.Fatalf("want %s, got %.600q", pattern, f.raw)
		}
	}
	return f
}

// glob matches text against a pattern where * is any text and ? is one byte.
func glob(pattern, text string) bool {
	for ; pattern != "" && pattern[0] != '*'; pattern, text = pattern[1:], text[1:] {
		if text == "" || pattern[0] != '?' && pattern[0] != text[0] {
			return false
		}
	}
	for skip := 0; pattern != "" && skip <= len(text); skip++ {
		if glob(pattern[1:], text[skip:]) {
			return true
		}
	}
	return pattern == "" && text == ""
}

// refused expects an ERROR and then the end of the connection.
func (p *peer) refused(code string, patterns ...string) seen {
	p.t.Helper()
	f := p.expect("ERROR", append(patterns, "error-code:"+code)...)
	p.closed()
	return f
}

// closed expects the broker to close cleanly, with no further frame.
func (p *peer) closed() {
	p.t.Helper()
	p.renewPatience()
	if f, err := readFrame(p.in); !errors.Is(err, io.EOF) || f.raw != "" {
		p.t.Fatalf("want the connection closed, got %.600q, %v", f.raw, err)
	}
	p.conn.Close()
}

// quiet makes two round trips, in which no other frame may come.
func (p *peer) quiet() {
	p.t.Helper()
	p.confirm("BEGIN", "", "transaction:quiet")
	p.confirm("ABORT", "", "transaction:quiet")
}
