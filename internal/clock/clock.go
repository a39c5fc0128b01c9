// Package clock reads the wall clock, which can jump either way. It is for times that clients
// give or get, and for those that must outlast the process. Timeouts use the monotonic clock.
package clock

import "time"

// Wall returns the time in epoch ms.
func Wall() int64 { return time.Now().UnixMilli() + offset() }
