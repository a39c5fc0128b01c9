package admin

import "time"

// age is the seconds since a time in epoch ms, where 0 is none.
func age(ms int64) float64 {
	if ms == 0 {
		return 0
	}
	return float64(max(time.Now().UnixMilli()-ms, 1)) / 1000
}

func moment(ms int64) time.Time {
	// JSON has no way to write a later year, and a sender may name any time.
	const endOf9999 = 253402300799999
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(min(max(ms, 0), endOf9999)).UTC()
}
