package protocol

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// parser finds the frame at the start of a buffer that grows between calls, and may move. So it
// remembers offsets and not slices, and carries on where it stopped: a frame that arrives a byte
// at a time is not scanned again and again. What it finds never depends on how the input was cut.
//
//	SEND\n destination:/queue/a\n \n hello \0
//	       ^ lines[0].start          ^ body
type parser struct {
	sender   Sender
	terminal bool // a CONNECT has asked for terminal mode
	lines    []line
	frame    Frame
	progress
}

// progress is what is known of the frame under way.
type progress struct {
	command Command // 0 until its line is whole
	typist  typist  // as that line shows
	line    int     // where the line under way starts
	scanned int     // everything before this has been looked at
	body    int     // where the body starts; 0 until the headers are whole
	length  int     // content-length, or -1
	ended   bool    // the frame ended with its headers, at body
}

// line is a header line without its line end.
type line struct{ start, colon, end int }

// parse returns the size of the frame, now in p.frame, or 0 if more input is needed.
func (p *parser) parse(in []byte, version Version, limits *Limits) (size int, err error) {
	allowed := in
	if limits.FrameBytes > 0 {
		allowed = in[:min(len(in), limits.FrameBytes)]
	}
	if p.body == 0 {
		err = p.scanHead(allowed, limits)
	}
	var body []byte
	if err == nil && p.body > 0 {
		body, size, err = p.scanBody(allowed, limits)
	}
	switch {
	case err != nil:
		return 0, p.withReceipt(err, in, version)
	case size > 0:
		return size, p.finish(in, body, version)
	case len(allowed) < len(in):
		err = overLimit("a frame before login has at least", int64(len(in)), "bytes", "max-connect-size", limits.FrameBytes)
		return 0, p.withReceipt(err, in, version)
	}
	return 0, nil
}

// scanHead reads on in the command and headers, and sets p.body once they are whole.
func (p *parser) scanHead(in []byte, limits *Limits) error {
	if p.sender == FromClient && bytes.HasPrefix(in, tlsHello) {
		return ErrTLS
	}
	from := p.scanned
	head := in[:min(len(in), limits.HeaderBytes)]
	err := p.scanLines(head, limits)
	switch {
	case p.sender == FromClient && p.typist.hangsUp(head[max(from-1, 0):p.scanned]):
		return errHangUp
	case err != nil:
		return err
	case p.body > 0:
		return p.endHead(in, limits)
	case len(head) < len(in):
		return overLimit("the headers have at least", int64(len(in)), "bytes", "max-header-size", limits.HeaderBytes)
	}
	return nil
}

// scanLines takes the whole lines that have arrived, up to the end of the head or a NUL.
func (p *parser) scanLines(in []byte, limits *Limits) error {
	nul := bytes.IndexByte(in[p.scanned:], 0)
	if nul >= 0 {
		in = in[:p.scanned+nul]
	}
	for p.body == 0 {
		i := bytes.IndexByte(in[p.scanned:], '\n')
		if i < 0 {
			p.scanned = len(in)
			if nul >= 0 {
				return p.nulInHead(in[p.line:])
			}
			return nil
		}
		start := p.line
		end := p.scanned + i
		p.line = end + 1
		p.scanned = end + 1
		if end > start && in[end-1] == '\r' {
			end--
		}
		if err := p.takeLine(in[start:end], start, limits); err != nil {
			return err
		}
	}
	return nil
}

// takeLine takes a line of the head, which starts at an offset and comes without its line end.
func (p *parser) takeLine(text []byte, start int, limits *Limits) error {
	switch {
	case p.terminal && isEndLine(text):
		p.body = p.line
		p.ended = true
	case p.command == 0:
		command, ok := p.sender.command(text)
		if !ok {
			return p.sender.unknownCommand(text)
		}
		p.command = command
		endsInCRLF := p.line-start == len(text)+len("\r\n")
		p.typist = p.typistOf(text, endsInCRLF)
	case len(text) == 0:
		p.body = p.line
	case len(p.lines) >= limits.Headers:
		return overLimit("the frame has at least", int64(len(p.lines)+1), "headers", "max-headers", limits.Headers)
	default:
		colon := bytes.IndexByte(text, ':')
		if colon <= 0 {
			return malformed("Write each header as name:value, and leave an empty line before the body.",
				"header line %.40q is not name:value", text)
		}
		p.lines = append(p.lines, line{start, start + colon, start + len(text)})
	}
	return nil
}

// nulInHead deals with a NUL that follows text on the line under way.
func (p *parser) nulInHead(text []byte) error {
	if len(text) == 0 {
		p.body = p.line + 1
		p.ended = true
		return nil
	}
	_, isCommand := p.sender.command(text)
	if p.command == 0 && !isCommand {
		return p.sender.unknownCommand(text)
	}
	return malformed("End the line before the NUL that ends the frame. A header cannot hold a NUL.",
		"NUL in the middle of line %.40q", text)
}

