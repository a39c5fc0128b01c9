package wire

// A Serial is a transfer id, a delivery id or a link's delivery count. It wraps at 2^32, as in
// RFC 1982, so add to it as to any number but never compare it with < or >.
type Serial uint32

// Minus returns how far s is ahead of other. That is negative if it is behind.
func (s Serial) Minus(other Serial) int32 { return int32(s - other) }

// Before reports whether s comes before other. Of two that are 2^31 apart, neither does.
func (s Serial) Before(other Serial) bool { return other.Minus(s) > 0 }

// Within reports whether s is met in counting up from first to last, both included.
func (s Serial) Within(first, last Serial) bool { return s-first <= last-first }

// Remaining returns what is left at s of a credit or a window, which the peer granted when it had
// counted up to from. What has been sent since then is taken off, and may leave nothing.
func (s Serial) Remaining(from Serial, granted uint32) uint32 {
	used := uint32(s - from)
	if used > granted {
		return 0
	}
	return granted - used
}
