package wire

import (
	"errors"
	"io"
)

// The buffer of a Reader starts small, and doubles each time that a read fills it. It stops at
// batchBytes unless one frame needs more.
const (
	firstBufferBytes = 1 << 10
	batchBytes       = 64 << 10
)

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

	source     io.Reader
	buffer     []byte
	start, end int // of the bytes that have arrived and not been returned
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader, maxFrameBytes uint32) *Reader {
	return &Reader{MaxFrameBytes: maxFrameBytes, source: source}
}

// ProtocolHeader reads the next eight bytes, whatever they are.
func (r *Reader) ProtocolHeader() (ProtocolHeader, error) {
	var h ProtocolHeader
	for r.end-r.start < len(h) {
		if err := r.fill(); err != nil {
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
		if err := r.fill(); err != nil {
			return Frame{}, err
		}
	}
}

// Ready reports whether Next would return without reading from the stream.
func (r *Reader) Ready() bool {
	_, size, err := CutFrame(r.buffer[r.start:r.end], r.MaxFrameBytes)
	return err != nil || size > 0
}

// fill reads at least one more byte.
func (r *Reader) fill() error {
	waiting := r.buffer[r.start:r.end]
	switch size := len(r.buffer); {
	case len(waiting) == size, r.end == size && size < batchBytes:
		limit := max(batchBytes, uint64(r.MaxFrameBytes))
		r.buffer = make([]byte, max(firstBufferBytes, min(2*uint64(size), limit)))
		copy(r.buffer, waiting)
	case r.start > 0:
		copy(r.buffer, waiting)
	}
	r.start = 0
	r.end = len(waiting)

	n, err := io.ReadAtLeast(r.source, r.buffer[r.end:], 1)
	r.end += n
	if errors.Is(err, io.EOF) && r.end > 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}
