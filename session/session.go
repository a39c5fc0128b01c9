package session

import (
	"errors"
	"runtime"
	"time"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// session is one client as its reader sees it. The writer reads only what the handshake has set.
type session struct {
	*stomp
	conn   *frontend.Conn
	reader *protocol.Reader

	// The handshake sets these.
	habits     habits
	clientID   string
	heartBeats bool          // the client promised them
	silence    time.Duration // how long it may say nothing; 0 for no limit

	request       request
	batch         *frontend.Batch // nil between batches
	routes        routeCache
	subscriptions map[string]*subscription
	replyQueues   map[string]*replyQueue
	toAskAbout    []string // see noteSend
}

// newSession is not inlined, so that the session is on the heap. On the reader's stack it would
// double the size of that for as long as the connection lasts.
//
//go:noinline
func (p *stomp) newSession(c *frontend.Conn) *session { return &session{stomp: p, conn: c} }

// read handles frames until the client is hung up in the engine.
func (s *session) read() {
	defer s.forget()
	for s.handleArrived() {
		s.reader.Frugal = s.conn.MemoryIsTight()
		if !s.conn.Account(s.reader.Borrowing(), len(s.subscriptions)) {
			return
		}
		if len(s.reader.Buffered()) > largeBodyBytes {
			// Bytes keep coming, so this would use up its time slice. Hundreds that did so
			// would hold up every other client, and the cluster's heartbeats, for seconds.
			runtime.Gosched()
		}
		if err := s.reader.Fill(); err != nil {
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
		if err != nil {
			s.hangUp(s.explain(err))
			s.submit()
			return false
		}
		if f == nil {
			return s.submit()
		}
		if !s.handle(f) {
			s.submit()
			return false
		}
		if s.batch.Full() && !s.submit() {
			return false
		}
	}
}

// handle adds a frame's operations to the batch, and reports whether more frames may follow.
func (s *session) handle(f *protocol.Frame) bool {
	s.traceIn(f)
	r := &s.request
	r.load(f)
	r.ignore(s.habits.PlainHeaders)
	s.openBatch()
	before := s.batch.Len()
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
		s.batch.Add(queue.OpDisconnect)
	default:
		r.refuse(codeAlreadyConnected, "Send CONNECT once, as the first frame.", "CONNECT on a connection that is already connected")
	}
	receipt := s.userValue(r.raw(message.Receipt))
	if r.refusal != nil {
		s.batch.Truncate(before)
		s.hangUp(r.refusal, receipt)
		return false
	}
	if receipt != nil && s.batch.Len() == before {
		s.batch.Add(queue.OpNothing)
	}
	s.askForReceipt(receipt)
	return f.Command != protocol.Disconnect
}

// askForReceipt has the latest operation answered with a receipt, unless that is nil.
func (s *session) askForReceipt(receipt []byte) {
	if receipt != nil {
		op := s.batch.Last()
		op.WantReceipt = true
		op.Receipt = string(receipt)
	}
}

func (s *session) openBatch() {
	if s.batch == nil {
		s.batch = frontend.NewBatch()
	}
}

// submit hands the batch to the engine, and reports whether the client is still open.
func (s *session) submit() bool {
	if s.batch == nil {
		return true
	}
	open := s.conn.Submit(s.batch)
	s.batch = nil
	s.hintAtUnheard()
	return open
}

// hangUp adds the last operation. Without a refusal the connection closes without a word.
func (s *session) hangUp(refusal *queue.Error, receipt []byte) {
	s.openBatch()
	s.conn.HangUp(s.batch, refusal)
	s.askForReceipt(receipt)
}

// explain turns the error that ended reading into what the client is told, if anything.
func (s *session) explain(err error) (refusal *queue.Error, receipt []byte) {
	if bad, ok := errors.AsType[*protocol.FrameError](err); ok {
		return &queue.Error{Code: bad.Code, Message: bad.Message, Advice: bad.Advice}, s.userValue(bad.Receipt)
	}
	if refusal, ok := errors.AsType[*queue.Error](err); ok {
		return refusal, nil
	}
	switch {
	case errors.Is(err, frontend.ErrAnswered):
		return nil, nil
	case errors.Is(err, protocol.ErrTLS):
		return frontend.Refuse(codeWrongProtocol, "Turn TLS off in the client, or connect to a port that has it.", "%v", err), nil
	case errors.Is(err, protocol.ErrHTTP):
		return frontend.Refuse(codeWrongProtocol, "Open a new connection for HTTP or WebSocket.", "%v", err), nil
	case frontend.IsTimeout(err):
		return s.explainSilence(), nil
	}
	return s.conn.Expelled(), nil
}

func (s *session) explainSilence() *queue.Error {
	switch {
	case s.conn.Client() == nil:
		return frontend.Refuse(codeConnectTimeout,
			"Send CONNECT, an empty line and a NUL (Ctrl-@ in telnet) as soon as the connection is open.",
			"no whole CONNECT frame within %v (connect-timeout)", s.config.ConnectTimeout)
	case s.heartBeats:
		return frontend.Refuse(codeHeartBeatTimeout, "Send heart-beats as often as CONNECT offered, or offer a longer interval.",
			"neither a frame nor a heart-beat for %v", s.silence)
	}
	return frontend.Refuse(codeIdleTimeout, "Offer heart-beats in CONNECT, or raise the broker's connection-ttl setting.",
		"silent for %v without heart-beats (connection-ttl)", s.silence)
}

// forget lets go of the reader's memory, which a connection that lingers does not need.
func (s *session) forget() {
	s.reader = nil
	s.request = request{}
	s.subscriptions = nil
	s.replyQueues = nil
}
