package queue

import (
	"fmt"
	"strings"
)

// forecast is what the dry run of a move or a retry would add to each queue that has a limit.
type forecast struct {
	loads map[Address]tally // what waited when the first message came, and all that came
	full  Address           // the first queue that had no room
}

// add counts a message for q, and adds to result what that would cost.
func (f *forecast) add(q *queue, size uint32, result *Result) {
	if !q.limited() {
		return
	}
	load, known := f.loads[q.address]
	if !known {
		load = q.load()
	}
	before := excess(load, &q.settings)
	load.Add(size)
	f.loads[q.address] = load
	if !q.exceeds(load) {
		return
	}
	if f.full == (Address{}) {
		f.full = q.address
	}
	if !q.trims() {
		result.Unfit++
		return
	}
	after := excess(load, &q.settings)
	result.Dropped += after.Messages - before.Messages
	result.DroppedBytes += after.Bytes - before.Bytes
}

// excess returns how far a load is over each limit.
func excess(load tally, s *Settings) (over tally) {
	if s.MaxLength > 0 {
		over.Messages = max(load.Messages-s.MaxLength, 0)
	}
	if s.MaxBytes > 0 {
		over.Bytes = max(load.Bytes-s.MaxBytes, 0)
	}
	return over
}

// noRoom is the refusal of a job whose dry run found a queue full.
func noRoom(full Address, r Result) *Error {
	var costs []string
	if r.Unfit > 0 {
		costs = append(costs, fmt.Sprintf("%d would not fit", r.Unfit))
	}
	if r.Dropped > 0 {
		costs = append(costs, fmt.Sprintf("drop-oldest would drop %d", r.Dropped))
	}
	if r.DroppedBytes > 0 {
		costs = append(costs, fmt.Sprintf("drop-oldest would drop at least %d bytes", r.DroppedBytes))
	}
	return refusal(codeQueueFull, "Nothing was done. Take fewer, raise max-length or max-size, or force it.",
		"%q has no room for %d more messages: %s", full, r.Messages, strings.Join(costs, ", and "))
}
