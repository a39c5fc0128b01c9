package wire

import (
	"errors"
	"io"
	"sync"
)

// A Reader keeps a small buffer. While its reads come back full it borrows one of batchBytes, and
// for a frame that fits in neither it doubles what it has.
const (
	ownBufferBytes = 2 << 10
	batchBytes     = 128 << 10
)

var batchBuffers = sync.Pool{New: func() any { return new([batchBytes]byte) }}

// A Reader reads protocol headers and frames from a stream.
//
// One Reader serves a connection through SASL and after it, since a client may send all of that
// without waiting. Its buffer grows with the bytes that arrive, and not with the size that a frame
// claims. A frame lies in that buffer, and is valid until the Reader next reads from the stream,
// which it does not while Ready is true. So a caller can gather frames, and act on them as one batch
// when Ready turns false.
type Reader struct {
	// MaxFrameBytes is the size of the largest frame that is accepted. It may change between calls.
	MaxFrameBytes uint32
	// Frugal has it borrow only what one frame needs.
	Frugal bool

	source     io.Reader
	own        []byte
	buffer     []byte // own, or a borrowed one
	busy       bool   // the last read suggests that more bytes are waiting
	start, end int    // of the bytes that have arrived and not been returned
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader, maxFrameBytes uint32) *Reader {
	return &Reader{MaxFrameBytes: maxFrameBytes, source: source}
}

// ProtocolHeader reads the next eight bytes, whatever they are.
func (r *Reader) ProtocolHeader() (ProtocolHeader, error) {
	var h ProtocolHeader
	for r.end-r.start < len(h) {
		if err := r.Fill(); err != nil {
			return h, err
		}
	}
	r.start += copy(h[:], r.buffer[r.start:])
	return h, nil
}

// Next reads a frame. The error is an *Error for a bad frame, io.EOF if the stream ends between
// frames, io.ErrUnexpectedEOF if it ends within one, or else the stream's own. After a timeout of
// the stream, Next may be called again.
func (r *Reader) Next() (Frame, error) {
	for {
		f, size, err := CutFrame(r.buffer[r.start:r.end], r.MaxFrameBytes)
		if err != nil || size > 0 {
			r.start += size
			return f, err
		}
		if err := r.Fill(); err != nil {
			return Frame{}, err
		}
	}
}

// Ready reports whether Next would return without reading from the stream.
func (r *Reader) Ready() bool {
	_, size, err := CutFrame(r.buffer[r.start:r.end], r.MaxFrameBytes)
	return err != nil || size > 0
}

// Borrowing returns the size of the buffer that the next read will use, or 0 for the Reader's own.
func (r *Reader) Borrowing() int {
	waiting := r.end - r.start
	switch {
	case r.busy && !r.Frugal && waiting < batchBytes:
		return batchBytes
	case waiting >= ownBufferBytes && waiting == len(r.buffer):
		return int(min(2*uint64(waiting), max(batchBytes, uint64(r.MaxFrameBytes))))
	case waiting >= ownBufferBytes:
		return len(r.buffer)
	}
	return 0
}

// Fill reads at least one more byte. Call it only while Ready is false.
func (r *Reader) Fill() error {
	r.moveTo(r.Borrowing())
	n, err := io.ReadAtLeast(r.source, r.buffer[r.end:], 1)
	r.end += n
	r.busy = r.end == len(r.buffer) || n > batchBytes/8
	if errors.Is(err, io.EOF) && r.end > 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}

// moveTo puts the bytes that wait at the start of a buffer of the size that Borrowing gave.
func (r *Reader) moveTo(size int) {
	old := r.buffer
	switch {
	case size == 0 && r.own == nil:
		r.own = make([]byte, ownBufferBytes)
		r.buffer = r.own
	case size == 0:
		r.buffer = r.own
	case size == len(old):
	case size == batchBytes:
		r.buffer = batchBuffers.Get().(*[batchBytes]byte)[:]
	default:
		r.buffer = make([]byte, size)
	}
	if r.start > 0 || len(old) != len(r.buffer) {
		r.end = copy(r.buffer, old[r.start:r.end])
		r.start = 0
	}
	if len(old) == batchBytes && len(r.buffer) != batchBytes {
		batchBuffers.Put((*[batchBytes]byte)(old))
	}
}
