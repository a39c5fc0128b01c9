package link

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/stompd/stompd/ha/internal/replica"
)

const (
	// The receiving end writes a byte at each keepAlive, or a sender could not tell a cut cable
	// from a quiet one until TCP gave up, minutes later.
	keepAlive   = 500 * time.Millisecond
	linkTimeout = 4 * time.Second

	// redialGrace is how long a closed link may take to be made again before it counts as lost.
	// A dial to a machine that has vanished is not refused: it hangs.
	redialGrace     = 100 * time.Millisecond
	redialPause     = 100 * time.Millisecond
	mismatchPause   = time.Second
	maxQueued       = 4096     // messages
	maxQueuedBytes  = 64 << 20 // and one more message, however large
	maxHandshakes   = 64
	acceptErrorRest = 50 * time.Millisecond
)

var errClosed = errors.New("the connection closed")

// Handler is told what happens on a mesh, from many goroutines.
type Handler interface {
	Receive(from string, m replica.Message)
	// LinkChanged says that the link to a member works, if err is nil, or why it does not.
	LinkChanged(to string, err error)
	// Compared says how a member that has linked lists other addresses, or nil if it does not.
	Compared(from string, disagreement error)
	// Admit may turn away a connection that is not for messages. Else Serve gets it, until it returns.
	Admit(Hello) error
	Serve(*Conn, Hello)
}

// Mesh keeps a member linked to all the others.
type Mesh struct {
	*Endpoint
	handler Handler
	lanes   map[route]*lane
	running sync.WaitGroup

	mu       sync.Mutex
	incoming map[route]*Conn
}

type route struct {
	member  string
	purpose Purpose
}

// NewMesh returns a mesh that drops all messages until it runs.
func NewMesh(e *Endpoint, handler Handler) *Mesh {
	m := &Mesh{Endpoint: e, handler: handler, lanes: map[route]*lane{}, incoming: map[route]*Conn{}}
	for name := range e.cfg.Addresses {
		for _, purpose := range []Purpose{control, appends} {
			if r := (route{name, purpose}); name != e.cfg.Name {
				m.lanes[r] = &lane{route: r, queued: make(chan struct{}, 1), redial: make(chan struct{}, 1)}
			}
		}
	}
	return m
}

