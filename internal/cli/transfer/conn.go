package transfer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

// conn is the connection to a source or a target, in either protocol. What it is told to send gathers
// until flush. One goroutine may read while another writes.
//
// Its two reads, nextMessage and nextAnswer, return what has arrived. If nothing has, they call pause, wait
// for a moment, or longer if they may rest, and return nil. What they return lasts until the next read.
type conn interface {
	about() *end
	flush() error
	Close() error

	// subscribe asks for a queue's messages, with a window of them unacked.
	subscribe(ctx context.Context, queue string, window int) error
	// browse asks for all of them, as copies if the broker can. Its end is errBrowsed, if the broker tells.
	browse(ctx context.Context, queue string) error
	nextMessage(pause func() error) (arrival, error)
	ack(ackToken)
	// leave gives back the deliveries that were not acked, and returns once the acks are confirmed.
	leave(ctx context.Context) error

	openTarget(ctx context.Context, queue string) error
	// awaitRoom returns once a send would not pile up in memory, or ctx has ended. Answers must be read meanwhile.
	awaitRoom(ctx context.Context) error
	// prepare puts a message in this connection's protocol, for the next send. It fails if that cannot carry
	// it. since, unless empty, is the journal position of resent-since.
	prepare(m arrival, id identity, since string) error
	// send sends what was prepared. Sends are numbered from 1.
	send()
	nextAnswer(pause func() error) (*answer, error)
	// disconnect is only a courtesy.
	disconnect()
}

// answer says that the target has a message.
type answer struct {
	number    uint64
	duplicate bool
	position  string // its journal's, if it is a stompd
}

var errBrowsed = errors.New("the browse has ended")

// pollInterval is how long a read waits before its caller looks at the time and the context.
const pollInterval = 50 * time.Millisecond

// end is what a conn has in either protocol.
type end struct {
	*dialer
	address  string
	socket   net.Conn
	product  product
	position string // its journal's at the start, if it is a stompd
	// browseEnds is whether the broker says when a browse is complete.
	browseEnds bool
	// cumulative is whether an ack covers the earlier deliveries too.
	cumulative bool
	// maxSilence is how long the broker may go without a heart-beat. It is 0 if none was agreed on.
	maxSilence time.Duration

	heard    time.Time // the reader's, as is the next
	silenced bool
	rest     rest
}

func (e *end) about() *end { return e }

// brokerError is a failure of a connection, or what a broker has refused.
type brokerError struct {
	dialer *dialer
	err    error
}

func (e *brokerError) Error() string { return e.err.Error() }
func (e *brokerError) Unwrap() error { return e.err }

func (e *end) name() string { return fmt.Sprintf("the %s (%s)", e.role, e.address) }

// failed adds what was being done, and with which broker, to an error that may be nil.
func (e *end) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return &brokerError{e.dialer, fmt.Errorf("%s %s: %w", doing, e.name(), err)}
}

func (e *end) silent(limit time.Duration) error {
	return &brokerError{e.dialer, fmt.Errorf("%s has not answered for %v", e.name(), limit)}
}

// write runs flush with a deadline, which must not stay for the heart-beats to meet. Setting one fails
// only if the socket is closed, as its use then does.
func (e *end) write(flush func() error) error {
	_ = e.socket.SetWriteDeadline(time.Now().Add(e.timeout))
	err := flush()
	_ = e.socket.SetWriteDeadline(time.Time{})
	return e.failed("writing to", err)
}

// poll calls pause, and then fill with a deadline.
func (e *end) poll(pause, fill func() error) error {
	if err := pause(); err != nil {
		return err
	}
	e.beginWait()
	err := fill()
	e.endWait()
	switch {
	case err == nil:
		e.heard = time.Now()
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return e.failed("reading from", err)
	case e.maxSilence > 0 && time.Since(e.heard) > e.maxSilence:
		e.silenced = true
		return e.silent(e.maxSilence)
	}
	return nil
}

// patience returns a pause that fails when ctx has ended or the timeout has passed.
func (e *end) patience(ctx context.Context) func() error {
	deadline := time.Now().Add(e.timeout)
	return func() error {
		if time.Now().After(deadline) {
			return e.silent(e.timeout)
		}
		return ctx.Err()
	}
}
