package session

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

const (
	heartBeatFloor = 500 * time.Millisecond
	// A client is dead after this many of its heart-beat intervals of silence.
	deadAfterIntervals = 2.5
	// We beat after this share of our interval. Sooner makes stomp.py lose a frame; later trips stompit.
	beatAfterInterval = 0.9
)

// offer is what a CONNECT asks for.
type offer struct {
	version        protocol.Version
	sends, expects time.Duration // the client's heart-beat intervals; 0 for none
	wantPosition   bool
	position       uint64 // of the journal, before any frame of this connection ran
	login          string
	clientID       string
}

// handshake reads the CONNECT, and returns a writer that will answer it. It returns nil if it has
// turned the client away.
func (s *session) handshake() *writer {
	cancel := s.interruptOnStop()
	f, err := s.awaitConnect(s.config.ConnectTimeout)
	cancel()
	if errors.Is(err, errNoUpgrade) {
		s.lingerAlone(lingerOtherwise)
		return nil
	}
	if err != nil {
		s.turnAway(s.explain(err))
		return nil
	}
	s.traceIn(f)
	r := &s.request
	r.load(f)
	o := s.readOffer(r)
	if r.refusal != nil {
		s.turnAway(r.refusal, r.text(message.Receipt))
		return nil
	}

	s.reader.Version, s.reader.Limits = o.version, s.config.Limits
	s.habits = s.chooseHabits(o)
	s.clientID, s.heartBeats = o.clientID, o.sends > 0
	s.link.until, s.link.silence = time.Time{}, s.config.ConnectionTTL
	if s.heartBeats {
		s.link.silence = time.Duration(float64(o.sends) * deadAfterIntervals)
	}
	s.hub.mu.Lock()
	s.info.Version, s.info.Login, s.info.ClientID, s.info.WebSocket = o.version.String(), o.login, o.clientID, s.socket != nil
	s.hub.mu.Unlock()
	s.hub.replace(string(r.text(message.ReplacesSession)), o.login)
	if o.wantPosition {
		o.position = s.engine.Position()
	}
	s.client.Store(s.engine.Connect(o.clientID))
	if s.ousted.Load() { // during the login, when there was no client to close
		s.hangUpIfBlameless()
	}
	return newWriter(s, o)
}

// awaitConnect returns the first frame, after an upgrade to WebSocket if the client asks for one.
func (s *session) awaitConnect(timeout time.Duration) (*protocol.Frame, error) {
	defer s.leaveSeat()
	s.link.until = s.info.Since.Add(timeout)
	f, err := s.readFirst(s.link)
	if !errors.Is(err, protocol.ErrHTTP) {
		return f, err
	}
	if s.socket, err = s.upgrade(s.reader.Buffered()); err != nil {
		return nil, err
	}
	return s.readFirst(s.socket)
}

func (s *session) readFirst(source io.Reader) (*protocol.Frame, error) {
	limits := s.config.Limits
	limits.FrameBytes = s.config.ConnectBytes
	s.reader = protocol.NewReader(source, protocol.FromClient, limits)
	s.reader.Frugal = true
	for {
		if err := refuseForeign(s.reader.Buffered()); err != nil {
			return nil, err
		}
		f, err := s.reader.Next()
		if f != nil || err != nil {
			return f, err
		}
		if s.reader.Borrowing() > 0 {
			if err := s.takeSeat(); err != nil {
				return nil, err
			}
		}
		if err := s.reader.Fill(); err != nil {
			return nil, err
		}
	}
}

// interruptOnStop stands in for the writer, which is who hears that the engine has stopped.
func (s *session) interruptOnStop() (cancel func()) {
	cancelled := make(chan struct{})
	go func() {
		select {
		case <-s.engine.Done():
			s.link.interrupt()
			<-cancelled
		case <-cancelled:
		}
	}()
	return func() { cancelled <- struct{}{} }
}

func (s *session) readOffer(r *request) (o offer) {
	if r.frame.Command != protocol.Connect {
		r.fail(refuse(codeNotConnected, "Start with CONNECT, an empty line and a NUL (Ctrl-@ in telnet).", "%v before CONNECT", r.frame.Command))
	}
	o.version = negotiate(r)
	o.sends, o.expects = heartBeats(r)
	o.wantPosition = r.flag(message.WantPosition, false)
	o.login, o.clientID = string(r.text(message.Login)), string(s.name(r, message.ClientID))
	if r.refusal == nil {
		s.logIn(r)
	}
	if s.user != nil && s.user != auth.Anonymous {
		o.login = s.user.Name()
	}
	return o
}

// negotiate returns the highest version that both ends speak.
func negotiate(r *request) protocol.Version {
	accepted := r.text(message.AcceptVersion)
	if len(accepted) == 0 {
		return protocol.V10
	}
	for _, ours := range []protocol.Version{protocol.V12, protocol.V11, protocol.V10} {
		for theirs := range bytes.SplitSeq(accepted, []byte{','}) {
			if string(protocol.Trim(theirs)) == ours.String() {
				return ours
			}
		}
	}
	r.fail(refuse(codeUnsupportedVersion, "Put 1.0, 1.1 or 1.2 in accept-version.", "no shared version in accept-version %.40q", accepted))
	return protocol.V10
}

func heartBeats(r *request) (sends, expects time.Duration) {
	text := r.text(message.HeartBeat)
	if text == nil {
		return 0, 0
	}
	interval := func(text []byte) time.Duration {
		ms, err := strconv.ParseUint(string(protocol.Trim(text)), 10, 32)
		if err != nil {
			r.invalid(message.HeartBeat, "two numbers of milliseconds, such as 10000,10000")
		}
		if ms == 0 {
			return 0
		}
		return max(time.Duration(ms)*time.Millisecond, heartBeatFloor)
	}
	first, second, _ := bytes.Cut(text, []byte{','})
	return interval(first), interval(second)
}

// turnAway ends a client that the engine has not met, with an ERROR if there is a refusal.
func (s *session) turnAway(refusal *queue.Error, receipt []byte) {
	_ = s.link.SetWriteDeadline(time.Now().Add(lingerAfterError)) // if it fails, so will the write
	out := newOutput(s)
	out.borrow()
	limit := out.farewell(&queue.Event{Err: refusal, HasReceipt: receipt != nil, Receipt: string(receipt)})
	out.giveBack()
	s.lingerAlone(limit)
}

// lingerAlone lingers on a connection that has no writer.
func (s *session) lingerAlone(limit time.Duration) {
	s.reader, s.request = nil, request{}
	s.link.closeWrite()
	written := make(chan time.Duration, 1)
	written <- limit
	s.link.linger(written)
}
