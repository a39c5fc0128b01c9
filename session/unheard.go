package session

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/stompd/stompd/queue"
)

// In a dialect that takes bare names for topics, a bare name means a queue only while that queue
// exists. Once an idle queue has been removed, what is sent to its name is dropped, with a receipt.
// The engine does not say whom a message reached, so a session asks now and then, and logs a hint.

const askAfterMillis = 1000

// askSchedule says when to ask about a name: at once, and then at most once a second, however many
// connections send to it. It takes no lock. Names that hash alike share their turn, which bounds
// both its memory and the number of questions.
type askSchedule struct {
	askedAt [1024]atomic.Int64 // epoch ms
}

var nameSeed = maphash.MakeSeed()

// due reports whether to ask about a name now. If so, it takes that as done.
func (a *askSchedule) due(name string, now int64) bool {
	slot := &a.askedAt[maphash.String(nameSeed, name)%uint64(len(a.askedAt))]
	last := slot.Load()
	if now >= last && now < last+askAfterMillis { // a clock that is set back makes it due
		return false
	}
	return slot.CompareAndSwap(last, now)
}

// noteSend is for a message that the batch will hand to the engine. One that is delayed may yet
// find a subscriber.
func (s *session) noteSend(m *queue.Message) {
	if m.QueueFirst && m.DeliverAt == 0 && s.asking.due(m.To.Name, s.batch.Now()) {
		s.toAskAbout = append(s.toAskAbout, m.To.Name)
	}
}

// hintAtUnheard asks about the names that noteSend chose, once the engine has run their batch.
func (s *session) hintAtUnheard() {
	for _, name := range s.toAskAbout {
		if reachesNobody(s.conn.Engine(), name) {
			s.hint(hintUnheard, name)
		}
	}
	s.toAskAbout = nil
}

func reachesNobody(engine *queue.Engine, name string) bool {
	if _, err := engine.Consumers(queue.Address{Kind: queue.Queue, Name: name}, 0); err == nil {
		return false
	}
	// Of a topic, this counts every subscription that matches, whether or not it has a consumer.
	topic, err := engine.Inspect(queue.Address{Kind: queue.Topic, Name: name})
	return err == nil && topic.Consumers == 0
}
