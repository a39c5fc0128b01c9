package session

import (
	"errors"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// session is one client. Unless a comment says otherwise, its fields belong to the reader.
type session struct {
	hub    *Hub
	config *Config
	engine *queue.Engine
	link   *link
	socket *webSocket // nil on plain STOMP
	reader *protocol.Reader

	client   atomic.Pointer[queue.Client] // nil until connected
	expelled atomic.Pointer[queue.Error]  // why another goroutine ended this session
	ousted   atomic.Bool                  // another goroutine has done so, perhaps with no reason to tell
	trace    atomic.Pointer[trace]        // nil unless an operator watches
	dead     atomic.Bool                  // the peer went silent, so its writer need not be waited for

	refusalLogged atomic.Bool

	// Guarded by hub.mu. ID and Remote do not change once the session has joined.
	info      Connection
	uncharged bool

	user       *auth.User // set by the handshake
	habits     habits     // likewise
	clientID   string
	heartBeats bool // the client promised them
	seated     bool // in hub.longLogins

	request       request
	batch         *batch // nil between batches
	accounted     usage
	routes        routeCache
	transactions  transactions
	subscriptions map[string]*subscription
	replyQueues   map[string]*replyQueue
}

func newSession(h *Hub, conn net.Conn, engine *queue.Engine) *session {
	s := &session{hub: h, config: &h.config, engine: engine, link: &link{Conn: conn}}
	s.info.Since = time.Now()
	if remote := conn.RemoteAddr(); remote != nil {
		s.info.Remote = remote.String()
	}
	return s
}

func (s *session) run() {
	w := s.handshake()
	if w == nil {
		return
	}
	defer s.watchUser()()
	readEnded, written := make(chan struct{}), make(chan time.Duration, 1)
	go func() {
		written <- w.run(readEnded)
		s.link.interrupt()
	}()
	s.read()
	close(readEnded)
	s.forget()
	s.link.linger(written)
}

// read handles frames until the client is hung up in the engine.
func (s *session) read() {
	for s.handleArrived() {
		s.reader.Frugal = s.hub.tight.Load()
		now := usage{s.reader.Borrowing() + s.transactions.heldBytes(), len(s.subscriptions), len(s.transactions.open)}
		if now != s.accounted {
			s.accounted = now
			if s.hub.account(s, now); s.expelled.Load() != nil {
				return // before the memory is taken
			}
		}
		if len(s.reader.Buffered()) > largeBodyBytes {
			// Bytes keep coming, so this would use up its time slice. Hundreds that did so
			// would hold up every other client, and the cluster's heartbeats, for seconds.
			runtime.Gosched()
		}
		if err := s.reader.Fill(); err != nil {
			s.dead.Store(isTimeout(err))
			s.hangUp(s.explain(err))
			s.submit()
			return
		}
	}
}

// handleArrived runs the frames that have arrived whole, and reports whether to go on.
func (s *session) handleArrived() bool {
	for {
		f, err := s.reader.Next()
		switch {
		case err != nil:
			s.hangUp(s.explain(err))
		case f == nil:
			return s.submit()
		case s.handle(f):
			if len(s.batch.ops) >= batchOps && !s.submit() {
				return false
			}
			continue
		}
		s.submit()
		return false
	}
}

// handle adds a frame's operations to the batch, and reports whether more frames may follow.
func (s *session) handle(f *protocol.Frame) bool {
	s.traceIn(f)
	r := &s.request
	r.load(f)
	r.ignore(s.habits.PlainHeaders)
	s.openBatch()
	before := len(s.batch.ops)
	switch f.Command {
	case protocol.Send:
		s.send(r)
	case protocol.Ack, protocol.Nack:
		s.acknowledge(r)
	case protocol.Subscribe:
		s.subscribe(r)
	case protocol.Unsubscribe:
		s.unsubscribe(r)
	case protocol.Begin:
		s.begin(r)
	case protocol.Commit:
		s.commit(r)
	case protocol.Abort:
		s.abort(r)
	case protocol.Disconnect:
		s.batch.add(queue.OpDisconnect)
	default:
		r.fail(refuse(codeAlreadyConnected, "Send CONNECT once, as the first frame.", "CONNECT on a connection that is already connected"))
	}
	receipt := s.userValue(r.raw(message.Receipt))
	if r.refusal != nil {
		s.batch.truncate(before)
		s.hangUp(r.refusal, receipt)
		return false
	}
	if receipt != nil {
		if len(s.batch.ops) == before {
			s.batch.add(queue.OpNothing)
		}
		last := &s.batch.ops[len(s.batch.ops)-1]
		last.WantReceipt, last.Receipt = true, string(receipt)
	}
	return f.Command != protocol.Disconnect
}

// hangUp adds the last operation. Without a refusal the connection closes without a word.
func (s *session) hangUp(refusal *queue.Error, receipt []byte) {
	s.openBatch()
	op := s.batch.add(queue.OpHangUp)
	op.Err, op.WantReceipt, op.Receipt = refusal, receipt != nil, string(receipt)
	op.Blameless = s.blameless()
}

// blameless reports whether the broker or an operator has caused this connection's end. Then it is
// no failure of the messages that the client holds.
func (s *session) blameless() bool {
	if s.ousted.Load() || s.user.Lifetime().Err() != nil {
		return true
	}
	relayed, ok := s.link.Conn.(interface{ RelayFailed() bool })
	return ok && relayed.RelayFailed()
}

// explain turns the error that ended reading into what the client is told, if anything.
func (s *session) explain(err error) (refusal *queue.Error, receipt []byte) {
	if e, ok := errors.AsType[*protocol.FrameError](err); ok {
		return &queue.Error{Code: e.Code, Message: e.Message, Advice: e.Advice}, s.userValue(e.Receipt)
	}
	switch {
	case errors.Is(err, protocol.ErrTLS):
		refusal = refuse(codeWrongProtocol, "Turn TLS off in the client, or connect to a port that has it.", "%v", err)
	case errors.Is(err, protocol.ErrHTTP):
		refusal = refuse(codeWrongProtocol, "Open a new connection for HTTP or WebSocket.", "%v", err)
	case !isTimeout(err):
		refusal = s.expelled.Load()
	case s.client.Load() == nil:
		refusal = refuse(codeConnectTimeout, "Send CONNECT, an empty line and a NUL (Ctrl-@ in telnet) as soon as the connection is open.",
			"no whole CONNECT frame within %v (connect-timeout)", s.config.ConnectTimeout)
	case s.heartBeats:
		refusal = refuse(codeHeartBeatTimeout, "Send heart-beats as often as CONNECT offered, or offer a longer interval.",
			"neither a frame nor a heart-beat for %v", s.link.silence)
	default:
		refusal = refuse(codeIdleTimeout, "Offer heart-beats in CONNECT, or raise the broker's connection-ttl setting.",
			"silent for %v without heart-beats (connection-ttl)", s.link.silence)
	}
	return refusal, nil
}

// expel ends the session from any goroutine, whether its reader waits on the socket or the engine.
func (s *session) expel(refusal *queue.Error) {
	s.expelled.CompareAndSwap(nil, refusal)
	s.ousted.Store(true)
	s.link.interrupt()
	s.hangUpIfBlameless()
}

// hangUpIfBlameless closes the engine's client, if there is one yet, for an end that is not its own
// doing. Any goroutine may call it.
func (s *session) hangUpIfBlameless() {
	client := s.client.Load()
	if client != nil && s.blameless() {
		client.Do([]queue.Op{{Kind: queue.OpHangUp, Err: s.expelled.Load(), Blameless: true}})
	}
}

// forget lets go of the reader's memory, which lingering does not need.
func (s *session) forget() {
	s.reader, s.request, s.transactions = nil, request{}, transactions{}
	s.subscriptions, s.replyQueues = nil, nil
	s.hub.account(s, usage{})
}

func (s *session) engineStopped() bool {
	select {
	case <-s.engine.Done():
		return true
	default:
		return false
	}
}

func (s *session) close() {
	if s.socket != nil {
		_ = s.socket.conn.CloseNow() // nobody is left to tell
	}
	_ = s.link.Close()
}
