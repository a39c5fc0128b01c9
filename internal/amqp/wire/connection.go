package wire

import "math"

// Open starts a connection.
type Open struct {
	ContainerID         string
	Hostname            string
	MaxFrameSize        Optional[uint32] // in bytes; no limit if not set
	ChannelMax          Optional[uint16] // no limit if not set
	IdleTimeoutMs       uint32           // 0 for none
	OutgoingLocales     []string
	IncomingLocales     []string
	OfferedCapabilities []string
	DesiredCapabilities []string
	Properties          Map
}

// Decode sets o from the body of a frame.
func (o *Open) Decode(b []byte) error {
	f := readFields(b, DescOpen)
	*o = Open{
		ContainerID:         f.mandatory().string("container-id"),
		Hostname:            f.string("hostname"),
		MaxFrameSize:        f.optionalUint("max-frame-size"),
		ChannelMax:          unsigned[uint16](&f, "channel-max", math.MaxUint16),
		IdleTimeoutMs:       f.uint("idle-time-out"),
		OutgoingLocales:     f.symbols("outgoing-locales"),
		IncomingLocales:     f.symbols("incoming-locales"),
		OfferedCapabilities: f.symbols("offered-capabilities"),
		DesiredCapabilities: f.symbols("desired-capabilities"),
		Properties:          f.mapOf("properties"),
	}
	if size := o.MaxFrameSize.Or(MinMaxFrameSize); size < MinMaxFrameSize {
		f.fail("max-frame-size", Errorf(InvalidField, "it is %d, but must be at least %d", size, MinMaxFrameSize))
	}
	return f.err
}

// Append appends the encoding of o.
func (o Open) Append(b []byte) []byte {
	w := writeFields(b, DescOpen)
	w.add(AppendString(w.b, o.ContainerID))
	w.string(o.Hostname)
	w.optionalUint(o.MaxFrameSize)
	w.ushort(o.ChannelMax)
	w.nonZero(o.IdleTimeoutMs)
	w.symbols(o.OutgoingLocales)
	w.symbols(o.IncomingLocales)
	w.symbols(o.OfferedCapabilities)
	w.symbols(o.DesiredCapabilities)
	w.mapOf(o.Properties)
	return w.end()
}

// Close ends a connection.
type Close struct {
	Error *Error
}

// Decode sets c from the body of a frame.
func (c *Close) Decode(b []byte) error {
	f := readFields(b, DescClose)
	c.Error = f.error("error")
	return f.err
}

// Append appends the encoding of c.
func (c Close) Append(b []byte) []byte {
	w := writeFields(b, DescClose)
	w.error(c.Error)
	return w.end()
}

// Begin starts a session.
type Begin struct {
	RemoteChannel       Optional[uint16] // set in an answer, to the channel of the begin that it answers
	NextOutgoingID      Serial
	IncomingWindow      uint32 // in transfer frames
	OutgoingWindow      uint32
	HandleMax           Optional[uint32] // no limit if not set
	OfferedCapabilities []string
	DesiredCapabilities []string
	Properties          Map
}

// Decode sets g from the body of a frame.
func (g *Begin) Decode(b []byte) error {
	f := readFields(b, DescBegin)
	*g = Begin{
		RemoteChannel:       unsigned[uint16](&f, "remote-channel", math.MaxUint16),
		NextOutgoingID:      f.mandatory().serial("next-outgoing-id").Value,
		IncomingWindow:      f.mandatory().uint("incoming-window"),
		OutgoingWindow:      f.mandatory().uint("outgoing-window"),
		HandleMax:           f.optionalUint("handle-max"),
		OfferedCapabilities: f.symbols("offered-capabilities"),
		DesiredCapabilities: f.symbols("desired-capabilities"),
		Properties:          f.mapOf("properties"),
	}
	return f.err
}

// Append appends the encoding of g.
func (g Begin) Append(b []byte) []byte {
	w := writeFields(b, DescBegin)
	w.ushort(g.RemoteChannel)
	w.uint(uint32(g.NextOutgoingID))
	w.uint(g.IncomingWindow)
	w.uint(g.OutgoingWindow)
	w.optionalUint(g.HandleMax)
	w.symbols(g.OfferedCapabilities)
	w.symbols(g.DesiredCapabilities)
	w.mapOf(g.Properties)
	return w.end()
}

// End ends a session.
type End struct {
	Error *Error
}

// Decode sets e from the body of a frame.
func (e *End) Decode(b []byte) error {
	f := readFields(b, DescEnd)
	e.Error = f.error("error")
	return f.err
}

// Append appends the encoding of e.
func (e End) Append(b []byte) []byte {
	w := writeFields(b, DescEnd)
	w.error(e.Error)
	return w.end()
}