// Run serves the listener and dials the others. When ctx ends it closes every connection, and
// returns once no call of the Handler is left.
func (m *Mesh) Run(ctx context.Context, listener net.Listener) {
	defer m.running.Wait()
	for _, l := range m.lanes {
		m.running.Go(func() { m.keepLinked(ctx, l) })
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	handshakes := make(chan struct{}, maxHandshakes)
	for ctx.Err() == nil {
		raw, err := listener.Accept()
		if err != nil {
			rest(ctx, acceptErrorRest, nil) // out of file descriptors, perhaps
			continue
		}
		handshakes <- struct{}{}
		m.running.Go(func() {
			defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
			conn, hello, err := m.Accept(raw, m.admit)
			<-handshakes
			if err == nil { // else the other end reports it, and has the name to report it under
				m.serve(conn, hello)
			}
		})
	}
}

func (m *Mesh) admit(hello Hello) error {
	if m.lanes[route{hello.From, hello.Purpose}] != nil {
		return nil
	}
	return m.handler.Admit(hello)
}

func (m *Mesh) serve(conn *Conn, hello Hello) {
	defer conn.Abort()
	r := route{hello.From, hello.Purpose}
	back := m.lanes[r]
	if back == nil {
		m.handler.Serve(conn, hello)
		return
	}
	m.handler.Compared(hello.From, m.disagreement(hello))
	wake(back.redial) // the member is there, so the link to it need not wait for its next try
	m.mu.Lock()
	if old := m.incoming[r]; old != nil {
		old.Abort()
	}
	m.incoming[r] = conn
	m.mu.Unlock()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	m.running.Go(func() {
		for rest(ctx, keepAlive, nil) {
			if _, err := conn.Patient(linkTimeout).Write([]byte{0}); err != nil {
				conn.Abort()
			}
		}
	})
	in := bufio.NewReaderSize(conn, bufferBytes)
	for {
		message, err := ReadMessage(in)
		if err != nil || m.checkReader(hello.From, conn.reads) != nil {
			return
		}
		m.handler.Receive(hello.From, message)
	}
}

// Send queues a message, and reports false if the link is down or too far behind.
func (m *Mesh) Send(to string, message replica.Message) bool {
	if message.Raft != nil && (message.Raft.GetType() == pb.MsgApp || message.Raft.GetType() == pb.MsgSnap) {
		return m.lanes[route{to, appends}].push(message)
	}
	return m.lanes[route{to, control}].push(message)
}

func (m *Mesh) keepLinked(ctx context.Context, l *lane) {
	report := func(err error) {
		if l.purpose == control && ctx.Err() == nil {
			m.handler.LinkChanged(l.member, err)
		}
	}
	var closed error // why the last connection ended, until a dial has had its say
	for ctx.Err() == nil {
		conn, err := m.redial(ctx, l, closed, report)
		closed = nil
		if err == nil {
			l.setUp(true)
			report(nil)
			closed = l.pump(ctx, conn, func() error { return m.checkReader(l.member, conn.reads) })
			l.setUp(false)
			continue
		}
		report(err)
		if errors.As(err, new(Mismatch)) {
			rest(ctx, mismatchPause, l.redial)
		} else {
			rest(ctx, redialPause, l.redial)
		}
	}
}

// redial dials, and meanwhile reports a link that has closed if that takes too long.
func (m *Mesh) redial(ctx context.Context, l *lane, closed error, report func(error)) (*Conn, error) {
	if closed != nil {
		reported := make(chan struct{})
		timer := time.AfterFunc(redialGrace, func() {
			report(closed)
			close(reported)
		})
		defer func() {
			if !timer.Stop() {
				<-reported // so that it cannot overtake the report of the outcome
			}
		}()
	}
	return m.Dial(ctx, l.member, l.purpose, Client{})
}

// lane is the way out to one member for one kind of message.
type lane struct {
	route
	queued, redial chan struct{}

	mu    sync.Mutex
	up    bool
	queue []replica.Message
	bytes int
}

func (l *lane) setUp(up bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up = up
	l.queue = nil
	l.bytes = 0
}

func (l *lane) push(m replica.Message) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.up || len(l.queue) >= maxQueued || l.bytes >= maxQueuedBytes {
		return false
	}
	for _, e := range m.Raft.GetEntries() {
		l.bytes += len(e.GetData())
	}
	l.queue = append(l.queue, m)
	wake(l.queued)
	return true
}

func (l *lane) take() []replica.Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queue
	l.queue = nil
	l.bytes = 0
	return queue
}

// pump writes what is queued until the connection fails, or mayWrite does, and says how it did.
func (l *lane) pump(ctx context.Context, conn *Conn, mayWrite func() error) error {
	ctx, fail := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, conn.Abort)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		_, err := io.Copy(io.Discard, conn.Patient(linkTimeout))
		fail(cmp.Or(err, errClosed))
	})
	out := bufio.NewWriterSize(conn, bufferBytes)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.queued:
		}
		messages := l.take()
		err := mayWrite() // only now, so that the answer is no older than any of them
		if err == nil {
			err = writeAll(out, messages)
		}
		if err != nil {
			fail(err)
		}
	}
}

func writeAll(out *bufio.Writer, messages []replica.Message) error {
	for _, m := range messages {
		if err := WriteMessage(out, m); err != nil {
			return err
		}
	}
	return out.Flush()
}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// rest waits for d, or less if woken, and reports whether to go on.
func rest(ctx context.Context, d time.Duration, woken <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-woken:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
