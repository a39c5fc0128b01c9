package wire

import (
	"encoding/binary"
	"math"
)

// A ProtocolHeader is the eight bytes with which each side starts, and starts again after SASL.
type ProtocolHeader [8]byte

// The headers of AMQP 1.0.
var (
	HeaderAMQP = ProtocolHeader{'A', 'M', 'Q', 'P', 0, 1, 0, 0}
	HeaderTLS  = ProtocolHeader{'A', 'M', 'Q', 'P', 2, 1, 0, 0}
	HeaderSASL = ProtocolHeader{'A', 'M', 'Q', 'P', 3, 1, 0, 0}
)

// String names the protocol, for a log line about a peer that speaks another.
func (h ProtocolHeader) String() string {
	switch {
	case h == HeaderAMQP:
		return "AMQP 1.0"
	case h == HeaderTLS:
		return "AMQP 1.0 with an upgrade to TLS"
	case h == HeaderSASL:
		return "AMQP 1.0 with SASL"
	case string(h[:]) == "AMQP\x00\x00\x09\x01":
		return "AMQP 0-9-1"
	case string(h[:4]) == "AMQP":
		return "a version of AMQP other than 1.0"
	}
	return "a protocol other than AMQP"
}

// FrameType tells the frames of the SASL exchange from those that follow it.
type FrameType uint8

// The types of frame.
const (
	FrameAMQP FrameType = 0
	FrameSASL FrameType = 1
)

// MinMaxFrameSize is the size of frame, in bytes, that every peer must accept.
const MinMaxFrameSize = 512

// A frame is laid out so:
//
//	| size: 4 | data offset: 1 | type: 1 | channel: 2 | extended header | body |
//
// The size counts the whole frame. The data offset says where the body starts, in units of four bytes.
const (
	frameHeaderBytes = 8
	offsetUnitBytes  = 4
)

// A Frame is a frame as it was read. One with an empty Body is a heart-beat.
type Frame struct {
	Type    FrameType
	Channel uint16
	Body    []byte // a performative, and after a transfer its payload
}

// CutFrame reads the frame at the start of b, and returns its size. That is 0 if the frame has not
// all arrived. A bad frame is refused as soon as its first eight bytes are there.
func CutFrame(b []byte, maxFrameBytes uint32) (f Frame, size int, err error) {
	if len(b) < frameHeaderBytes {
		return Frame{}, 0, nil
	}
	claimed := binary.BigEndian.Uint32(b)
	offset := uint32(b[4]) * offsetUnitBytes
	kind := FrameType(b[5])
	switch {
	case claimed < frameHeaderBytes:
		err = Errorf(FramingError, "a frame's size is %d, but its header alone takes 8 bytes", claimed)
	case claimed > maxFrameBytes:
		err = Errorf(FramingError, "a frame's size is %d, but max-frame-size is %d; send a large message in several transfers", claimed, maxFrameBytes)
	case offset < frameHeaderBytes || offset > claimed:
		err = Errorf(FramingError, "a frame's data offset is byte %d, but must be from 8 to its size, %d", offset, claimed)
	case kind != FrameAMQP && kind != FrameSASL:
		err = Errorf(FramingError, "a frame's type is %d, but must be 0 for AMQP or 1 for SASL", kind)
	}
	if err != nil || uint64(claimed) > uint64(len(b)) {
		return Frame{}, 0, err
	}
	return Frame{kind, binary.BigEndian.Uint16(b[6:]), b[offset:claimed:claimed]}, int(claimed), nil
}

// An Appender is a performative or the body of a SASL frame.
type Appender interface {
	Append(b []byte) []byte
}

// AppendFrame appends a frame that holds a performative. Only AppendTransfer keeps to the peer's
// max-frame-size, so compare the length of any other frame that could be long.
func AppendFrame[P Appender](b []byte, channel uint16, performative P) []byte {
	start := len(b)
	b = performative.Append(appendFrameHeader(b, FrameAMQP, channel))
	return setFrameSize(b, start, 0)
}

// AppendSASLFrame appends a frame of the SASL exchange.
func AppendSASLFrame(b []byte, body Appender) []byte {
	start := len(b)
	b = body.Append(appendFrameHeader(b, FrameSASL, 0))
	return setFrameSize(b, start, 0)
}

// AppendHeartBeat appends an empty frame.
func AppendHeartBeat(b []byte) []byte { return appendFrameHeader(b, FrameAMQP, 0) }

// AppendTransfer appends a transfer frame up to its payload, so that the caller can write a large
// message from where it lies. Of the unsent bytes of the message, the caller must then write the
// first payloadBytes. If those are not all, the frame says that there is more.
//
// t.Payload is not used. maxFrameBytes must leave room for a payload, as MinMaxFrameSize does unless
// the transfer has a long state.
func AppendTransfer(b []byte, channel uint16, t *Transfer, unsentBytes int, maxFrameBytes uint32) (out []byte, payloadBytes int) {
	start := len(b)
	limit := int(min(maxFrameBytes, math.MaxInt32))
	b = appendFrameHeader(b, FrameAMQP, channel)
	b = t.appendFields(b, t.More)
	if unsentBytes > limit-(len(b)-start) {
		b = t.appendFields(b[:start+frameHeaderBytes], true)
	}
	payloadBytes = max(0, min(unsentBytes, limit-(len(b)-start)))
	return setFrameSize(b, start, payloadBytes), payloadBytes
}

func appendFrameHeader(b []byte, kind FrameType, channel uint16) []byte {
	b = binary.BigEndian.AppendUint32(b, frameHeaderBytes)
	b = append(b, frameHeaderBytes/offsetUnitBytes, byte(kind))
	return binary.BigEndian.AppendUint16(b, channel)
}

func setFrameSize(b []byte, start, bytesToCome int) []byte {
	binary.BigEndian.PutUint32(b[start:], uint32(len(b)-start+bytesToCome))
	return b
}
