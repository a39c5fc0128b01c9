package amqp

import (
	"errors"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// handshake takes a client from its first byte to its open. Each layer has its own way to refuse:
//
//	the protocol header   our header, and nothing more
//	SASL                  an outcome, which has no text
//	AMQP                  an open that says that a close follows, and that close
type handshake struct {
	*Protocol
	conn   *frontend.Conn
	frames *wire.Reader
	layer  wire.ProtocolHeader // the last header that we have written; zero before the first
	login  string
}

func (p *Protocol) newHandshake(conn *frontend.Conn) *handshake {
	conn.WriteBinary()
	frames := wire.NewReader(conn, uint32(min(max(p.config.ConnectBytes, wire.MinMaxFrameSize), maxFrameBytes)))
	frames.Frugal = true
	return &handshake{Protocol: p, conn: conn, frames: frames}
}

// run returns a connection that is a client of the engine, or nil if it has dismissed the client.
func (h *handshake) run() *connection {
	c, err := h.negotiate()
	if err != nil {
		h.dismiss(h.explain(err))
	}
	return c
}

func (h *handshake) negotiate() (*connection, error) {
	err := h.exchangeHeaders(wire.HeaderSASL, wire.HeaderAMQP)
	if err != nil {
		return nil, err
	}
	if h.layer == wire.HeaderAMQP {
		return h.open()
	}
	err = h.authenticate()
	if err != nil {
		return nil, err
	}
	h.conn.Write(wire.AppendSASLFrame(nil, wire.SASLOutcome{Code: wire.SASLOK}))
	h.layer = wire.ProtocolHeader{}
	h.conn.LiftTimeout() // Qpid JMS sends its open only when the application first uses the connection
	err = h.exchangeHeaders(wire.HeaderAMQP)
	if err != nil {
		return nil, err
	}
	return h.open()
}

// turnAway refuses a client without looking at its password.
func (h *handshake) turnAway(why *queue.Error) {
	if h.exchangeHeaders(wire.HeaderSASL, wire.HeaderAMQP) == nil && h.layer == wire.HeaderSASL {
		h.offerMechanisms()
		_, _ = h.next(wire.FrameSASL) // the answer is the same whatever comes
	}
	h.dismiss(why)
}

// exchangeHeaders answers the client's header with the same if it is wanted, and else with the first that is.
func (h *handshake) exchangeHeaders(wanted ...wire.ProtocolHeader) error {
	theirs, err := h.frames.ProtocolHeader()
	if err != nil {
		return err
	}
	if !slices.Contains(wanted, theirs) {
		h.conn.Write(wanted[0][:])
		return frontend.Refuse(codeWrongProtocol, "Use a client of AMQP 1.0 or STOMP.", "the client speaks %v, where %v is expected", theirs, wanted[0])
	}
	h.layer = theirs
	h.conn.Write(theirs[:])
	return nil
}

// next returns the body of the next frame that is no heart-beat.
func (h *handshake) next(kind wire.FrameType) ([]byte, error) {
	for {
		if !h.frames.Ready() {
			if err := h.fill(); err != nil {
				return nil, err
			}
			continue
		}
		f, err := h.frames.Next()
		switch {
		case err != nil:
			return nil, err
		case len(f.Body) == 0:
		case f.Type != kind:
			return nil, violation(wire.FramingError, "a frame has the type %d, where one of type %d is expected", f.Type, kind)
		default:
			return f.Body, nil
		}
	}
}

func (h *handshake) fill() error {
	if h.frames.Borrowing() > 0 {
		if refusal := h.conn.ReserveLongLogin(); refusal != nil {
			return refusal
		}
	}
	return h.frames.Fill()
}

// offerMechanisms has EXTERNAL only if it would succeed, since clients prefer it to a password.
func (h *handshake) offerMechanisms() []string {
	var offered []string
	if h.conn.CertifiesUser() {
		offered = append(offered, "EXTERNAL")
	}
	offered = append(offered, "PLAIN")
	if !h.conn.LoginRequired() {
		offered = append(offered, "ANONYMOUS")
	}
	h.conn.Write(wire.AppendSASLFrame(nil, wire.SASLMechanisms{Mechanisms: offered}))
	return offered
}

// authenticate runs SASL up to its outcome.
func (h *handshake) authenticate() error {
	offered := h.offerMechanisms()
	body, err := h.next(wire.FrameSASL)
	if err != nil {
		return err
	}
	var init wire.SASLInit
	err = init.Decode(body)
	switch {
	case err != nil:
		return err
	case !slices.Contains(offered, init.Mechanism):
		return frontend.Refuse(codeLoginFailed, "Give a user name and a password.",
			"the SASL mechanism %.40q is not one of %v", init.Mechanism, offered)
	case init.Mechanism == "PLAIN":
		return h.logInPlain(init.InitialResponse)
	case init.Mechanism == "EXTERNAL":
		return h.logIn(string(init.InitialResponse), nil)
	}
	return h.logIn("", nil)
}

// logInPlain reads a response of RFC 4616: whom to act for, the user and the password, parted by NULs.
func (h *handshake) logInPlain(response []byte) error {
	if len(response) == 0 {
		h.conn.Write(wire.AppendSASLFrame(nil, wire.SASLChallenge{}))
		body, err := h.next(wire.FrameSASL)
		if err != nil {
			return err
		}
		var answer wire.SASLResponse
		if err := answer.Decode(body); err != nil {
			return err
		}
		response = answer.Response
	}
	parts := strings.SplitN(string(response), "\x00", 3)
	if len(parts) != 3 || parts[0] != "" && parts[0] != parts[1] {
		return frontend.Refuse(codeLoginFailed, "Give a user name and a password, and no other authorization id.",
			"the response of SASL PLAIN is malformed, or asks to act for another user")
	}
	return h.logIn(parts[1], parts[2:])
}

func (h *handshake) logIn(name string, passwords []string) error {
	err := h.conn.LogIn(name, passwords)
	switch {
	case errors.Is(err, auth.ErrBusy):
		return frontend.Refuse(codeLimit, "Connect again in a moment.", "%v", err)
	case err != nil && h.engineStopped():
		return err // the password may not have been checked, and a refusal would end the client's failover
	case err != nil:
		return frontend.Refuse(codeLoginFailed, "Check the user name and password, and that the client uses SASL.", "%v", err)
	}
	h.login = name
	if user := h.conn.User(); user != auth.Anonymous {
		h.login = user.Name()
	}
	return nil
}

func (h *handshake) engineStopped() bool {
	select {
	case <-h.conn.Engine().Done():
		return true
	default:
		return false
	}
}

// explain turns the error that ended the handshake into what the client is told, if anything.
func (h *handshake) explain(err error) *queue.Error {
	if refusal, ok := errors.AsType[*queue.Error](err); ok {
		return refusal
	}
	if refusal := fromWire(err); refusal != nil {
		return refusal
	}
	if frontend.IsTimeout(err) {
		return frontend.Refuse(codeConnectTimeout, "Log in as soon as the connection is open.", "no login within connect-timeout")
	}
	return h.conn.Expelled()
}

func (h *handshake) dismiss(refusal *queue.Error) {
	h.frames = nil
	h.conn.Dismiss(refusal, func() {
		switch h.layer {
		case wire.HeaderSASL:
			h.conn.Write(wire.AppendSASLFrame(nil, wire.SASLOutcome{Code: saslCode(refusal)}))
		case wire.HeaderAMQP:
			h.conn.Write(appendFailedOpen(nil, refusal))
		}
	})
}

// saslCode says "try again" unless the credentials are at fault, since any other code ends a client's failover.
func saslCode(refusal *queue.Error) wire.SASLCode {
	if refusal.Code == codeLoginFailed {
		return wire.SASLAuth
	}
	return wire.SASLSystemTemporary
}
