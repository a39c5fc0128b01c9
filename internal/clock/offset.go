//go:build !torture

package clock

func offset() int64 { return 0 }
