package protocol

// Limits bound a frame. Each comment gives the broker setting that an error names.
type Limits struct {
	BodyBytes   int // max-body-size
	HeaderBytes int // max-header-size: the command and all header lines
	Headers     int // max-headers
	// FrameBytes bounds a whole frame, for use before login (max-connect-size). 0 is no limit.
	FrameBytes int
}

// DefaultLimits returns the limits of a connection that has logged in.
func DefaultLimits() Limits {
	return Limits{BodyBytes: 16 << 20, HeaderBytes: 64 << 10, Headers: 256}
}
