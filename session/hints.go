package session

import (
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/internal/wildcard"
	"github.com/stompd/stompd/queue"
)

// A hint is a warning about a frame that is valid, but probably does not do what its author meant.
type hint uint8

const (
	hintNotDurable hint = iota
	hintQueueWildcard
	hintComposite
	hintUnheard

	hintCount
)

var hintTexts = [hintCount]string{
	hintNotDurable:    "this subscription is not durable: beside durable:true, write auto-delete:false",
	hintQueueWildcard: "wildcards work only on topics, so this is one queue with that very name: subscribe to each queue, or to a /topic/ pattern",
	hintComposite:     "a comma does not make a list, so this is one destination with that very name: write a frame for each destination",
	hintUnheard: "messages are being dropped: this bare name has no queue and no subscription, and the dialect takes it for a topic. " +
		"If it was a queue that idle-queue-limit removed, set that to 0 and make the queue again, or set default-routing-type to anycast",
}

// hintLogs has a log for each hint, so that a client that repeats one cannot hide the others.
type hintLogs [hintCount]zerolog.Logger

func newHintLogs(log zerolog.Logger) (logs hintLogs) {
	for h := range logs {
		logs[h] = log.Sample(&zerolog.BurstSampler{Burst: 3, Period: time.Minute})
	}
	return logs
}

func (s *session) hint(h hint, destination string) {
	s.hints[h].Warn().Str("connection", s.conn.ID()).Str("remote", s.conn.Remote()).
		Str("destination", destination).Msg(hintTexts[h])
}

// hintAtName is for any destination that a client names.
func (s *session) hintAtName(to *route) {
	if strings.Contains(to.spelled, ",") {
		s.hint(hintComposite, to.spelled)
	}
}

// hintAtSubscription is for a SUBSCRIBE that is accepted.
func (s *session) hintAtSubscription(r *request, sub *subscription) {
	switch {
	case sub.From.Kind == queue.Queue && wildcard.IsPattern(sub.From.Name):
		s.hint(hintQueueWildcard, sub.spelled)
	case sub.From.Kind == queue.Topic && sub.Durable == "" && r.is(message.Durable, "true") && !r.has(message.AutoDelete):
		s.hint(hintNotDurable, sub.spelled)
	}
}
