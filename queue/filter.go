package queue

import (
	"strconv"

	"github.com/stompd/stompd/internal/headers"
	"github.com/stompd/stompd/internal/selector"
	"github.com/stompd/stompd/queue/internal/record"
)

// filter chooses messages. The zero value takes all.
type filter struct {
	selector  *selector.Selector
	notFrom   uint64 // a client's number
	notFromID string // a client id
}

func (f *filter) all() bool { return *f == filter{} }

func (f *filter) same(other filter) bool {
	if f.notFrom != other.notFrom || f.notFromID != other.notFromID {
		return false
	}
	if f.selector == nil || other.selector == nil {
		return f.selector == other.selector
	}
	return f.selector.String() == other.selector.String()
}

func (c *core) passes(f *filter, m *record.Message, expires int64) bool {
	switch {
	case f.notFrom != 0 && f.notFrom == m.Sender && m.Epoch == c.epoch:
		return false
	case f.notFromID != "" && f.notFromID == string(m.SenderID):
		return false
	case f.selector == nil:
		return true
	}
	c.scratch.selectable = selectable{*m, expires} // a copy, so that callers' messages stay off the heap
	return f.selector.Matches(&c.scratch.selectable)
}

// selectable is a message as a selector sees it.
type selectable struct {
	record.Message
	expires int64
}

func (m *selectable) Header(name string) (string, bool) {
	switch name {
	case "priority":
		return strconv.Itoa(int(m.Priority)), true
	case "timestamp":
		return strconv.FormatInt(m.Timestamp, 10), true
	case "expires":
		if m.expires != 0 { // its sender may have given a time to live instead
			return strconv.FormatInt(m.expires, 10), true
		}
	case "message-id":
		return string(MessageID{m.Epoch, m.Number}.Append(nil)), true
	}
	return headers.Block(m.Headers).Get(name)
}