// endHead learns from the headers how the frame will end.
func (p *parser) endHead(in []byte, limits *Limits) error {
	p.length = -1
	if p.command == Connect && bytes.EqualFold(Trim(p.header(in, "terminal")), []byte("true")) {
		p.terminal = true
		p.ended = true
	}
	if !p.command.hasBody() {
		return nil
	}
	text := Trim(p.header(in, "content-length"))
	if text == nil {
		return nil
	}
	length, err := strconv.ParseUint(string(text), 10, 64)
	switch {
	case err != nil:
		return &FrameError{
			Code:    "invalid-header",
			Message: fmt.Sprintf("header content-length is %.40q, not a number of bytes", text),
			Advice:  "Give the size of the body in bytes, or leave the header out if the body has no NUL.",
		}
	case length > uint64(limits.BodyBytes):
		return overLimit("the body has", int64(min(length, math.MaxInt64)), "bytes", "max-body-size", limits.BodyBytes)
	case p.ended && length > 0:
		return wrongLength(int(length))
	}
	p.length = int(length)
	p.scanned = p.body + p.length
	return nil
}

// header returns the first value of a header as it was written, or nil.
func (p *parser) header(in []byte, name string) []byte {
	for _, l := range p.lines {
		if string(in[l.start:l.colon]) == name {
			return in[l.colon+1 : l.end]
		}
	}
	return nil
}

// scanBody returns the body and the size of the frame, or 0 if its end has not come.
func (p *parser) scanBody(in []byte, limits *Limits) (body []byte, size int, err error) {
	switch {
	case p.ended:
		return nil, p.body, nil
	case len(in) <= p.scanned:
		return nil, 0, nil
	case p.sender == FromClient && !p.command.hasBody():
		return p.scanToEnd(in, limits)
	case p.terminal:
		return p.scanTypedBody(in, limits)
	case p.length >= 0 && in[p.scanned] != 0:
		return nil, 0, wrongLength(p.length)
	case p.length < 0:
		if i := bytes.IndexByte(in[p.scanned:], 0); i >= 0 {
			p.scanned += i
		} else {
			p.scanned = len(in)
		}
		if err := checkBodySize(p.scanned-p.body, limits); err != nil {
			return nil, 0, err
		}
		if p.scanned == len(in) {
			return nil, 0, nil
		}
	}
	return in[p.body:p.scanned:p.scanned], p.scanned + 1, nil
}

func checkBodySize(seen int, limits *Limits) error {
	if seen > limits.BodyBytes {
		return overLimit("the body has at least", int64(seen), "bytes", "max-body-size", limits.BodyBytes)
	}
	return nil
}

func wrongLength(length int) error {
	return malformed("Count the body in bytes, not characters, or leave content-length out if the body has no NUL.",
		"the frame does not end after the %d bytes that content-length gives", length)
}

// finish fills p.frame and makes ready for the next one.
func (p *parser) finish(in, body []byte, version Version) error {
	f := &p.frame
	f.Command = p.command
	f.Headers = f.Headers[:0]
	f.Body = body
	for _, l := range p.lines {
		f.Headers = append(f.Headers, Header{in[l.start:l.colon:l.colon], in[l.colon+1 : l.end : l.end]})
	}
	escaped := p.hasEscapes(version) && bytes.IndexByte(in[:p.body], '\\') >= 0
	p.lines = p.lines[:0]
	p.progress = progress{}
	if escaped {
		return f.unescape(version)
	}
	return nil
}

// hasEscapes reports whether a backslash starts an escape in the frame under way.
func (p *parser) hasEscapes(version Version) bool {
	return version != V10 && p.command != Connect && p.command != Connected
}

func (f *Frame) unescape(version Version) error {
	var refusal *FrameError
	for i := range f.Headers {
		h := &f.Headers[i]
		var undefined, undefinedInValue []byte
		h.Name, undefined = Unescape(h.Name)
		h.Value, undefinedInValue = Unescape(h.Value)
		if undefined == nil {
			undefined = undefinedInValue
		}
		if undefined != nil && version == V12 && refusal == nil {
			refusal = malformed(`STOMP 1.2 has only \n, \r, \c and \\. Write a backslash as \\.`,
				"header %.40q has the undefined escape %#q", h.Name, undefined)
		}
	}
	if refusal == nil {
		return nil
	}
	receipt, _ := f.Get("receipt")
	refusal.Receipt = bytes.Clone(receipt)
	return refusal
}

// withReceipt adds to err the receipt header of the unfinished frame, if it has been read.
func (p *parser) withReceipt(err error, in []byte, version Version) error {
	if refusal, ok := err.(*FrameError); ok { //nolint:errorlint // the parser's own, never wrapped
		refusal.Receipt = bytes.Clone(p.header(in, "receipt"))
		if p.hasEscapes(version) {
			refusal.Receipt, _ = Unescape(refusal.Receipt)
		}
	}
	return err
}
