package protocol

import (
	"io"
	"math/bits"
	"sync"
)

// Reader parses frames where they lie in its buffer, and allocates nothing for each.
//
// To pay by the batch, call Fill, then Next until it returns nil. A Frame and its list of headers
// last until the next call of Next; the bytes that they point to last until the next Fill.
//
// Between frames a Reader waits on a small buffer of its own. It borrows a larger one only while
// bytes keep coming, and grows it by what has arrived, never by what content-length says.
type Reader struct {
	// Version and Limits may be changed between frames. Version starts as V10.
	Version Version
	Limits  Limits
	// Frugal borrows only what the unfinished frame needs, at the price of more reads.
	Frugal bool

	source     io.Reader
	parser     parser
	own        []byte
	borrowed   *[]byte
	buffer     []byte // own or *borrowed
	start, end int    // the part of buffer that is read and not yet parsed
	readErr    error
	parseErr   error
}

const (
	ownBytes      = 4 << 10
	borrowedBytes = 64 << 10 // the least that is borrowed
	pooledBytes   = 4 << 20  // the most that is kept for reuse
	idleHeaders   = 32       // room for more headers than this is given up between frames
)

// pools[n] has buffers of 1<<n bytes.
var pools [bits.UintSize]sync.Pool

// NewReader returns a Reader of the frames that sender writes to source.
func NewReader(source io.Reader, sender Sender, limits Limits) *Reader {
	own := make([]byte, ownBytes)
	return &Reader{Limits: limits, source: source, parser: parser{sender: sender}, own: own, buffer: own}
}

// Read returns the next frame, and waits for it if need be. It lasts until the next call.
func (r *Reader) Read() (*Frame, error) {
	for {
		if f, err := r.Next(); f != nil || err != nil {
			return f, err
		}
		if err := r.Fill(); err != nil {
			return nil, err
		}
	}
}

// Next returns the next frame that has arrived whole, or nil if there is none. It never blocks.
// An error is final. It is a *FrameError, ErrHTTP or ErrTLS, unless a person hung up in telnet.
func (r *Reader) Next() (*Frame, error) {
	for r.parseErr == nil {
		// Heart-beats, and what telnet and some clients put after a frame.
		for r.start < r.end && isFiller(r.buffer[r.start]) {
			r.start++
		}
		if r.start == r.end {
			break
		}
		var size int
		size, r.parseErr = r.parser.parse(r.Buffered(), r.Version, &r.Limits)
		if size == 0 || r.parseErr != nil {
			break
		}
		r.start += size
		// An end line on its own, in terminal mode, gives no command.
		if r.parser.frame.Command != 0 {
			return &r.parser.frame, nil
		}
	}
	return nil, r.parseErr
}

func isFiller(c byte) bool { return c == '\n' || c == '\r' || c == 0 }

// Fill reads from the source once, and returns its error. Call it when Next has returned nil.
// After a timeout it may be called again.
func (r *Reader) Fill() error {
	if err := r.readErr; err != nil {
		r.readErr = nil
		return err
	}
	r.makeRoom()
	n, err := r.source.Read(r.buffer[r.end:])
	r.end += n
	if n > 0 {
		r.readErr = err
		return nil
	}
	return err
}

// Buffered returns the bytes that are read and not yet returned as frames.
func (r *Reader) Buffered() []byte { return r.buffer[r.start:r.end] }

// Terminal reports whether a CONNECT has turned terminal mode on, with terminal:true.
func (r *Reader) Terminal() bool { return r.parser.terminal }

// makeRoom moves the unfinished frame to the start of a buffer that suits it.
func (r *Reader) makeRoom() {
	pending := r.Buffered()
	previous := r.borrowed
	size := r.Borrowing()
	if size == 0 {
		r.buffer = r.own
		r.borrowed = nil
	} else if size != len(r.buffer) {
		r.borrowed = borrow(size)
		r.buffer = *r.borrowed
	}
	if r.start > 0 || r.borrowed != previous {
		r.start = 0
		r.end = copy(r.buffer, pending)
	}
	if previous != nil && r.borrowed != previous {
		r.parser.forgetFrame()
		if len(*previous) <= pooledBytes {
			pools[bits.Len(uint(len(*previous)-1))].Put(previous)
		}
	}
	if p := &r.parser; len(pending) == 0 && cap(p.lines) > idleHeaders {
		p.lines = nil
		p.frame = Frame{}
	}
}

// Borrowing returns the size of the buffer that the next Fill will use, or 0 for the Reader's own.
// It doubles, but stops at the end of a very large frame.
func (r *Reader) Borrowing() int {
	pending := len(r.Buffered())
	drained := r.end < len(r.buffer) // the last read had room for more than it got
	fitsEasily := drained && pending <= ownBytes/2
	mustFit := r.Frugal && pending < ownBytes
	if pending == 0 || fitsEasily || mustFit {
		return 0
	}
	size := 1 << bits.Len(uint(pending))
	if !r.Frugal {
		size = max(size, borrowedBytes)
	}
	if p := &r.parser; p.body > 0 && size > pooledBytes {
		longest := r.Limits.BodyBytes
		if p.length > 0 {
			longest = p.length
		}
		return min(size, max(p.body+longest, pending, pooledBytes)+ownBytes)
	}
	return size
}

func borrow(size int) *[]byte {
	if size <= pooledBytes {
		if b, ok := pools[bits.Len(uint(size-1))].Get().(*[]byte); ok {
			return b
		}
	}
	b := make([]byte, size)
	return &b
}

// forgetFrame drops the last frame's pointers, which would keep a returned buffer alive.
func (p *parser) forgetFrame() {
	clear(p.frame.Headers[:cap(p.frame.Headers)])
	p.frame.Body = nil
}
